"""W, advice on tasks: their words, links and State. The rules about their commands are in `commands`."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from itertools import islice

from todo_lint.formats.ids import number_of
from todo_lint.formats.markdown import headings
from todo_lint.formats.text import nearest
from todo_lint.formats.tree.model import DEFAULT_LANE, DONE, DONE_WHEN, LINKS, STATE, STATE_ITEMS, Task, Tree
from todo_lint.repo.change import Change
from todo_lint.repo.snapshot import Snapshot
from todo_lint.rules import samples
from todo_lint.rules.rule import WARNING, Example, Finding, Rule
from todo_lint.rules.task_tree import on_task

_MANUAL = {"docs/export.md": "# Export\n\n## CSV\n"}
_BILLING = samples.task("FEAT-001", "Links: Lane: billing")

W5 = Rule(
    "W5",
    WARNING,
    "A risky task has no negative case",
    "A check that lets everything in passes every positive test. A task that is `high`, or is about "
    "logins, secrets, permissions or cryptography, should say what is rejected. Only English criteria "
    "are judged.",
    bad=Example(
        samples.tree(
            samples.task("FEAT-001", title="Add login", done_when="a user gets in; `pytest tests/login`")
        )
    ),
    good=Example(
        samples.tree(
            samples.task(
                "FEAT-001", title="Add login", done_when="a wrong password is refused; `pytest tests/login`"
            )
        )
    ),
)
W8 = Rule(
    "W8",
    WARNING,
    "A Ref leads nowhere",
    "Whoever takes the task reads its Ref first. The file must exist, and an anchor must be one of its "
    "headings or occur in its text. URLs are not fetched.",
    bad=Example(samples.tree(samples.task("FEAT-001", "Links: Ref: docs/export.md#pdf")) | _MANUAL),
    good=Example(samples.tree(samples.task("FEAT-001", "Links: Ref: docs/export.md#csv")) | _MANUAL),
)
W9 = Rule(
    "W9",
    WARNING,
    "A lane is not declared",
    "A mistyped lane is a new lane that nobody is working. Declare every lane but `main`.",
    bad=Example(samples.tree(_BILLING)),
    good=Example(samples.tree(_BILLING, lanes="- billing: invoices and tax")),
)
W10 = Rule(
    "W10",
    WARNING,
    "State items are out of order",
    "With one order, one state is always one line, and diffs show only real changes. `--fix` sorts them.",
    bad=Example(samples.tree(samples.task("FEAT-001", "State: next: build; attempts 1/3", marker="/"))),
    good=Example(samples.tree(samples.task("FEAT-001", "State: attempts 1/3; next: build", marker="/"))),
)
W11 = Rule(
    "W11",
    WARNING,
    "Two roots share a number",
    "Root numbers are one sequence across FEAT, FIX and TASK, so that a number alone names one task. A "
    "repeat usually comes from two branches that each added a root.",
    bad=Example(samples.tree(samples.task("FEAT-001"), samples.task("FIX-001", title="Round tax per line"))),
    good=Example(samples.tree(samples.task("FEAT-001"), samples.task("FIX-002", title="Round tax per line"))),
)
W13 = Rule(
    "W13",
    WARNING,
    "A jotting is not a task yet",
    "An open box with no ID, at the top level and with nothing under it, is a jotting. `todo-flow status` "
    "shows it, but nothing can claim it or depend on it. `--fix` numbers it and makes it a manual task.",
    bad=Example(samples.tree("- [ ] Write the guide\n")),
    good=Example(
        samples.tree(samples.task("TASK-001", title="Write the guide", done_when="this is done; manual"))
    ),
)

_RISKY_STEMS = ("auth", "login", "passw", "token", "secret", "credential", "permission", "session", "crypt")
_RISKY_WORDS = (
    " auth oauth authn authz login logins password passwords passwd token tokens secret secrets "
    "credential credentials permission permissions session sessions "
)
_RISKY_STARTS = ("authenticat", "authoriz", "authoris")
_NEGATIVE = ("reject", "deny", "denie", "denial", "fail", "refus", "rais", "unauthori", "invalid")
_ENGLISH = " a an and are at be can for from has in is it its no not of on or that the to when with works "
# Common short words of other languages that are written in Latin letters.
_FOREIGN = (
    " aan att auf avec bei che com con dan das dei del dem der des di die du een ein eine el en es est et "
    "funciona funktioniert fonctionne funziona het il ist jest kann la las le les los met mit nicht nie niet "
    "och og para pas per por pour puede que se sich sind sont um uma un una und une van ve werden werkt "
    "wird wordt yang zu "
)


def check(change: Change) -> Iterator[Finding]:
    tree = change.after.tree
    # What could not be read on a line may be what a warning would miss.
    unread = tree.unread_lines
    for part in (_negative_cases, _refs, _lanes, _state_order, _numbers, _jottings):
        yield from (finding for finding in part(change, tree) if finding.line not in unread)


def _negative_cases(change: Change, tree: Tree) -> Iterator[Finding]:
    for task in change.tasks_in_focus:
        if task.marker == DONE or not task.commands or not _is_risky(task):
            continue
        criteria = task.criteria.lower()
        if not any(stem in criteria for stem in _NEGATIVE) and _is_english(criteria):
            hint = "add to its criteria what is rejected, denied or refused, or what fails"
            yield on_task(W5, change, task, f"{task.id} is risky but names no negative case", hint, DONE_WHEN)


def _is_risky(task: Task) -> bool:
    title = task.title.lower()
    # Only whole words count, so that "author" and "tokenizer" do not.
    words = _words(title) if any(map(title.__contains__, _RISKY_STEMS)) else []
    named = (
        f" {word} " in _RISKY_WORDS or word.startswith(_RISKY_STARTS) or "crypt" in word for word in words
    )
    return task.complexity == "high" or any(named)


def _is_english(text: str) -> bool:
    words = _words(text)
    foreign = sum(not word.isascii() or f" {word} " in _FOREIGN for word in words)
    return foreign <= sum(f" {word} " in _ENGLISH for word in words)


def _words(text: str) -> list[str]:
    return "".join(letter if letter.isalpha() else " " for letter in text).split()


def _refs(change: Change, tree: Tree) -> Iterator[Finding]:
    if wanted := {task.ref for task in change.tasks_in_focus if task.ref}:
        refs = Refs(change.after)
        faults = {ref: refs.fault(ref) for ref in wanted}
        for task in change.tasks_in_focus:
            if task.ref and (fault := faults[task.ref]):
                hint = "correct the path or the anchor, or remove the Ref"
                yield on_task(W8, change, task, f"the Ref of {task.id} leads nowhere: {fault}", hint, LINKS)


def _lanes(change: Change, tree: Tree) -> Iterator[Finding]:
    for root in change.tasks_in_focus:
        if root.lane and not root.parent and root.lane != DEFAULT_LANE and root.lane not in tree.lanes:
            meant = nearest(root.lane, list(islice(tree.lanes, 100)))
            hint = f"add '- {root.lane}: what it covers' under ## Lanes, above the Task Tree"
            hint = f"did you mean {meant[0]}? If not, {hint}" if meant else hint
            yield on_task(W9, change, root, f"the lane {root.lane} is not declared", hint, LINKS)


def _state_order(change: Change, tree: Tree) -> Iterator[Finding]:
    for task in change.tasks_in_focus:
        if task.state and not task.has_ordered_state:
            from todo_lint.formats.tree.edit import order_states

            hint = f"run `todo-lint --fix`; the order is {', '.join(STATE_ITEMS)}"
            yield on_task(
                W10, change, task, f"the State of {task.id} is out of order", hint, STATE, order_states
            )


def _numbers(change: Change, tree: Tree) -> Iterator[Finding]:
    owners: dict[int, Task] = {}
    for root in tree.roots:
        first = owners.setdefault(number_of(root.id), root)
        if (
            first is not root
            and tree.by_id[root.id] is root
            and (change.focus is None or root.id in change.focus)
        ):
            hint = "give the newer of the two the next free number"
            yield on_task(W11, change, root, f"{root.id} has the same number as {first.id}", hint)


def _jottings(change: Change, tree: Tree) -> Iterator[Finding]:
    def number(text: str) -> str:
        from todo_lint.formats.tree.edit import number_jottings
        from todo_lint.repo.numbers import highest_number

        return number_jottings(text, highest_number(change, change.after.top))

    hint = "run `todo-lint --fix` to make it a manual task, or delete it once it is done"
    for jotting in tree.jottings if change.focus is None else ():
        span = jotting.line, jotting.end
        yield W13.at(
            change.settings.tree, jotting.line, "this jotting has no ID yet", hint, fix=number, span=span
        )


# Whether a `Ref:` leads anywhere


class Refs:
    """Follows `Ref:` links. It reads each file once, however many tasks refer to it."""

    def __init__(self, files: Snapshot) -> None:
        self._files = files
        self._pages: dict[str, tuple[str, set[str]]] = {}

    def fault(self, ref: str) -> str | None:
        """What is wrong with it. URLs and paths outside the repository are not judged."""
        written, anchor = _parts(ref)
        if "://" in written or written.startswith(("mailto:", "www.", "~")) or not written:
            return None
        places = self._places(written)
        if any(place.partition("/")[0] == ".." for place in places):
            return None
        path = next((place for place in places if place == "." or self._files.exists(place)), None)
        if not path:
            return None if self._is_in_submodule(places[0]) else f"{written} does not exist"
        return None if not anchor or self._has_anchor(path, anchor) else f"{written} has no '{anchor}'"

    def path(self, ref: str) -> str | None:
        """The file or folder of the repository that it leads to."""
        return next(filter(self._files.exists, self._places(_parts(ref)[0])), None)

    def _places(self, written: str) -> list[str]:
        """List where a path may lead: from the top or from the tree's folder; as written, or less a remark or
        a line number after it.
        """
        # A formatter takes __init__.py for bold text and respells it.
        respelt = written.replace("**", "__")
        spellings = (written, respelt, respelt.split(" ")[0].partition(":")[0].rstrip(",;"))
        folders = ("", posixpath.dirname(self._files.settings.tree))
        places = (
            posixpath.join(folder, spelling.lstrip("/"))
            for spelling in spellings
            for folder in folders
            if spelling
        )
        return list(dict.fromkeys(map(posixpath.normpath, places)))

    def _is_in_submodule(self, path: str) -> bool:
        """Whether a path is in a submodule, whose files are in no commit of this repository and need not be
        checked out.
        """
        settings = (line.partition("=") for line in (self._files.text(".gitmodules") or "").split("\n"))
        return any(
            key.strip() == "path" and f"{path}/".startswith(f"{value.strip()}/") for key, _, value in settings
        )

    def _has_anchor(self, path: str, anchor: str) -> bool:
        if path not in self._pages:
            text = "" if path == "." else (self._files.text(path) or "").lower()
            self._pages[path] = text, set(_anchors(text))
        text, titles = self._pages[path]
        anchor = anchor.lower().split(", ")[0].split(" (")[0]
        is_line_range = anchor.startswith("l") and anchor.replace("l", "").replace("-", "").isdigit()
        return not text or is_line_range or _letters(anchor) in titles or anchor in text


def _parts(ref: str) -> tuple[str, str]:
    """The place as it is written, and the anchor."""
    if ref.startswith("[") and ref.endswith(")"):
        ref = ref[:-1].rpartition("](")[2]
    ref = ref.strip("`<>")
    if "%" in ref:
        from urllib.parse import unquote

        ref = unquote(ref)
    written, _, anchor = ref.partition("#")
    return written, anchor


def _anchors(text: str) -> Iterator[str]:
    """Each heading's anchor. One that repeats an earlier heading is numbered from 1."""
    repeats: dict[str, int] = {}
    for heading in headings(text):
        title = _letters(heading.text)
        yield f"{title}{repeats.get(title, '')}"
        repeats[title] = repeats.get(title, 0) + 1


def _letters(text: str) -> str:
    """What every host's heading anchors keep. A link's target is no part of its heading."""
    first, *rest = text.split("](")
    return "".join(filter(str.isalnum, first + "".join(part.partition(")")[2] for part in rest)))
