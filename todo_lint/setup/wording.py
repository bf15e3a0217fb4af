"""What an item's words say about its task: state, priority, kind, and the command that proves it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from re import Pattern as Regex

from todo_lint.flow.backlog.fields import one_line
from todo_lint.formats.command.calls import flatten, take_apart
from todo_lint.formats.command.judge import refusal
from todo_lint.formats.command.runners import HELPER, runner_of, runs_tests
from todo_lint.formats.ids import ID, find_ids
from todo_lint.formats.markdown import code, code_spans, code_text, mask
from todo_lint.formats.text import Pattern
from todo_lint.formats.tree.model import TIERS
from todo_lint.setup.checklist import Item

_STATES = {
    "done": Pattern(
        r"(?i)^\W*(?:recently )?(?:done|completed?|finished|closed|shipped|released|archived?|cancell?ed"
        r"|dropped|won.?t (?:do|fix))(?: (?:tasks|items|work|column|recently|this \w+|in [\w.]+))?(?:\W|\d)*$"
        r"|^\W*[✅✔✓]\W*$|^\[x\]$"
    ),
    "blocked": Pattern(r"(?i)^\W*(?:blocked|on hold|waiting|stuck)\b"),
    "active": Pattern(r"(?i)^\W*(?:in[ -]progress|doing|wip|started|now|in review)\b"),
    "aside": Pattern(
        r"(?i)^\W*(?:notes?|links|references|legend|resources|conventions|(?:table of )?contents)\W*$"
    ),
}
_LEVELS = {
    "P0": Pattern(r"(?i)^\W*(?:p0|critical|urgent|blocker|highest|high)(?![\w-])|high[ -]priority|^a$|^!!+$"),
    "P1": Pattern(r"(?i)^\W*(?:p1|medium|normal)(?![\w-])|medium[ -]priority|^b$"),
    "P2": Pattern(r"(?i)^\W*(?:p[2-9]|lowest|low|later|someday|nice.to.have)(?![\w-])|low[ -]priority|^c$"),
}
_KINDS = {
    "FIX": Pattern(r"(?i)^\W*(?:bug ?fix(?:es)?|fix(?:es)?|bugs?|known (?:bugs|issues))\b"),
    "TASK": Pattern(
        r"(?i)^\W*(?:chores?|refactor\w*|clean ?up|maintenance|tech(?:nical)? debt|docs|document\w*|upgrade"
        r"|update|bump|remove|rename)\b"
    ),
}
_WORD = "critical|urgent|blocker|high|medium|low"
_TAG = Pattern(
    rf"(?i)[\[(](?:priority:? ?)?(p\d|{_WORD})(?: priority)?[\])]|^\(([abc])\)|^(!!+)|^({_WORD}):"
    rf"|(?<!\S)(?:priority: ?|#)(p\d|{_WORD})\b|^(p\d)\b|(?<!\S)(p\d)$"
)
_LEAD = Pattern(rf"(?i)\[?({ID})\]?")
_SEPARATORS = " :·|–—"
_PROOF = r"done when|acceptance(?: criteria)?|verif(?:y|ication)|validat(?:e|ion)|tests?|check|run|command"
_FIELD = Pattern(
    rf"(?i)(?:(?P<proof>{_PROOF})|(?P<priority>priority)|(?P<state>status|state)|(?P<complexity>complexity)"
    r"|(?P<blocked>blocked(?: by| on)?|blocker|reason|waiting (?:on|for))|(?P<depends>depends(?: on)?)"
    r"|(?P<id>id)|notes?|ref|see|owner|due) ?: *"
)
_CUE = Pattern(rf"(?i)(?:\b(?:{_PROOF})(?: with| by| via)?:?|[;:(→–—]| -) *$")
_PASSES = Pattern(r"(?i) (?:should |must )?pass")
_LONGEST = 5000


class Wording:
    """One item, with the lines under it that are notes and not tasks."""

    def __init__(self, item: Item, notes: list[str]) -> None:
        self.fields: dict[str, str] = {}
        self.notes: list[str] = []
        for note in (one_line(note[:_LONGEST]) for note in notes):
            field = _FIELD.match(note)
            if field and field.lastgroup and field.lastgroup not in self.fields:
                self.fields[field.lastgroup] = note[field.end() :]
            else:
                self.notes.append(note)
        title = one_line(item.text[:_LONGEST])
        title, tag = _without_tag(title)
        lead = _LEAD.match(title)
        self.id = next(iter(find_ids(lead[1] if lead else self.fields.get("id", ""))), None)
        title, later_tag = _without_tag(title[lead.end() if lead else 0 :].lstrip(_SEPARATORS))
        self.title = title.removeprefix("- ") or item.text

        above = item.headings[::-1]
        own = item.state if item.state != "open" else None
        stated = _first(_STATES, [self.fields.get("state", "")])
        section = _first(_STATES, above)
        # An open box is open wherever it stands.
        is_overruled = item.state and section in ("done", "aside")
        self.state = own or stated or (None if is_overruled else section)
        if "blocked" in self.fields and self.state != "done":
            self.state = "blocked"
        self.priority = _first(_LEVELS, [tag, later_tag, self.fields.get("priority", ""), *above]) or "P1"
        self.kind = _first(_KINDS, [self.title, *above]) or "FEAT"
        tier = self.fields.get("complexity", "").lower()
        self.complexity = tier if tier in TIERS else "mid"
        self.depends = find_ids(self.fields.get("depends", ""))

        proof = self.fields.get("proof", "")
        found = [*_commands(proof or "", True)] or [
            command for text in (self.title, *self.notes) for command in _commands(text, False)
        ]
        self.commands = tuple(dict.fromkeys(found))
        self.criteria = _without_trailing(proof, self.commands)


def is_field(text: str) -> bool:
    return bool(_FIELD.match(text))


def _first(patterns: Mapping[str, Regex[str]], texts: list[str]) -> str | None:
    return next((name for text in texts for name, one in patterns.items() if one.search(text[:200])), None)


def _without_tag(title: str) -> tuple[str, str]:
    """The title less its priority, and that."""
    tag = _TAG.search(mask(title))
    if not tag:
        return title, ""
    rest = f"{title[: tag.start()].rstrip()} {title[tag.end() :].lstrip()}"
    return rest.strip(_SEPARATORS), tag[tag.lastindex or 0]


def _commands(text: str, is_proof: bool) -> Iterator[str]:
    """The code spans that are meant as a check. In "Move from `nose2` to `pytest`" none is."""
    if is_proof and text and "`" not in text and text[0].islower() and _runs(text)[1]:
        yield text
    for start, stop in code_spans(text, escapes=False):
        command = code_text(text[start:stop])
        is_known, is_test = _runs(command)
        is_cued = _CUE.search(text[max(start - 40, 0) : start]) or _PASSES.match(text, stop)
        is_alone = stop - start == len(text)
        names_a_file = " " in command and ("/" in command or "." in command)
        if (is_known and is_proof) or (is_test and (is_cued or is_alone or names_a_file)):
            yield command


def _runs(command: str) -> tuple[bool, bool]:
    """Whether the command is allowed and runs a known program or a script, and whether that runs tests."""
    if refusal(command):
        return False, False
    steps = [(segment.call, runner_of(segment)) for segment in flatten(take_apart(command))]
    is_known = command.startswith("./") or any(runner and runner.kind != HELPER for _, runner in steps)
    return is_known, any(runs_tests(call, runner) for call, runner in steps)


def _without_trailing(proof: str, commands: tuple[str, ...]) -> str:
    for command in reversed(commands):
        proof = proof.rstrip(" ,;.").removesuffix(code(command))
    return "" if proof in commands else proof.rstrip(" ,;:")
