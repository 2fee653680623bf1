// Refuses a log that is too large before it is sent, and shows that one is being read.
(() => {
  const form = document.getElementById("upload");
  const log = document.getElementById("log");
  const problem = document.getElementById("problem-log");
  const button = document.getElementById("read-log");
  const label = button.textContent;
  const limit = Number(log.dataset.limit);
  const tooLarge = () => log.files[0]?.size > limit;

  log.addEventListener("change", () => {
    problem.textContent = tooLarge() ? `The log is over the limit of ${limit / 2 ** 20} MiB. Use the command below.` : "";
    tooLarge() ? log.setAttribute("aria-invalid", "true") : log.removeAttribute("aria-invalid");
  });
  // The command follows the fields, which page.js has just put in the address.
  form.addEventListener("change", async () => {
    const asked = location.href;
    const text = await fetch(asked).then((response) => response.text(), () => "");
    const command = new DOMParser().parseFromString(text, "text/html").querySelector(".command");
    if (command && asked === location.href) document.querySelector(".command").replaceWith(command);
  });
  form.addEventListener("submit", (event) => {
    if (tooLarge()) event.preventDefault();
    else button.textContent = "Reading…";
  });
  addEventListener("pageshow", () => (button.textContent = label));
})();
