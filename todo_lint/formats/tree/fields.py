"""Read one line of a task, its header or a field, and mend the slips in it.

A reader takes what it can, and returns the first problem.
"""

from __future__ import annotations

import re

from todo_lint.formats.ids import is_id
from todo_lint.formats.markdown import Block, code_spans, code_text, mask, split, unescape
from todo_lint.formats.text import Pattern
from todo_lint.formats.tree.model import (
    BLOCKED_BY,
    DONE_WHEN,
    FIELDS,
    HEADER,
    LINKS,
    MANUAL,
    PRIORITIES,
    SIZES,
    STATE,
    TIERS,
    Task,
)

Problem = tuple[str, str]  # message and hint

DOT, ARROW, SLASH = " · ", " → ", " / "
ERROR_LINES = 5  # in a Blocked line
STEPS = (
    "build children",
    "read docs",
    "plan proposed",
    "build",
    "drain",
    "decompose",
    "resume",
    "redo after revert",
)
# What each State item starts with, and the form of its value.
STATE_FORMS = {
    "attempts": ("attempts ", "n/3, with n from 0 to 3"),
    "baseline": ("baseline ", "N passing, none or red: id, id"),
    "tier": ("tier: ", "low, mid or high"),
    "hyp": ("hyp: ", "what you think is wrong"),
    "branch": ("branch ", "NAME from NAME"),
    "no git": ("no git", ""),
    "files": ("files: ", "paths"),
    "docs": ("docs: ", "paths"),
    "next": ("next: ", "start ID, " + ", ".join(STEPS)),
}
LINK_NAMES = {"Ref": "ref", "Depends": "depends", "From": "origin", "Lane": "lane", "Owner": "owner"}
HEADER_HINT = "write a header as: - [ ] **FEAT-001** · P1 · mid · Title (a child has no priority)"
LANE_HINT = "name a lane with lower-case letters, digits and dashes, starting with a letter"
_APART = ";:.,-–—→>"  # what sets the commands apart from the criteria
_ID_HINT = "write an ID as FEAT-, FIX- or TASK- and three or more digits, with .n for a child"


def read_header(task: Task, text: str) -> Problem | None:
    """Read a header into the task. The ID stays empty where the text is no header at all."""
    lead, *parts = text.split(DOT)
    task_id = lead[6:-2]
    if lead[:1] + lead[2:6] + lead[-2:] != "[] ****" or not (
        (known := _is_proper_id(task_id)) or _is_key(task_id)
    ):
        return "this item has no task ID", HEADER_HINT
    task.id = task_id
    problem = _read_parts(task, parts)
    if lead[1] not in " /!x":
        return f"[{lead[1]}] is not a marker", "use [ ] for open, [/] active, [!] blocked or [x] verified"
    task.marker = lead[1]
    return problem if known else (f"{task_id} is not a task ID", _ID_HINT)


def read_jotting(text: str) -> str | None:
    """Return the words of an open box, unless they have something of a task's header or fields."""
    box = _OPEN_BOX.match(text)
    words = text[box.end() :] if box else ""
    return words if words and not _OF_A_TASK.search(words) else None


def looks_sized(title: str) -> bool:
    """Whether a title starts as a size and a separator would."""
    word, _, rest = title.partition(" ")
    return word.upper() in SIZES and rest[:2] in ("· ", "- ", "| ", "• ")


def is_lane(name: str) -> bool:
    """Whether a name is fit for a lane."""
    return name[:1].isalpha() and not name.strip("abcdefghijklmnopqrstuvwxyz0123456789-")


def _read_parts(task: Task, parts: list[str]) -> Problem | None:
    problem = None
    if parts and parts[0][:1] == "P" and parts[0][1:].isdigit():
        priority = parts.pop(0)
        task.priority = priority if priority in PRIORITIES else PRIORITIES[-1]
        if priority not in PRIORITIES:
            problem = f"{priority} is not a priority", "use P0, P1 or P2"
    if parts and parts[0] in TIERS:
        task.complexity = parts.pop(0)
    elif len(parts) > 1:
        problem = (
            f"{task.id} has '{parts.pop(0)}' where its complexity belongs",
            "use low, mid or high; " + HEADER_HINT,
        )
    else:
        problem = f"{task.id} has no complexity", "add low, mid or high; " + HEADER_HINT
    if len(parts) > 1 and parts[0] in SIZES:
        task.size = parts.pop(0)
    typed = task.typed["title"] = DOT.join(parts)
    task.title = unescape(typed)
    if not task.size and looks_sized(typed):
        return problem or (f"the size of {task.id} is not set apart", HEADER_HINT)
    return problem or (None if task.title else (f"{task.id} has no title", HEADER_HINT))


class _Run:
    """Code spans with no words between them. `mark` is the last character before them, spaces aside."""

    def __init__(self, start: int, mark: str, span: str) -> None:
        self.start, self.mark, self.spans = start, mark, [span]


def _only_joins(gap: str) -> bool:
    return gap.strip(",;. ") in ("", "and")


def _checks(runs: list[_Run], is_closed: bool) -> list[_Run]:
    """The run that is set apart from the criteria. A sentence with none is made of its commands."""
    if is_closed and runs[-1].mark in _APART:
        return runs[-1:]
    return [run for run in runs if run.mark == ";"][-1:] or runs


def _read_done_when(task: Task, text: str) -> Problem | None:
    """Read the criteria and the commands behind them. Code that the criteria quote is not run.

    With words behind the commands, the criteria are the whole text, so that no rewriting loses any.
    """
    head, mark, last = text.rpartition(";")
    says_manual = bool(mark) and last.strip(" .").lower() == "manual"
    runs: list[_Run] = []
    regression: list[str] = []
    labelled = len(head)  # where the regression's label starts
    is_closed, taken = True, 0  # nothing but the regression follows the last run
    for start, stop in code_spans(text):
        gap, span = text[taken:start].rstrip(), code_text(text[start:stop])
        is_label = gap[-11:].lower() == "regression:"
        if is_label or regression:
            labelled = labelled if regression else taken + len(gap) - 11
            regression.append(span)
            is_closed = is_closed and bool(runs) and _only_joins(gap[:-11] if is_label else gap)
        elif runs and _only_joins(gap) and (";" not in gap or runs[-1].mark in (";", "")):
            runs[-1].spans.append(span)
        else:
            runs.append(_Run(start, unescape(gap)[-1:], span))
        taken = stop
    task.regression = " && ".join(filter(None, regression)) or None
    # Commands that are set apart from the criteria count, whatever follows them.
    ends_in_commands = runs and not head[taken:].strip(". ") and runs[-1].mark in _APART
    task.is_manual = says_manual and not ends_in_commands and all(run.mark != ";" for run in runs)
    if task.is_manual:
        typed = task.typed["criteria"] = text[:labelled].rstrip("; ")
        task.criteria, task.commands = unescape(typed), ()
        return None
    is_closed = is_closed and bool(runs) and not text[taken:].strip(".; ")
    checks = _checks(runs, is_closed)
    criteria = text
    if is_closed and checks[-1] is runs[-1]:
        criteria = text[: runs[-1].start].rstrip().removesuffix(";")
    task.typed["criteria"], task.criteria = criteria, unescape(criteria)
    task.commands = tuple(span for run in checks for span in run.spans if span)
    if not task.commands:
        return (
            f"Done when of {task.id} has no command",
            "end it with a command that proves it, as in ; `pytest tests/x`, or else with ; manual",
        )
    # What was meant to be run, and would not be.
    rest = text[taken:].replace("\\`", "")
    if "`" in rest:
        return f"Done when of {task.id} has a backtick that is never closed", "close it, or remove it"
    if rest.lstrip(" ;,.").lower().startswith("regression:"):
        return f"the regression of {task.id} has no command", "put it in backticks: ; regression: `pytest`"
    return None


def _read_links(task: Task, text: str) -> Problem | None:
    problem = None
    seen = set()
    for part in split(text, DOT):
        label, _, value = part.partition(":")
        if label in seen:
            problem = problem or (f"Links has {label} twice", "keep one; Depends takes a list: ID, ID")
        else:
            found = _read_link(task, label, value.strip())
            problem = problem or found
        seen.add(label)
    return problem


def _read_link(task: Task, label: str, value: str) -> Problem | None:
    if label not in LINK_NAMES:
        return (
            f"'{label}' is not a link",
            "use Ref: path, Depends: ID, From: ID, Lane: name or Owner: name, joined by ' · '",
        )
    if not value:
        return f"{label} is empty", "give it a value, or remove it"
    if label in ("Ref", "Owner"):
        task.typed[LINK_NAMES[label]] = value
        setattr(task, LINK_NAMES[label], unescape(value))
        joined = any(f" {name.lower()}: " in value.lower() for name in LINK_NAMES) and "`" not in value
        return (f"{label} runs into the next link", "join links with ' · '") if joined else None
    if label == "Lane":
        task.lane = value if is_lane(value) else None
        return None if task.lane else (f"'{value}' is not a lane's name", LANE_HINT)
    names = [name.strip() for name in value.split(",")] if label == "Depends" else [value]
    known = tuple(filter(_is_proper_id, names))
    if label == "Depends":
        task.depends = known
    elif known:
        task.origin = value
    wrong = next((name for name in names if not _is_proper_id(name)), None)
    return None if wrong is None else (f"{label} holds '{wrong}', which is not one task ID", _ID_HINT)


def _read_state(task: Task, text: str) -> Problem | None:
    problem = None
    task.state = {}
    for item in split(text, "; "):
        item = item.strip()
        name = next((name for name, (lead, _) in STATE_FORMS.items() if item.startswith(lead)), None)
        if not name:
            problem = problem or (
                f"'{item}' is not a State item",
                f"use {', '.join(STATE_FORMS)}, joined by '; '",
            )
            continue
        lead, form = STATE_FORMS[name]
        value = unescape(item[len(lead) :])
        if name in task.state:
            problem = problem or (f"State has {name} twice", "keep the one that is true")
        elif _is_state_value(name, value):
            task.typed[name], task.state[name] = item[len(lead) :], value
        else:
            problem = problem or (f"'{item}' is not a valid State item", f"write {lead}{form}")
    return problem


def _is_state_value(name: str, value: str) -> bool:
    word, _, rest = value.partition(" ")
    match name:
        case "attempts":
            return value in ("0/3", "1/3", "2/3", "3/3")
        case "baseline":
            counted = word.isascii() and word.isdigit() and len(word) <= 18 and rest == "passing"
            return counted or value == "none" or (word == "red:" and bool(rest))
        case "tier":
            return value in TIERS
        case "branch":
            return rest.startswith("from ") and rest.count(" ") == 1
        case "next":
            return value in STEPS or (word == "start" and _is_proper_id(rest))
    return bool(value) != (name == "no git")


def _read_blocked(task: Task, text: str) -> Problem | None:
    parts = split(text, ARROW)
    # Any further arrows are part of the error, or of the text on either side of a manual block.
    first = parts.index(MANUAL, 1) if MANUAL in parts[1:-1] else 1
    last = first + 1 if parts[first : first + 1] == [MANUAL] else max(len(parts) - 1, 2)
    reason, error, action = (
        unescape(ARROW.join(run)) for run in (parts[:first], parts[first:last], parts[last:])
    )
    task.blocked = reason, error, action
    if not all(task.blocked):
        return (
            "Blocked needs three parts",
            f"write reason → `command` error → action needed, or reason → {MANUAL} → action needed",
        )
    if len(split(ARROW.join(parts[first:last]), SLASH)) > ERROR_LINES:
        return "the error in Blocked has more than five lines", "keep the five that say most, joined by ' / '"
    return None


def _is_proper_id(text: str) -> bool:
    return text.isupper() and is_id(text)


def _is_key(text: str) -> bool:
    """Shaped like an ID, whatever its prefix and however few its digits."""
    prefix, _, numbers = text.partition("-")
    return prefix.isalpha() and prefix.isupper() and numbers[:1].isdigit() and is_id("FIX-00" + numbers)


READERS = {
    HEADER: read_header,
    DONE_WHEN: _read_done_when,
    LINKS: _read_links,
    STATE: _read_state,
    BLOCKED_BY: _read_blocked,
}


# Slips: what people and formatters type for the proper form. Only a line with a problem comes here.

_JOIN = r"\s{0,9}[·•∙⋅|–—:]\s{0,9}|\s{1,9}-{1,2}(?:\s{1,9}|$)"
_LEAD = Pattern(
    r"(?:(?:[-*+•]\s?)?\\?\[ {0,3}([^\]\\ ]?) {0,3}\\?\]\s{0,9})?([*_`]{0,3})"
    rf"([A-Za-z]+-|(?i:feat|fix|task)[ _]?)([0-9]+(?:\.[0-9]+)*):?[*_`]{{0,3}}({_JOIN}|\s+|$)"
)
_PART = Pattern(rf"(\w+)(?:{_JOIN}|$)")
_LABEL = Pattern(r"[*_]{0,2}([A-Za-z][A-Za-z -]{0,30})[*_]{0,2}:(?:[*_]{1,2}(?= ))?\s*")
_LINK = Pattern(
    r"(?:^|\s{0,9}[·•|;,]\s{0,9}|\s{1,9}(?:[-–—]\s{1,9})?)(ref|depends(?: on)?|from|lane|owner) ?:\s*",
    re.I,
)
_ITEM = Pattern(
    r"(?:^|\s{0,9}[;·•|]\s{0,9}|, | - )(attempts|baseline|tier|hyp|branch|no git|files|docs|next)\b ?:?\s*",
    re.I,
)
_OPEN_BOX = Pattern(r"\\?\[ {0,3}\\?\] +")
_OF_A_TASK = Pattern(
    r"""^[*_`\[]{0,3} (?: (?i:feat|fix|task)[-_]?\d | (?:FEAT|FIX|TASK)(?:-|[ ]\d) | [A-Za-z]+-\d{3} )
        | ^[*_]{2} [A-Za-z]+[-_ ]?\d[\d.]*:? [*_]{2}
        | (?i: \b(?:p\d|low|mid|high)[ ][·•|] | \bp\d[ ]-[ ](?:low|mid|high)\b | \bdone[ ]when: )""",
    re.VERBOSE,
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
        for part, last in zip(found, [*(below.line - 1 for below in found[1:]), block.end], strict=True):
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
    if not (boxed and (bold or is_id(task_id))) and not (joint.strip() and _is_part(rest)):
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
    stops = [*(label.start() for label in found[1:]), len(text)]
    if not found or found[0].start():
        return []
    return [(label[1].lower(), text[label.end() : stop]) for label, stop in zip(found, stops, strict=True)]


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
        elif label in ("Depends", "From") and all(map(is_id, names)):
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
