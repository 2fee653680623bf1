# What a worker may run. Paths count from this file's folder.
programs:
  - name: shop
    kind: jvm
    args: [-jar, shop.jar, "--port={port}"]
    params:
      rate: {default: 300, min: 1, max: 50000, help: requests a second}
      seconds: {default: 5, min: 1, max: 3600, help: length of a round}
    ready: http://127.0.0.1:{port}/health
    load: {url: "http://127.0.0.1:{port}/search", rate: "{rate}", duration: "{seconds}s"}
