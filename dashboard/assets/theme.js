// Runs before the first paint, so that a chosen theme does not flash.
(() => {
  const root = document.documentElement;
  root.classList.add("js");
  // A browser that is set to keep nothing throws on any use of its storage.
  const remembered = (use) => {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  };
  const theme = remembered((storage) => storage.getItem("theme"));
  if (theme) root.dataset.theme = theme;

  document.addEventListener("click", (event) => {
    if (!event.target.closest("#theme")) return;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    root.dataset.theme = next;
    remembered((storage) => (next === system ? storage.removeItem("theme") : storage.setItem("theme", next)));
  });
})();
