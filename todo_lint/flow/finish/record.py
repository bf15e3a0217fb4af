"""What a proof leaves on a tree's branch: its evidence and its waivers, in a backlog commit's message."""

import re
from dataclasses import dataclass

from todo_lint.formats.ids import root_of
from todo_lint.formats.tree.model import Task
from todo_lint.proof.waivers import Waiver
from todo_lint.store.clone import Clone
from todo_lint.store.view import View

_RECORD = re.compile(
    r"^Verified: (?P<commands>.*)\n\n(?P<evidence>(?:.+\n)*?)\n?"
    r"Proved: (?P<id>\S+)(?P<red>, red without the work)?\n(?P<waivers>(?:Waiver: .*\n)*)",
    re.MULTILINE,
)
_NOTE = "records"  # without git, where they are kept instead


@dataclass(frozen=True)
class Record:
    task_id: str
    commands: str
    evidence: tuple[str, ...]
    waivers: tuple[Waiver, ...]
    was_red: bool

    @property
    def reasons(self) -> list[str]:
        return list(dict.fromkeys(waiver.reason for waiver in self.waivers))

    def __str__(self) -> str:
        trailers = [
            f"Proved: {self.task_id}{', red without the work' if self.was_red else ''}",
            *(f"Waiver: [{' '.join(sorted(one.marks))}] {one.reason}" for one in self.waivers),
        ]
        parts = (f"Verified: {self.commands}", "\n".join(self.evidence), "\n".join(trailers))
        return "\n\n".join(filter(None, parts))


class Records:
    """The newest record of each task in a subtree."""

    def __init__(self, view: View, task: Task, branch: str) -> None:
        if view.clone.has_git:
            span = f"{view.require_tip(view.base)}..{view.require_tip(branch)}"
            self._log = view.clone.ask("log", "--topo-order", "--format=%B", span, "--") + "\n"
        else:
            self._log = (view.clone.recall(_NOTE, task.root.id) or "") + "\n"
        # A tree may have been renumbered since, so a task is known by its place in it.
        newest_last = reversed([*map(_parsed, _RECORD.finditer(self._log))])
        by_place = {_place(record.task_id): record for record in newest_last}
        self.own = by_place.get(_place(task.id))
        descendants = (one for one in task.subtree() if one.id != task.id)
        self._below = {one.id: record for one in descendants if (record := by_place.get(_place(one.id)))}

    @property
    def of_descendants(self) -> list[Record]:
        return list(self._below.values())

    @property
    def passed_checks(self) -> dict[str, str]:
        """The commands with which each descendant was proved, joined by `&&`."""
        return {task_id: record.commands for task_id, record in self._below.items()}

    @property
    def fewer_tests(self) -> str | None:
        """The reason for fewer tests in a branch that version 0.1 began, which wrote no records."""
        found = re.search(r"^Fewer-tests: (.+) \(\d+ to \d+\)$", self._log, re.MULTILINE)
        return found[1] if found else None


def keep_without_git(clone: Clone, record: Record) -> None:
    """Add a child's record to its tree's note. A root's ends the note."""
    root_id = root_of(record.task_id)
    if record.task_id == root_id:
        clone.forget(_NOTE, root_id)
    else:
        clone.remember(f"{record}\n\n{clone.recall(_NOTE, root_id) or ''}", _NOTE, root_id)


def _parsed(found: re.Match[str]) -> Record:
    rows = re.findall(r"Waiver: \[(.*?)\] (.*)", found["waivers"])
    waivers = tuple(Waiver(reason, frozenset(marks.split())) for marks, reason in rows)
    evidence = tuple(filter(None, found["evidence"].split("\n")))
    return Record(found["id"], found["commands"], evidence, waivers, bool(found["red"]))


def _place(task_id: str) -> str:
    return task_id.partition(".")[2]
