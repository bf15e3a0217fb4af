"""Turn what people and formatters type into the proper form. Only a line with a problem comes here."""

from __future__ import annotations

import re

from todo_lint.formats import ids
from todo_lint.formats.inline import mask
from todo_lint.formats.markdown import Block
from todo_lint.formats.text import Pattern
from todo_lint.formats.tree.model import BLOCKED_BY, FIELDS, HEADER, LINKS, SIZES, STATE, TIERS
from todo_lint.formats.tree.read import ARROW, DOT, LINK_NAMES, STATE_FORMS

_JOIN = r"\s{0,9}[·•∙⋅|–—:]\s{0,9}|\s{1,9}-{1,2}(?:\s{1,9}|$)"
_LEAD = Pattern(
    r"(?:(?:[-*+•]\s?)?\\?\[ {0,3}([^\]\\ ]?) {0,3}\\?\]\s{0,9})?([*_`]{0,3})"
    rf"([A-Za-z]+-|(?i:feat|fix|task)[ _]?)([0-9]+(?:\.[0-9]+)*):?[*_`]{{0,3}}({_JOIN}|\s+|$)"
)
_PART = Pattern(rf"(\w+)(?:{_JOIN}|$)")
_LABEL = Pattern(r"[*_]{0,2}([A-Za-z][A-Za-z -]{0,30})[*_]{0,2}:(?:[*_]{1,2}(?= ))?\s*")
_LINK = Pattern(
    r"(?:^|\s{0,9}[·•|;,]\s{0,9}|\s{1,9}(?:[-–—]\s{1,9})?)(ref|depends(?: on)?|from|lane) ?:\s*", re.I
)
_ITEM = Pattern(
    r"(?:^|\s{0,9}[;·•|]\s{0,9}|, | - )(attempts|baseline|tier|hyp|branch|no git|files|docs|next)\b ?:?\s*",
    re.I,
)
_ARROW = Pattern(r" {0,9}(?:\\?-{1,2}\\?>|-&gt;|=>|[→⟶➔⇒]) {0,9}")


def mend(line: str, text: str) -> str:
    """The header, or a field's content, with every slip that has one plain meaning put right."""
    menders = {HEADER: _mend_header, LINKS: _mend_links, STATE: _mend_state, BLOCKED_BY: _mend_blocked}
    return menders[line](text) if line in menders else text


def split_glued(block: Block, lines: list[str]) -> list[Block]:
    """Set apart each header or field whose mistyped bullet made it a continuation of the line above."""
    found = [block]
    for number in range(block.line + 1, block.end + 1):
        line = lines[number - 1].expandtabs(4)
        content = line.strip()
        indent = len(line) - len(line.lstrip())
        bare = content.lstrip("-*+•").lstrip()
        # A formatter aligns a wrapped line with the text above, and never with its bullet.
        if content.startswith(("-", "•")) or indent < found[-1].indent + 2:
            label = find_label(bare)
            if (label and label[0] in FIELDS) or (bare.startswith(("[", "\\[")) and _LEAD.match(bare)):
                found.append(Block("item", block.start, number, number, bare))
                found[-1].indent = indent
    if len(found) > 1:
        for part, last in zip(found, [*(one.line - 1 for one in found[1:]), block.end], strict=True):
            first = part.text if part is not block else lines[part.line - 1].strip().removeprefix(part.bullet)
            part.text, part.end = " ".join(map(str.strip, (first, *lines[part.line : last]))), last
    return found


def find_label(text: str) -> tuple[str, str] | None:
    """The label that an item starts with, spelt properly if it is a field's, and what follows it."""
    found = _LABEL.match(text)
    if not found:
        return None
    words = " ".join(found[1].lower().replace("-", " ").split())
    spellings = (name for name in FIELDS if words in (name.lower(), name.lower().replace(" ", "")))
    label = next(spellings, found[1])
    return label, text[found.end() :]


def _mend_header(text: str) -> str:
    lead = _LEAD.match(text)
    if not lead:
        return text
    marker, bold, prefix, number, joint = lead.groups()
    task_id = f"{prefix.rstrip('-_ ').upper()}-{number}"
    rest = text[lead.end() :]
    boxed = marker is not None
    # Prose may start with an ID too, and a box with any word and number.
    if not (boxed and (bold or ids.is_id(task_id))) and not (joint.strip() and _is_part(rest)):
        return text
    parts = [f"[{(marker or ' ').lower()}] **{task_id}**"]
    for choices in ([f"P{digit}" for digit in range(10)], TIERS, SIZES):
        found = _PART.match(rest)
        part = found and next((choice for choice in choices if choice.lower() == found[1].lower()), None)
        if found and part and (choices is not SIZES or found.end() < len(rest)):
            parts.append(part)
            rest = rest[found.end() :]
    return DOT.join([*parts, rest] if rest else parts)


def _is_part(text: str) -> bool:
    found = _PART.match(text)
    return bool(found and found[1].lower() in (*TIERS, "p0", "p1", "p2"))


def _labelled(pattern: re.Pattern[str], text: str) -> list[tuple[str, str]]:
    """Each label, in lower case, with the text up to the next. Nothing unless the text starts with one."""
    found = list(pattern.finditer(mask(text)))
    stops = [*(one.start() for one in found[1:]), len(text)]
    if not found or found[0].start():
        return []
    return [(one[1].lower(), text[one.end() : stop]) for one, stop in zip(found, stops, strict=True)]


def _mend_links(text: str) -> str:
    links = []
    for label, value in _labelled(_LINK, text):
        label = next(name for name in LINK_NAMES if label.startswith(name.lower()))
        names = [
            word.strip("*_`").upper()
            for word in value.replace(",", " ").replace(";", " ").split()
            if word != "and"
        ]
        if label == "Lane":
            value = value.lower()
        elif label != "Ref" and all(map(ids.is_id, names)):
            value = ", ".join(names)
        links.append(f"{label}: {value}")
    return DOT.join(links) or text


def _mend_state(text: str) -> str:
    items = []
    for name, value in _labelled(_ITEM, text.removesuffix(";")):
        word, space, rest = value.partition(" ")
        if name == "next" and word.lower() == "start":
            value = "start " + rest.upper()
        elif name == "baseline" and word.lower() == "red:":
            value = "red: " + rest
        elif name == "branch" and rest.lower().startswith("from "):
            value = word + space + rest[:5].lower() + rest[5:]
        elif name in ("baseline", "tier", "next"):
            value = value.lower()
        items.append(STATE_FORMS[name][0] + value)
    return "; ".join(items) or text


def _mend_blocked(text: str) -> str:
    arrows = list(_ARROW.finditer(mask(text)))
    if len(arrows) < 2:
        return text
    first, last = arrows[0], arrows[-1]
    return ARROW.join([text[: first.start()], text[first.end() : last.start()], text[last.end() :]])
