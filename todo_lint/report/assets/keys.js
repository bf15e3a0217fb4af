// The keyboard: its shortcuts, and keeping its focus in sight.

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const isSearching = event.target === form.q;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "/" && !isSearching) {
    form.q.focus();
    form.q.select();
  } else if (event.key === "Escape") {
    clearFilters();
  } else if (step && (isSearching || event.target.matches(".task summary"))) {
    const stops = [form.q, ...all(".task:not([hidden]) summary")];
    stops[stops.indexOf(event.target) + step]?.focus();
  } else {
    return;
  }
  event.preventDefault();
}

// A browser takes what lies under the toolbar to be in sight, and so does not scroll to it.
function uncover({ target }) {
  if (!target.matches(".lane :focus-visible")) return;
  const covered = belowToolbar() + 4 - target.getBoundingClientRect().top;
  if (covered > 0) scrollBy(0, -covered);
}

document.addEventListener("keydown", onKey);
document.addEventListener("focusin", uncover);
