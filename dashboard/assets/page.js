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
  // A menu finds an entry by its first letters until they pause for this long.
  const typingPause = 1000;
  let timer = 0;
  let choosing = null;
  let keyedAt = -Infinity;
  let shown = location.pathname + location.search;

  // adopt leaves out the one-time keys of forms, which differ on every fetch.
  function adopt(section) {
    sent.set(section, section.outerHTML.replace(/name="key" value="\w+"/g, ""));
    for (const time of section.querySelectorAll("time")) {
      time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    }
  }

  // replace carries over what is open, scrolled and focused, and what is typed
  // unless the user has asked for another view.
  function replace(old, fresh, byUser) {
    const twin = (element) => (element.id === fresh.id ? fresh : fresh.querySelector("#" + CSS.escape(element.id)));
    const named = [...old.querySelectorAll("[id]")].map((element) => [twin(element), element.open, element.scrollLeft, element.scrollTop]);
    const focusable = (root) => [...root.querySelectorAll("a[href], button, input, select, summary, [tabindex]")];
    const active = old.contains(document.activeElement) ? document.activeElement : null;
    const successor = active && ((active.id && twin(active)) || focusable(fresh)[focusable(old).indexOf(active)]);
    for (const input of byUser ? [] : old.querySelectorAll("input[id]")) {
      if (isTyped(input) && twin(input)) twin(input).value = input.value;
    }
    old.replaceWith(fresh);
    for (const [element, open, left, top] of named) {
      if (element && open) element.open = true;
      if (element && (left || top)) element.scrollTo(left, top);
    }
    successor?.focus({ preventScroll: true });
  }

  const isTyped = (input) => input.value !== input.defaultValue;

  // inUse says that swapping a section would close a menu or lose typing.
  function inUse(section) {
    const active = document.activeElement;
    if (!section.contains(active)) return false;
    if (active.matches("select")) return choosing !== null || !CSS.supports("selector(:open)") || active.matches(":open");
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
        replace(old, fresh, byUser);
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

  // withTyped adds to an address what has been typed and not yet applied.
  function withTyped(url) {
    for (const input of main.querySelectorAll("form[data-stay] input")) {
      if (isTyped(input)) input.value ? url.searchParams.set(input.name, input.value) : url.searchParams.delete(input.name);
    }
    return url;
  }

  // choose applies a menu's form after a pause, since the swap ends its search by letters.
  function choose(form, pause) {
    clearTimeout(choosing);
    choosing = setTimeout(() => {
      choosing = null;
      apply(form);
    }, pause);
  }

  // keep holds a form's fields in the address, from which the server fills them in after
  // Back, a reload or signing in. A text area may be too long for that.
  function keep(form) {
    const area = form.querySelector("textarea");
    let saving = 0;
    function save() {
      const fields = [...new FormData(form)].filter(([name, value]) => typeof value === "string" && value && name !== "key" && name !== area?.name);
      history.replaceState({ text: area?.value }, "", form.dataset.keep + (fields.length ? "?" + new URLSearchParams(fields) : ""));
      shown = location.pathname + location.search;
    }
    if (history.state?.text) area.value = history.state.text;
    save();
    form.addEventListener("input", () => {
      clearTimeout(saving);
      saving = setTimeout(save, 300); // browsers limit how often an address may change
    });
    for (const leaving of ["change", "submit"]) form.addEventListener(leaving, save);
  }

  addEventListener("popstate", () => {
    if (shown === location.pathname + location.search || main.querySelector("form[data-keep]")) return;
    shown = location.pathname + location.search;
    load(location.href, true);
  });

  document.addEventListener("click", async (event) => {
    for (const menu of document.querySelectorAll(".dropdown[open]")) menu.open = menu.contains(event.target);
    const link = event.target.closest("a[data-stay]");
    if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
      event.preventDefault();
      go(withTyped(new URL(link.href)));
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
    if (!event.target.matches("form[data-stay] select")) return;
    const done = event.key === "Enter" || event.key === "Tab";
    keyedAt = done ? -Infinity : event.timeStamp;
    if (choosing !== null) choose(event.target.form, done ? 0 : typingPause);
  });

  document.addEventListener("change", (event) => {
    if (event.target.matches("form[data-stay] select")) choose(event.target.form, event.timeStamp - keyedAt < typingPause ? typingPause : 0);
  });

  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (form.dataset.confirm) {
      // Without this field, the server asks.
      if (confirm(form.dataset.confirm)) form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "confirmed", value: "1" }));
      else event.preventDefault();
    }
    if (!form.matches("[data-stay]")) return;
    event.preventDefault();
    apply(form);
  });

  for (const section of main.children) adopt(section);
  for (const form of main.querySelectorAll("form[data-keep]")) keep(form);
  schedule(0);
})();
