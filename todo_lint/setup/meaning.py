"""What the words of a free-form item say of its task. Only what is said outright counts."""

import re
from collections.abc import Container, Iterator, Mapping
from typing import TypeVar

from todo_lint.formats.command.calls import flatten, take_apart
from todo_lint.formats.command.judge import refusal
from todo_lint.formats.command.runners import HELPER, runner_of, runs_tests
from todo_lint.formats.ids import ID, find_ids
from todo_lint.formats.markdown import code, code_spans, code_text, mask
from todo_lint.formats.tree.model import TIERS
from todo_lint.setup.checklist import Item, State
from todo_lint.setup.sections import count_words, says_something

# Headings

_DONE = r"done|completed?|finished|closed|shipped|released|resolved|fixed|implemented"
_FINISHED = re.compile(
    rf"""(?ix) ^(?:recently\ |already\ |what.s\ )?(?:{_DONE}|archived?)
            (?:[^a-z]*$|\ *[(:—–]|\ -|\ (?:in|on|so\ far|this)\b)
        | ^(?:recently\ )?(?:completed|finished|shipped|resolved|implemented|done(?!\ when))(?:\ \S+){{1,2}}$
        | (?:[(\[—–:✅]|\ -)\ *(?:{_DONE})[^a-z]*$
        | ^(?:tasks|steps|items|work|features|changes)\ (?:done|completed|made)$ | ^~~ | ^changelog$"""
)
# Nothing but its words tells such a section from any other.
_FINISHED_ABROAD = re.compile(
    r"(?i)erledigte?|fertig|abgeschlossen|(?:hech|completad|terminad|feit|conclu[ií]d|finalizad|realizad)[oa]s?"
    r"|faite?s?|terminée?s?|réalisée?s?|fatt[oi]|completat[oi]|gedaan|klaar|klart|zrobione|hotovo|tamamlan\w+"
    r"|selesai|сделано|готово|выполнено|зроблено|已?完成的?(?:任务|功能|事项)?|已实现|完了(?:済み?)?|済み?|완료됨?"
)
_NON_GOAL = re.compile(
    r"(?i)^(?:non.?goals?|not? (?:planned|goals?|doing)|out.of.scope|won.?t \w+"
    r"|rejected|cancell?ed|dropped|abandoned)\b"
)
_STILL_OPEN = re.compile(r"(?i)^(?:to.?do|remaining|pending|open|next|follow.?ups?|outstanding|future)\b")
_BACKGROUND = re.compile(
    r"(?i)^(?:(?:additional|other|general|important|useful|related|key|technical|design|dev\w*|implementation"
    r"|project|problem|table of) )?(?:notes?|links|references?|legend|resources|conventions|contents"
    r"|background|context|analysis|about|introduction|information gathered|files(?: \w+){0,3})$"
    r"|\b(?:overview|summary)$"
)
_WAY_OF_WORKING = re.compile(
    r"(?i)\b(?:guidelines|principles|(?:management|development|project) (?:rules|workflow))$"
    r"|^(?:rules|workflow)$"
)
_STATES = {
    State.DONE: re.compile(rf"(?i)^\W*(?:{_DONE}|cancell?ed|dropped)\b|^\W*[✅✔✓]\W*$|^\[x\]$"),
    State.BLOCKED: re.compile(r"(?i)^\W*(?:blocked|on hold|waiting|stuck)\b"),
    State.ACTIVE: re.compile(r"(?i)^\W*(?:in[ -]progress|doing|wip|started|now|in review)\W*$"),
}
_PRIORITIES = {
    "P0": re.compile(
        r"(?i)^\W*(?:(?:p0|critical|urgent)\b|(?:blocker|highest|high|a)\W*$)|high(?:est)?[ -]priority|^!!+$"
    ),
    "P1": re.compile(r"(?i)^\W*(?:p1\b|(?:medium|normal|b)\W*$)|medium[ -]priority"),
    "P2": re.compile(
        r"(?i)^\W*(?:(?:p[2-9]|someday|nice.to.have)\b|(?:lowest|low|later|c)\W*$)|low(?:er|est)?[ -]priority"
    ),
}
_KINDS = {
    "FIX": re.compile(r"(?i)^\W*(?:bug ?fix(?:es)?|fix(?:es)?|bugs?|known issues)\b|\bbugs$"),
    "TASK": re.compile(
        r"(?i)^\W*(?:chores?|refactor\w*|clean ?up|maintenance|tech(?:nical)? debt|docs|document\w*"
        r"|test(?:s|ing)?|upgrade|update|bump|remove|rename)\b"
    ),
}
_DECORATION = re.compile(r"^(?:[^\w`(\[\"'./@#]|\d+[.)] )+|[^\w`)）\]\"'+#?]+$")
_IN_BRACKETS = re.compile(r"^\(([^()]*)\)$")
_CONTEXT = 60  # characters of a heading

# Items

_WORD = "critical|urgent|blocker|high|medium|low"
_TAG = re.compile(
    rf"(?i)[\[(](?:priority:? ?)?(p\d|{_WORD})(?: priority)?[\])]|^\(([abc])\)|^(!!+)|^({_WORD}):"
    rf"|(?<!\S)(?:priority: ?|#)(p\d|{_WORD})\b|^(p\d)\b"
)
_LEAD = re.compile(rf"(?i)\[?({ID})\]?")
_SEPARATORS = " :·|–—"
_FIELD = re.compile(
    r"(?i)(?:(?P<proof>done when|acceptance(?: criteria)?|verif(?:y|ication)|validat(?:e|ion)|tests?|check)"
    r"|(?P<priority>priority)|(?P<state>status|state)|(?P<complexity>complexity)|(?P<owner>owner|assignee)"
    r"|(?P<blocked>blocked(?: by| on)?|blocker|waiting (?:on|for))|(?P<depends>depends(?: on)?)"
    r"|(?P<id>id)|notes?|ref|see|due) ?: *"
)
_NO_WORDS = re.compile(r"(?:`[^`]*`|https?://\S+|\W)*+")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_LONGEST = 5000  # characters of one line that are read

_Name = TypeVar("_Name")


class Meaning:
    """What an item says of its task, given the lines under it that are notes and not tasks."""

    def __init__(self, item: Item, notes: list[str]) -> None:
        self.fields: dict[str, str] = {}
        self.notes: list[str] = []
        for note in map(_one_line, notes):
            field = _FIELD.match(note)
            name = field.lastgroup if field else None
            is_new = name not in self.fields
            if field and name and is_new:
                self.fields[name] = note[field.end() :]
            if not is_new or name in (None, "blocked", "depends"):
                self.notes.append(note)
        title, tag = _without_tag(_one_line(item.text))
        lead = _LEAD.match(title)
        self.id = next(iter(find_ids(lead[1] if lead else self.fields.get("id", ""))), None)
        title, later_tag = _without_tag(title[lead.end() if lead else 0 :].lstrip(_SEPARATORS))
        self.title = title.removeprefix("- ").removesuffix(":") or item.text

        above = [_bare(heading) for heading in reversed(item.headings)]
        marked = None if item.state is State.OPEN else item.state
        self.state: State | None = marked or _first(_STATES, [self.fields.get("state", "")])
        if self.state is None and (section := _first(_STATES, above)) is not State.DONE:
            self.state = section
        if "blocked" in self.fields and self.state is not State.DONE:
            self.state = State.BLOCKED
        self.priority = _first(_PRIORITIES, [tag, later_tag, self.fields.get("priority", ""), *above]) or "P1"
        self.kind = _first(_KINDS, [self.title, *above]) or "FEAT"
        tier = self.fields.get("complexity", "").lower()
        self.complexity = tier if tier in TIERS else "mid"
        self.depends = find_ids(self.fields.get("depends", ""))

        proof = self.fields.get("proof", "")
        self.commands = tuple(dict.fromkeys(_commands(proof)))
        self.criteria = _without_trailing(proof, self.commands)


def closed_section(item: Item, ticked_under: Container[str]) -> str | None:
    """Return the heading above an item that says it is finished, or no goal at all.

    Under the headings `ticked_under`, people tick what is done, so only its own heading closes a box.
    """
    is_title = item.is_heading or (item.children and not item.has_box and len(item.text.split()) == 1)
    for distance, heading in enumerate(reversed([*item.headings, item.text] if is_title else item.headings)):
        bare = _bare(heading)
        is_ticked = "✅" in heading and not item.holds_a_box()  # above boxes, it may be mere decoration
        is_finished = _FINISHED.search(bare) or _FINISHED_ABROAD.fullmatch(bare)
        if distance and item.has_box and heading in ticked_under:
            is_finished = None
        if is_ticked or heading.startswith("~~") or is_finished or _NON_GOAL.match(bare):
            return bare or heading
        if _STILL_OPEN.match(bare):
            break
    return None


def is_background(item: Item) -> bool:
    """Say whether an item with no box is plainly no work: one of some notes or links."""
    above = [_bare(heading) for heading in item.headings]
    nearest = [*above[-1:], _bare(item.text)] if item.is_heading else above[-1:]
    is_listed = is_mere_name(item) and (item.is_line or ("://" in item.text and context_of(item.headings)))
    return bool(is_listed) or any(map(_BACKGROUND.search, nearest)) or any(map(_WAY_OF_WORKING.search, above))


def is_mere_name(item: Item) -> bool:
    """Say whether an item is only code or a link."""
    return not item.children and bool(_NO_WORDS.fullmatch(item.text[:_LONGEST]))


def heads_tasks(item: Item) -> bool:
    """Say whether the plain bullets under an item are tasks, and not remarks on it.

    They are if the item is a short name above a long list, or if its owner tracks them one by one.
    """
    bullets = [child for child in item.children if not is_field(child.text)]
    is_group = not says_something(item.text) or _count(bullets) >= 2 * count_words(item.text)
    return is_group or any(map(_is_tracked, bullets))


def _count(bullets: list[Item]) -> int:
    """Count the bullets at every depth."""
    return sum(1 + _count(bullet.children) for bullet in bullets)


def _is_tracked(item: Item) -> bool:
    """Whether an item, or one below it, has a mark, an ID or a field, or is listed as finished."""
    meaning = Meaning(item, [*item.notes, *(child.text for child in item.children)])
    has_details = item.state or meaning.id or meaning.fields or closed_section(item, ())
    return bool(has_details) or any(map(_is_tracked, item.children))


def context_of(headings: list[str]) -> str:
    """Return the nearest heading that says what its items are about."""
    bare = next((bare for bare in map(_bare, reversed(headings)) if says_something(bare)), "")
    bare = _IN_BRACKETS.sub(r"\1", bare)  # it is put into brackets anyway
    return bare if len(bare) <= _CONTEXT else bare[:_CONTEXT].rsplit(" ", 1)[0] + "…"


def is_field(text: str) -> bool:
    """Whether a line is a detail of a task, such as `Priority: low`."""
    return bool(_FIELD.match(text))


def _bare(heading: str) -> str:
    """Return a heading without its emoji, its number and its colon."""
    return _DECORATION.sub("", _one_line(heading[:200]))


def _one_line(text: str) -> str:
    return " ".join(_CONTROL.sub(" ", text[:_LONGEST]).split())


def _first(patterns: Mapping[_Name, re.Pattern[str]], texts: list[str]) -> _Name | None:
    """The name of the pattern that is found in the earliest of the texts."""
    for text in texts:
        for name, pattern in patterns.items():
            if pattern.search(text[:200]):
                return name
    return None


def _without_tag(title: str) -> tuple[str, str]:
    """Split a title into its words and its priority tag, if it has one."""
    tag = _TAG.search(mask(title))
    if not tag:
        return title, ""
    rest = f"{title[: tag.start()].rstrip()} {title[tag.end() :].lstrip()}"
    return rest.strip(_SEPARATORS), tag[tag.lastindex or 0]


def _commands(proof: str) -> Iterator[str]:
    """The commands in a line such as `Done when:`: known programs in backticks, or a bare test command."""
    if proof and "`" not in proof and proof[0].islower() and _runs_tests(proof):
        yield proof
    spans = (code_text(proof[start:stop]) for start, stop in code_spans(proof, escapes=False))
    yield from filter(_is_known, spans)


def _is_known(command: str) -> bool:
    """Whether the command is allowed, and runs a known program or a script of the project."""
    if refusal(command):
        return False
    runners = map(runner_of, flatten(take_apart(command)))
    return command.startswith("./") or any(runner and runner.kind != HELPER for runner in runners)


def _runs_tests(command: str) -> bool:
    """Whether the command is allowed, and runs tests."""
    if refusal(command):
        return False
    return any(runs_tests(segment.call, runner_of(segment)) for segment in flatten(take_apart(command)))


def _without_trailing(proof: str, commands: tuple[str, ...]) -> str:
    """The words of a `Done when` that come before its commands."""
    for command in reversed(commands):
        proof = proof.rstrip(" ,;.").removesuffix(code(command))
    return "" if proof in commands else proof.rstrip(" ,;:")
