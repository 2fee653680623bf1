// Every page works without scripts. This one makes filters act in place and
// keeps running sweeps up to date, both by fetching the page again and swapping
// the sections that changed.
(() => {
  const main = document.getElementById("main");
  const offline = document.getElementById("offline");
  const minimumPause = 1500;
  // What the server sent for each section, before the user or a script touched it.
  const sent = new WeakMap();
  let request = null;
  let timer = 0;
  let shown = location.pathname + location.search;

  // adopt leaves out the one-time keys of forms, which differ on every fetch.
  function adopt(section) {
    sent.set(section, section.outerHTML.replace(/name="key" value="\w+"/g, ""));
    for (const time of section.querySelectorAll("time")) {
      time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    }
  }

  // replace carries over what is open, scrolled and focused.
  function replace(old, fresh) {
    const twin = (element) => (element.id === fresh.id ? fresh : fresh.querySelector("#" + CSS.escape(element.id)));
    const named = [...old.querySelectorAll("[id]")].map((element) => [twin(element), element.open, element.scrollLeft, element.scrollTop]);
    const focusable = (root) => [...root.querySelectorAll("a[href], button, input, select, summary, [tabindex]")];
    const active = old.contains(document.activeElement) ? document.activeElement : null;
    const successor = active && ((active.id && twin(active)) || focusable(fresh)[focusable(old).indexOf(active)]);
    old.replaceWith(fresh);
    for (const [element, open, left, top] of named) {
      if (element && open) element.open = true;
      if (element && (left || top)) element.scrollTo(left, top);
    }
    successor?.focus({ preventScroll: true });
  }

  // inUse says that swapping a section would close a menu or lose typing.
  function inUse(section) {
    const active = document.activeElement;
    if (!section.contains(active)) return false;
    if (active.matches("select")) return !CSS.supports("selector(:open)") || active.matches(":open");
    return active.matches("input");
  }

  // merge returns whether every section could be brought up to date.
  function merge(page, byUser) {
    const freshMain = page.getElementById("main");
    const sections = [...freshMain.children];
    const ids = new Set(sections.map((section) => section.id).filter(Boolean));
    for (const old of [...main.children]) if (!ids.has(old.id)) old.remove();
    let complete = true;
    let previous = null;
    for (let fresh of sections) {
      adopt(fresh);
      const old = fresh.id && [...main.children].find((section) => section.id === fresh.id);
      if (!old) {
        previous ? previous.after(fresh) : main.prepend(fresh);
      } else if (sent.get(old) === sent.get(fresh)) {
        fresh = old;
      } else if (!byUser && inUse(old)) {
        [fresh, complete] = [old, false];
      } else {
        replace(old, fresh);
      }
      previous = fresh;
    }
    main.toggleAttribute("data-live", freshMain.hasAttribute("data-live") || !complete);
    document.title = page.title;
  }

  async function load(url, byUser) {
    request?.abort();
    clearTimeout(timer);
    const mine = (request = new AbortController());
    const start = performance.now();
    if (byUser) main.setAttribute("aria-busy", "true");
    try {
      const response = await fetch(url, { signal: mine.signal });
      const text = await response.text();
      if (response.status >= 500 && !byUser) throw new Error(response.statusText);
      if (!response.ok) return location.reload();
      merge(new DOMParser().parseFromString(text, "text/html"), byUser);
      offline.hidden = true;
    } catch {
      if (mine.signal.aborted) return;
      offline.hidden = false;
    }
    main.removeAttribute("aria-busy");
    // The coordinator may share its machine with a worker: take a twentieth of one CPU at most.
    schedule(20 * (performance.now() - start));
  }

  function schedule(pause) {
    if (!main.hasAttribute("data-live") && offline.hidden) return;
    timer = setTimeout(() => (document.hidden ? schedule(0) : load(location.href, false)), Math.min(Math.max(pause, minimumPause), 60000));
  }

  function go(url) {
    url.hash = "";
    history.pushState(null, "", url);
    shown = url.pathname + url.search;
    load(url, true);
  }

  function apply(form) {
    const url = new URL(location.pathname, location.href);
    url.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value !== ""));
    go(url);
  }

  addEventListener("popstate", () => {
    if (shown === location.pathname + location.search) return;
    shown = location.pathname + location.search;
    load(location.href, true);
  });

  document.addEventListener("click", async (event) => {
    for (const menu of document.querySelectorAll(".dropdown[open]")) menu.open = menu.contains(event.target);
    const link = event.target.closest("a[data-stay]");
    if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
      event.preventDefault();
      go(new URL(link.href));
    }
    const copy = event.target.closest("[data-copy]");
    if (!copy) return;
    try {
      await navigator.clipboard.writeText(copy.dataset.copy);
      copy.textContent = "Copied";
    } catch {
      // The clipboard is closed to pages that come over plain HTTP from another machine.
      getSelection().selectAllChildren(copy.previousElementSibling);
      copy.textContent = "Selected";
    }
    setTimeout(() => (copy.textContent = "Copy"), 1500);
  });

  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") document.querySelector(".dropdown[open]")?.removeAttribute("open");
  });

  document.addEventListener("change", (event) => {
    if (event.target.matches("form[data-stay] select")) apply(event.target.form);
  });

  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (form.dataset.confirm && !confirm(form.dataset.confirm)) event.preventDefault();
    if (!form.matches("[data-stay]")) return;
    event.preventDefault();
    apply(form);
  });

  for (const section of main.children) adopt(section);
  schedule(0);
})();
