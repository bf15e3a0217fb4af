"use strict";
// The page reads without this. It adds the filters, the keys and the tracing of edges.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const form = document.getElementById("filters");
const nothing = document.getElementById("nothing");
const fold = (text) => text.normalize("NFC").toLowerCase();

const lanes = all(".lane").map((element) => ({ element, tasks: all(".task", element) }));
const texts = new Map();

function textOf(task) {
  if (!texts.has(task)) texts.set(task, fold(all("summary, dd", task).map((one) => one.textContent).join(" ")));
  return texts.get(task);
}

function filter() {
  const { q, state, priority, lane } = Object.fromEntries(new FormData(form));
  const words = fold(q).split(/\s+/).filter(Boolean);
  const narrows = Boolean(words.length || state || priority);
  const matches = (task) =>
    (!state || task.dataset.state.split(" ").includes(state)) &&
    (!priority || task.dataset.priority === priority) &&
    words.every((word) => textOf(task).includes(word));

  let found = 0;
  for (const { element, tasks } of lanes) {
    const isChosen = !lane || element.dataset.lane === lane;
    // From the bottom, so that the ancestors of a match are known to stay, greyed, when they come up.
    const ancestors = new Set();
    for (const task of [...tasks].reverse()) {
      const isMatch = isChosen && matches(task);
      task.hidden = !isMatch && !ancestors.has(task.id);
      task.classList.toggle("context", !isMatch);
      if (!task.hidden) ancestors.add(task.id.replace(/\.\d+$/, ""));
      found += isMatch;
    }
    element.hidden = !isChosen || (narrows && !ancestors.size);
  }
  const total = lanes.reduce((sum, { tasks }) => sum + tasks.length, 0);
  document.getElementById("count").value = narrows || lane ? `${found} of ${total}` : total;
  nothing.hidden = found > 0;
}

// The address keeps the filters, so that they outlast a reload and can be sent to someone.
function change() {
  filter();
  const address = new URL(location);
  address.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  address.hash = "";
  history.replaceState(null, "", address);
}

function clear() {
  form.reset();
  change();
}

function reveal(task) {
  if (!task?.matches(".task")) return;
  if (task.hidden) clear();
  task.querySelector("details").open = true;
  task.scrollIntoView();
  task.querySelector("summary").focus({ preventScroll: true });
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const isSearching = event.target === form.q;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "/" && !isSearching) {
    form.q.focus();
    form.q.select();
  } else if (event.key === "Escape") {
    clear();
  } else if (step && (isSearching || event.target.matches(".task summary"))) {
    const stops = [form.q, ...all(".task:not([hidden]) summary")];
    stops[stops.indexOf(event.target) + step]?.focus();
  } else {
    return;
  }
  event.preventDefault();
}

function trace(event) {
  const node = event.target.closest(".node");
  for (const edge of all(".edge", event.currentTarget)) {
    edge.classList.toggle("traced", [edge.dataset.from, edge.dataset.to].includes(node?.dataset.id));
  }
}

if (form) {
  const saved = new URLSearchParams(location.search);
  for (const field of form.elements) {
    field.value = saved.get(field.name) ?? "";
    if (field.selectedIndex < 0) field.value = "";
  }
  form.hidden = false;
  form.addEventListener("input", change);
  form.addEventListener("submit", (event) => event.preventDefault());
  nothing.querySelector("button").addEventListener("click", () => {
    clear();
    form.q.focus();
  });
  document.addEventListener("keydown", onKey);
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    // After the browser has followed the link, which moves the focus.
    if (link) setTimeout(reveal, 0, document.getElementById(link.getAttribute("href").slice(1)));
  });
  if (location.search) filter();
  reveal(document.getElementById(location.hash.slice(1)));
}

for (const group of all(".groups > li")) {
  for (const name of ["pointerover", "pointerleave", "focusin"]) group.addEventListener(name, trace);
}
