// Show the tasks and the history that the form asks for.

const fold = (text) => text.normalize("NFC").toLowerCase();
const lanes = all(".lane").map((element) => ({ element, tasks: all(".task", element) }));
const releases = all(".release").map((element) => ({ element, entries: all(".entry", element) }));
const texts = new Map();

// The filters that are set, as the address spells them.
const chosenFilters = () => String(new URLSearchParams([...new FormData(form)].filter(([, value]) => value)));

function holdsWords(item, words) {
  if (!words.length) return true;
  if (!texts.has(item)) {
    const parts = item.matches(".task") ? all("summary, dd:not(.derived)", item) : [item];
    texts.set(item, fold(parts.map((part) => part.textContent).join(" ")));
  }
  return words.every((word) => texts.get(item).includes(word));
}

function filterTasks({ state, priority, lane }, words) {
  const narrows = Boolean(words.length || state || priority);
  const matches = (task) =>
    (!state || task.dataset.state.split(" ").includes(state)) &&
    (!priority || task.dataset.priority === priority) &&
    holdsWords(task, words);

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
  return found;
}

// A release that the search opens is closed again when the search ends.
function filterHistory(words) {
  let found = 0;
  for (const release of releases) {
    const { element, entries } = release;
    for (const entry of entries) entry.hidden = !holdsWords(entry, words);
    const count = entries.filter((entry) => !entry.hidden).length;
    element.hidden = !count;
    if (words.length) release.wasOpen ??= element.open;
    element.open = words.length > 0 || (release.wasOpen ?? element.open);
    if (!words.length) delete release.wasOpen;
    found += count;
  }
  return found;
}

function filter() {
  const choices = Object.fromEntries(new FormData(form));
  const words = fold(choices.q).split(/\s+/).filter(Boolean);
  const isFiltered = Boolean(chosenFilters());
  const tasks = filterTasks(choices, words);
  const entries = filterHistory(words);
  const total = lanes.reduce((sum, lane) => sum + lane.tasks.length, 0);

  byId("count").value = isFiltered ? `${tasks} of ${total}` : total;
  byId("in-history").hidden = !words.length || !entries;
  byId("in-history").textContent = `${entries} in History`;
  byId("nothing").hidden = tasks > 0 || !total;
  byId("clear").hidden = !isFiltered;
  // A search leaves nothing between its matches in the tree and those in the history.
  for (const section of all("#dependencies")) section.hidden = words.length > 0;
  for (const section of all("#history")) section.hidden = !entries;
}

// Scroll to the start of the results, unless the first match is in sight.
function showMatches() {
  const first = document.querySelector(".task:not([hidden], .context), #history:not([hidden]) .entry:not([hidden])");
  const isSearching = Boolean(form.q.value.trim());
  const shown = first && (isSearching || first.matches(".task")) ? first : byId("nothing");
  const { top, bottom } = shown.getBoundingClientRect();
  if (top >= belowToolbar() && bottom <= innerHeight) return;
  byId("tasks").scrollIntoView();
  shown.scrollIntoView({ block: "nearest" });
}
