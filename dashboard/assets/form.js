// Counts the trials of the sweep form, and shows its errors, as it is filled in.
(() => {
  const form = document.getElementById("sweep-form");
  const byID = (id) => document.getElementById(id);
  const signedOut = "You are signed out. “Run the sweep” asks for the token, and keeps what you typed";
  let request = null;
  let timer = 0;

  async function preview() {
    request?.abort();
    request = new AbortController();
    let answer;
    try {
      const response = await fetch("/new/preview", { method: "POST", body: new URLSearchParams(new FormData(form)), signal: request.signal });
      answer = response.status === 401 ? { warnings: [signedOut] } : await response.json();
    } catch (error) {
      if (error.name === "AbortError") return;
      answer = { error: "the coordinator does not answer" };
    }
    for (const problem of form.querySelectorAll(".problem")) problem.textContent = "";
    for (const input of form.querySelectorAll("[aria-invalid]")) input.removeAttribute("aria-invalid");
    byID("summary").textContent = answer.summary ?? "";
    const item = (text) => Object.assign(document.createElement("li"), { className: "sentence", textContent: text + "." });
    byID("warnings").replaceChildren(...(answer.warnings ?? []).map(item));
    byID("problem").textContent = answer.error ?? answer.problem ?? "";
    if (answer.file) byID("as-file")?.replaceChildren(answer.file);
    const beside = answer.field && byID("problem-" + answer.field);
    if (!beside) return;
    beside.textContent = answer.problem;
    byID(answer.field).setAttribute("aria-invalid", "true");
    beside.closest("details")?.setAttribute("open", "");
  }

  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(preview, 200);
  });

  form.addEventListener("submit", (event) => {
    if (event.submitter?.name !== "count") return;
    event.preventDefault();
    preview();
  });

  byID("open-file").addEventListener("change", async ({ target }) => {
    if (!target.files.length) return;
    const reader = new FileReader(); // unlike Blob.text, it heeds a byte-order mark
    reader.onload = () => {
      byID("file").value = reader.result;
      form.dispatchEvent(new Event("input"));
    };
    reader.readAsText(target.files[0]);
  });

  // Going back to the form restores its fields, but not what they came to.
  addEventListener("pageshow", () => {
    if (performance.getEntriesByType("navigation")[0]?.type !== "navigate") preview();
  });
})();
