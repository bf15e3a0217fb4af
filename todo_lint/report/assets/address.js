// The address is the view: its query holds the filters, and its fragment the place.
// Each entry that this script has shown is marked in `history.state`. Back, Forward and a reload
// find the mark, and leave the scrolling to the browser, which remembers where the reader was.

const SHOWN = { shown: true };
let isTyping = false;

const addressOf = (query, hash) => location.pathname + (query && `?${query}`) + hash;

function readFilters() {
  const query = new URLSearchParams(location.search);
  for (const field of all("[name]", form)) {
    field.value = query.get(field.name) ?? "";
    if (field.selectedIndex < 0) field.value = "";
  }
  isTyping = false;
  filter();
}

// A run of keystrokes in the search field makes one step for Back, and any other change its own.
function writeFilters(event) {
  const isKeystroke = event?.target === form.q;
  history[isTyping && isKeystroke ? "replaceState" : "pushState"](SHOWN, "", addressOf(chosenFilters(), ""));
  isTyping = isKeystroke;
  filter();
  markPlace();
  showMatches();
}

function clearFilters() {
  if (!chosenFilters()) return;
  form.reset();
  writeFilters();
}

// An ID may be typed in any letter case. A subtask that is gone is found in its nearest ancestor.
function placeNamed(name) {
  const found = byId(name) ?? byId(name.toUpperCase()) ?? byId(name.toLowerCase());
  if (found) return found.closest(".entry") ?? found;
  return /\.\d+$/.test(name) ? placeNamed(name.replace(/\.\d+$/, "")) : null;
}

// Mark and unfold the place that the address names, or say that there is none.
function markPlace() {
  const name = location.hash.slice(1);
  const place = name ? placeNamed(name) : null;
  for (const marked of all(".here")) marked.classList.remove("here");
  byId("missing").hidden = !name || Boolean(place);
  byId("missing").firstElementChild.textContent = name;
  if (!place) return null;
  place.classList.add("here");
  for (const details of [place.closest("details"), ...all(":scope > details:not(.more)", place)]) {
    if (details) details.open = true;
  }
  return place;
}

// Go to that place. Filters that hide it give way, and the address keeps the place.
function goToPlace() {
  const name = location.hash.slice(1);
  if (name && placeNamed(name)?.closest("[hidden]")) {
    form.reset();
    filter();
  }
  history.replaceState(SHOWN, "", addressOf(chosenFilters(), location.hash));
  const place = markPlace();
  if (place) {
    const handle = place.querySelector(":scope > details:not(.more) > summary") ?? place;
    handle.scrollIntoView({ block: place.matches("section") ? "start" : "center", inline: "center" });
    handle.focus({ preventScroll: true });
  } else if (name) {
    byId("missing").scrollIntoView({ block: "center" });
  } else if (chosenFilters()) {
    showMatches();
  }
}

function followLink(event) {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const hash = link.getAttribute("href");
  if (hash !== location.hash) history.pushState(null, "", addressOf(chosenFilters(), hash));
  isTyping = false;
  goToPlace();
}

function restoreView() {
  readFilters();
  markPlace();
}

form.hidden = false;
form.addEventListener("input", writeFilters);
form.addEventListener("submit", (event) => event.preventDefault());
byId("clear").addEventListener("click", () => {
  clearFilters();
  // The button has gone. The search field would bring up a phone's keyboard.
  byId("tasks").focus({ preventScroll: true });
});
document.addEventListener("click", followLink);
addEventListener("popstate", restoreView);
// These two come after the browser's own jump to the fragment, which would take the focus away.
for (const name of ["load", "hashchange"]) addEventListener(name, () => history.state || goToPlace());
restoreView();
