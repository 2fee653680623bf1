// Shows the values of a chart's mark on hover or focus, and dims the other series.
(() => {
  const tip = document.createElement("div");
  tip.id = "tip";
  tip.hidden = true;
  tip.setAttribute("aria-hidden", "true"); // the mark's own label says the same
  document.body.append(tip);

  function show(target) {
    const series = target.closest?.(".chart [data-series]");
    for (const dimmed of document.querySelectorAll(".dim")) dimmed.classList.remove("dim");
    for (const other of series?.closest(".chart").querySelectorAll("[data-series]") ?? []) {
      other.classList.toggle("dim", other.dataset.series !== series.dataset.series);
    }
    const mark = target.closest?.(".chart .mark");
    tip.hidden = !mark;
    if (!mark) return;
    tip.textContent = mark.getAttribute("aria-label");
    tip.style.left = "0";
    const at = mark.querySelector(".area").getBoundingClientRect();
    const left = at.left + (at.width - tip.offsetWidth) / 2;
    const above = at.top - tip.offsetHeight - 6;
    tip.style.left = Math.max(8, Math.min(left, document.documentElement.clientWidth - tip.offsetWidth - 8)) + "px";
    tip.style.top = (above > 0 ? above : at.bottom + 6) + scrollY + "px";
  }

  document.addEventListener("pointerover", (event) => show(event.target));
  document.addEventListener("focusin", (event) => show(event.target));
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") show(document.body);
    // The arrow keys walk along a series or lane, of which Tab visits only the first point.
    if (!event.target.matches(".chart .mark") || event.altKey || event.metaKey) return;
    const marks = [...event.target.parentNode.children].filter((other) => other.matches(".mark"));
    const at = marks.indexOf(event.target);
    const next = marks[{ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: marks.length - 1 }[event.key]];
    if (next) {
      event.preventDefault();
      next.focus();
    }
  });
})();
