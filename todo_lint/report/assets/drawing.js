// The drawings: trace a node's arrows, and say when a drawing goes on beyond its frame.

function trace(event) {
  const node = event.target.closest(".node");
  for (const edge of all(".edge", event.currentTarget)) {
    edge.classList.toggle("traced", [edge.dataset.from, edge.dataset.to].includes(node?.dataset.id));
  }
  // Arrows share stems, and the last one drawn is the one that shows.
  event.currentTarget.querySelector(".node").before(...all(".traced", event.currentTarget));
}

function hint(frame) {
  const ways = [];
  if (frame.scrollWidth > frame.clientWidth) ways.push("sideways");
  if (frame.scrollHeight > frame.clientHeight) ways.push("down");
  const note = frame.previousElementSibling;
  note.hidden = !ways.length;
  note.textContent = `Scroll ${ways.join(" and ")} to see all ${frame.getAttribute("aria-label")}.`;
}

// A hint changes the layout, which an observer may do only in the next frame.
const resizes = new ResizeObserver((changes) =>
  requestAnimationFrame(() => changes.forEach((change) => hint(change.target))),
);
for (const frame of all(".frame")) {
  for (const name of ["pointerover", "pointerleave", "focusin"]) frame.addEventListener(name, trace);
  resizes.observe(frame);
}
