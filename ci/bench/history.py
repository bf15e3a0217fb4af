"""Generated repositories: their sizes, and their history as a stream for `git fast-import`."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench import texts

WORKER, REVIEWER, PM = "worker-1", "reviewer-2", "pm-3"
_START = 1_600_000_000
_CHUNK = 200  # comments in one file of the journal


@dataclass(frozen=True)
class Shape:
    tasks: int = 30
    lines: int = 100
    commits: int = 100
    branches: int = 0  # one in ten is the branch of a tree that another clone has claimed
    events: int = 0  # in the journal; with none there is no team
    changelog: Path | None = None  # a real one, in place of the generated one

    @property
    def name(self) -> str:
        log = self.changelog.stem if self.changelog else f"l{self.lines}"
        return f"t{self.tasks}-{log}-c{self.commits}-b{self.branches}" + f"-e{self.events}" * bool(
            self.events
        )

    def __str__(self) -> str:
        sizes = f"{self.tasks:,} tasks, {self.lines:,} changelog lines, {self.commits:,} commits"
        return sizes + f", {self.branches:,} branches" * bool(self.branches)


def stream(shape: Shape) -> Iterator[str]:
    yield from _base(shape)
    yield from _branches(shape)
    yield from _journal(shape.events)


def _base(shape: Shape) -> Iterator[str]:
    """Commit n has the mark n. One in a thousand tags a release and adds tasks; the rest change source."""
    board, sections = texts.roots(shape.tasks), texts.releases(shape.lines)
    steps = 1 if shape.changelog else min(max(shape.commits // 1000, 3), len(sections))
    ends = {shape.commits * step // steps: step for step in range(steps, 0, -1)}
    released = {end: len(sections) * step // steps for end, step in ends.items()}
    # Each file's versions come together, newest first, which is how git would pack them.
    for end, count in released.items():
        real = shape.changelog and shape.changelog.read_bytes().decode()
        yield f"blob\nmark :{shape.commits + end}\n" + _data(real or texts.changelog(sections[-count:]))
    for end, step in ends.items():
        text = texts.tree([root.text() for root in board[: len(board) * step // steps]])
        yield f"blob\nmark :{2 * shape.commits + end}\n" + _data(text)
    for n in range(1, shape.commits + 1):
        files = {f"src/part{n % 5}/module{n % 40}.py": f"LIMIT = {n}\n"} | (_project(shape) if n == 1 else {})
        if n == shape.commits:
            files[".claude/TODO.md"] = texts.plan(board)
        subject = f"chore(release): {texts.version(released[n])}" if n in ends else _subject(n, shape.commits)
        yield _commit("refs/heads/main", n, subject, files, mark=n)
        if n in ends:
            yield f"M 100644 :{shape.commits + n} CHANGELOG.md\nM 100644 :{2 * shape.commits + n} TODO.md\n"
            yield f"reset refs/tags/v{texts.version(released[n])}\nfrom :{n}\n"


def _project(shape: Shape) -> dict[str, str]:
    files = {
        "README.md": f"# Ledger\n\nTests: `{texts.CHECK}`\n",
        "check.sh": 'echo checked\ntest -f "${1:-README.md}"\n',
        "docs/design.md": "# Design\n\n## Storage\n\nOne table for each month.\n",
    }
    return files | ({".todo-lint.toml": "max-lines = 20000\n"} if shape.tasks > 30 else {})


def _subject(n: int, commits: int) -> str:
    number = texts.NEWEST_ARCHIVED - (commits - n) // 10
    return f"feat(src): {texts.title(n)}" if n % 5 else f"chore(backlog): drain FEAT-{number}"


def _branches(shape: Shape) -> Iterator[str]:
    board = texts.roots(shape.tasks)
    claimed = [root for root in reversed(board) if root.is_plain][: shape.branches // 10]
    for n in range(shape.branches - len(claimed)):
        fork = shape.commits - n * shape.commits // (2 * shape.branches)
        files = {f"src/idea{n}.py": f"IDEA = {n}\n"}
        yield _commit(f"refs/heads/feature/idea-{n}", fork, f"feat: {texts.title(n)}", files, parent=fork)
    shown = {root: root.text() for root in board}
    for n, root in enumerate(claimed, 1):
        mark, when, origin = 3 * shape.commits + n, shape.commits + n, f"branch {root.branch} from main"
        shown[root] = root.text(state=f"{origin}; next: start {root.id}")
        message = f"chore(backlog): claim {root.id} on {root.branch}\n\nClaim: {n:016x}"
        yield _commit("refs/heads/main", when, message, {"TODO.md": texts.tree([*shown.values()])}, mark=mark)
        started = shown | {root: root.text("/", f"attempts 0/3; {origin}; next: read docs")}
        files = {"TODO.md": texts.tree([*started.values()])}
        yield _commit(
            f"refs/heads/{root.branch}", when, f"chore(backlog): start {root.id}", files, parent=mark
        )


def _journal(events: int) -> Iterator[str]:
    """A commit for each comment. One in twenty is on one open task; the rest go by tens to old tasks."""
    agents = {
        handle: {
            "profile": role,
            "role": role,
            "lanes": [],
            "cli": None,
            "seen": _START,
            "news": {},
            "read": {},
        }
        for handle, role in ((WORKER, "worker"), (REVIEWER, "reviewer"), (PM, "pm"))
    }
    state = {"version": 1, "agents": agents, "trees": {}, "rank": [], "joined": len(agents), "highest": {}}
    threads = defaultdict(list)
    for n in range(events):
        task_id = f"FEAT-{texts.NEWEST_ARCHIVED - (events - n) // 10}" if n % 20 else texts.SECOND
        rows = threads[task_id]
        rows.append(json.dumps({"by": PM, "at": _START + n, "kind": "note", "text": texts.title(n)}) + "\n")
        chunk = (len(rows) - 1) // _CHUNK
        path = f"comments/{int(task_id.split('-')[1]) // 100}/{task_id}/{chunk}.jsonl"
        files = {path: "".join(rows[chunk * _CHUNK :])} | ({} if n else {"journal.json": json.dumps(state)})
        yield _commit("refs/todo/journal", n, f"journal {n:016x}", files)


def _commit(ref: str, when: int, message: str, files: dict[str, str], mark: int = 0, parent: int = 0) -> str:
    return (
        f"commit {ref}\n"
        + (f"mark :{mark}\n" if mark else "")
        + f"committer Bench <bench@example.com> {_START + 60 * when} +0000\n"
        + _data(message + "\n")
        + (f"from :{parent}\n" if parent else "")
        + "".join(f"M 100644 inline {path}\n{_data(text)}" for path, text in files.items())
    )


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"
