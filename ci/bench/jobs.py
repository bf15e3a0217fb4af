"""Every command that is timed, with the state it starts from and the evidence that it did its work."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

from bench import stages as at
from bench.history import PM, REVIEWER, WORKER
from bench.session import Job, Stage
from bench.sites import Call
from bench.texts import BLOCKED, FIRST, SECOND, Root

_SILENT = r"\A\Z"
_IN_COMMIT = {"GIT_INDEX_FILE": ".git/index"}  # how git tells a hook
_REWORDED = (at.reword_release, "C1")
_BRANCH = Root(0).branch


def _reads(stage: Stage | None, command: str, says: str, **options) -> Job:
    return Job(stage, (Call(command, says, **options),))


def _writes(stage: Stage | None, command: str, proof: Call) -> Job:
    return Job(stage, (Call(command),), proof)


def _passes(stage: Stage, command: str, control: tuple[Stage, str], **options) -> Job:
    return Job(stage, (Call(command, _SILENT, **options),), control=control)


def natively(job: Job) -> Job:
    """A job of Backlog.md's without the Node script that starts it."""
    calls = (
        replace(call, command=call.command.replace("backlog", "backlog-native", 1)) for call in job.calls
    )
    return replace(job, calls=tuple(calls))


def _file(path: str, pattern: str) -> Call:
    return Call(f"git grep --untracked -h -E {shlex.quote(pattern)} -- {shlex.quote(path)}")


def _subject(pattern: str, branch: str = "main") -> Call:
    return Call(f"git log -1 --format=%s {branch} --", pattern)


def _journal(pattern: str) -> Call:
    return Call("git show refs/todo/journal:journal.json", pattern)


def _edited(path: str) -> str:
    edit = {"tool_name": "Edit", "tool_input": {"file_path": "{repo}/" + path}}
    return _event("PostToolUse", **edit)


def _event(name: str, **fields) -> str:
    return json.dumps({"hook_event_name": name, "cwd": "{repo}", **fields})


_ACTIVE = Call(f"git show {_BRANCH}:TODO.md", rf"\[/\] \*\*{FIRST}")
_LANDED = Call("git show main:CHANGELOG.md", rf"\*\*{FIRST}\*\*")
_ADDED = _file("TODO.md", "Print a receipt")

LINT = _passes(at.drained, "todo-lint", _REWORDED)
LINT_IN_COMMIT = _passes(at.staged, "todo-lint", _REWORDED, env=_IN_COMMIT)
LINT_FAILING = _reads(at.faulty, "todo-lint", r"(?s)D8.*error C1", status=1)
ALL_REWORDED = {
    command: _reads(at.all_reworded, command, r"(?s)error C1.*release 0\.0\.1 was changed", status=1)
    for command in ("todo-lint", "todo-lint --fix")
}
ALL_REWORDED_KACL = _reads(at.all_reworded, "kacl-cli verify", "Success")
KACL = _reads(at.drained, "kacl-cli verify", "Success")
RUMDL = _reads(at.drained, "rumdl check --no-cache CHANGELOG.md", r"(?i)\bin 1 file|1/1 file", status=None)
# Few real changelogs satisfy kacl, which still reads them to the end.
REAL_LINT = replace(LINT, stage=at.adopted)
REAL_KACL = _reads(at.adopted, "kacl-cli verify", r"Success|\d+ error", status=None)

PYTHON = _reads(at.fresh, "python -c pass", _SILENT)
_STATUS_LINE = _reads(
    at.started, "todo-lint statusline", rf"Phase 2.*{FIRST}.*\d+/\d+", stdin='{"cwd": "{repo}"}'
)
IDLE = {
    "`todo-lint` in a commit of other files": _passes(
        at.source_staged, "todo-lint", _REWORDED, env=_IN_COMMIT
    ),
    "`todo-lint claude` on another file": _reads(
        at.started, "todo-lint claude", _SILENT, stdin=_edited("src/export.py")
    ),
    "`todo-lint statusline`, first after an edit": replace(
        _STATUS_LINE, proof=Call("ls .git/todo-lint-statusline")
    ),
    "`todo-lint statusline`, again": _STATUS_LINE,
}

NEXT = _writes(at.fresh, "todo-flow next --no-baseline", _ACTIVE)
ADD = _writes(at.fresh, "todo-flow add 'Print a receipt' --run 'pytest tests'", _ADDED)
STATUS = _reads(at.fresh, "todo-flow status", rf"(?s){FIRST}.*Progress")
CHECK = Job(
    at.team,
    (Call(f"todo-flow check --as {WORKER}", "which currency"),),
    Call("git grep -q 'which currency' refs/todo/journal -- journal.json", status=1),
)
COMMENT = _writes(
    at.team,
    f"todo-flow comment {SECOND} 'Euros only' --as {WORKER}",
    Call(f"git grep -q 'Euros only' refs/todo/journal -- comments/200/{SECOND}"),
)
NEXT_AS = _writes(at.team, f"todo-flow next --no-baseline --as {WORKER}", _ACTIVE)

_LIST = Call("backlog task list --plain", r"TASK-1 - ")
_CLAIM = Call("backlog task edit 1 -s 'In Progress' -a @worker --plain")
_CREATE = _writes(
    None, "backlog task create 'Print a receipt' --ac 'tests pass'", _file("backlog", "a receipt")
)
_PEER_FIRST = "backlog/tasks/task-1 - *"

# name: ours, Backlog.md's nearest, the name of that, and how many times faster ours must be
AGAINST_BACKLOG = {
    "`next --no-baseline`": (
        NEXT,
        Job(None, (_LIST, _CLAIM), _file(_PEER_FIRST, "status: In Progress")),
        "`task list`, `task edit`",
        4,
    ),
    "`add`": (replace(ADD, stage=at.numbered), _CREATE, "`task create`", 2),
    "`add`, a clone's first": (ADD, _CREATE, "`task create`", 2),
    "`status`": (STATUS, Job(None, (_LIST,)), "`task list`", 2),
    "`show`": (
        _reads(at.fresh, f"todo-flow show {FIRST}", "totals match"),
        _reads(None, "backlog task view 1 --plain", "totals match"),
        "`task view`",
        2,
    ),
    "`check`": (CHECK, Job(None, (_LIST,)), "`task list`", 2),
    "`comment`": (
        COMMENT,
        _writes(None, "backlog task edit 1 --comment 'Euros only'", _file(_PEER_FIRST, "Euros only")),
        "`task edit --comment`",
        2,
    ),
    "`done --merge`": (
        _writes(at.started, "todo-flow done --merge", _LANDED),
        _writes(None, "backlog task edit 1 -s Done --check-ac 1", _file(_PEER_FIRST, "status: Done")),
        "`task edit -s Done`",
        1,
    ),
}

# name: the job, and how many times its cost may grow for ten times the input
SCALING = {
    "`todo-lint`, clean": (LINT, 10),
    "`todo-lint`, failing": (LINT_FAILING, 10),
    "`add`": (ADD, 10),
    "`status`": (STATUS, 10),
    "`next --no-baseline`": (NEXT, 2),
    "`check`": (CHECK, 2),
}
JOURNAL = {"`next --as`": (NEXT_AS, 2), "`check`": (CHECK, 2), "`comment`": (COMMENT, 2)}

_PUSHED = f"refs/heads/{_BRANCH} {{head}} refs/heads/{_BRANCH} {'0' * 40}\n"

# With the jobs that have a peer in Backlog.md, these cover every command.
OTHERS = {
    "todo-lint": LINT,
    "todo-lint, in a commit": LINT_IN_COMMIT,
    "todo-lint, failing": LINT_FAILING,
    "todo-lint --fix": _passes(at.drained, "todo-lint --fix", _REWORDED),
    "todo-lint tree": _passes(at.drained, "todo-lint tree", (at.repeat_task, "I2")),
    "todo-lint changelog": _passes(at.drained, "todo-lint changelog", _REWORDED),
    "todo-lint phases": _passes(at.drained, "todo-lint phases", (at.tick_early, "PH2")),
    "todo-lint push": _passes(
        at.published, "todo-lint push origin ../origin.git", (at.commit_rewording, "C1"), stdin=_PUSHED
    ),
    "todo-lint message": _passes(at.started, "todo-lint message .git/MESSAGE", (at.spoil_message, "M2")),
    "todo-lint tests": _reads(at.fresh, "todo-lint tests", "checked"),
    "todo-lint verify": _passes(at.unproved, "todo-lint verify", (at.undo_work, "V1")),
    "todo-lint explain": _reads(at.fresh, "todo-lint explain I7", "Depends"),
    "todo-lint export": _reads(at.fresh, "todo-lint export", FIRST),
    "todo-lint schema": _reads(at.fresh, "todo-lint schema tasks", "properties"),
    "todo-lint claude, on TODO.md": _passes(
        at.started, "todo-lint claude", (at.repeat_task, "I2"), stdin=_edited("TODO.md")
    ),
    "todo-lint claude, at SessionStart": _reads(
        at.started, "todo-lint claude", FIRST, stdin=_event("SessionStart")
    ),
    "todo-lint completion": _reads(at.fresh, "todo-lint completion bash", "statusline"),
    "todo-flow init": _writes(
        at.fresh, "todo-flow init", Call("git config --get-regexp ^merge", "merge-file")
    ),
    "todo-flow doctor": _reads(at.fresh, "todo-flow doctor", "todo-flow init", status=None),
    "todo-flow add --file": _writes(
        at.inputs, "todo-flow add --file tasks.json", _file("TODO.md", " again$")
    ),
    "todo-flow edit": _writes(at.fresh, f"todo-flow edit {SECOND} --title 'Print a receipt'", _ADDED),
    "todo-flow next": _writes(at.fresh, "todo-flow next", _file("TODO.md", "baseline")),
    "todo-flow next --worktree": _writes(
        at.fresh, "todo-flow next --worktree", Call("git worktree list", FIRST)
    ),
    "todo-flow claim": _writes(at.fresh, f"todo-flow claim {FIRST} --no-baseline", _ACTIVE),
    "todo-flow resume": _writes(
        at.away, f"todo-flow resume {FIRST} --no-baseline", Call("git branch --show-current", FIRST)
    ),
    "todo-flow verify": _reads(at.started, "todo-flow verify", "Red to green"),
    "todo-flow done": _writes(at.started, "todo-flow done", _file("CHANGELOG.md", FIRST)),
    "todo-flow run, one task": _writes(
        at.fresh, "todo-flow run --max-tasks 1 --agent 'mkdir -p src && echo work > src/export.py'", _LANDED
    ),
    "todo-flow merge": _writes(at.drained, "todo-flow merge", _LANDED),
    "todo-flow refresh": _writes(
        at.behind, "todo-flow refresh --all", Call(f"git merge-base --is-ancestor main {_BRANCH}")
    ),
    "todo-flow block": _writes(
        at.started, f"todo-flow block {FIRST} -m 'no sample'", _file("TODO.md", "no sample")
    ),
    "todo-flow ready": _writes(
        at.fresh, f"todo-flow ready {BLOCKED}", _file("TODO.md", rf"\[ \] \*\*{BLOCKED}")
    ),
    "todo-flow drop": _writes(at.fresh, f"todo-flow drop {SECOND} -m unwanted", _subject(f"drop {SECOND}")),
    "todo-flow revert": _writes(
        at.reverted, f"todo-flow revert {FIRST}", _file("TODO.md", "redo after revert")
    ),
    "todo-flow unclaim": _writes(at.away, f"todo-flow unclaim {FIRST}", _subject(f"release {FIRST}")),
    "todo-flow search": _reads(at.fresh, "todo-flow search invoices", r"-\d+ .*invoices"),
    "todo-flow report": _writes(
        at.fresh, "todo-flow report", Call(f"git grep --untracked -q {FIRST} -- docs/status.html")
    ),
    "todo-flow release": _writes(at.fresh, "todo-flow release --version 99.0.0 --yes", _subject(r"99\.0\.0")),
    "todo-flow merge-file": _writes(
        at.inputs, "todo-flow merge-file base ours theirs CHANGELOG.md", _file("ours", "From theirs")
    ),
    "todo-flow join": _writes(at.team, "todo-flow join", _journal("worker-4")),
    "todo-flow team": _reads(at.working, "todo-flow team", f"{WORKER}.*{FIRST}"),
    "todo-flow leave": _writes(
        at.working, f"todo-flow leave --as {WORKER}", _journal(rf'\A(?!.*"{WORKER}": )')
    ),
    "todo-flow next --as": NEXT_AS,
    "todo-flow attach": _writes(
        at.team,
        f"todo-flow attach {SECOND} check.sh --as {PM}",
        Call("git ls-tree -r refs/todo/journal", "check.sh"),
    ),
    "todo-flow attachments": _reads(at.team, f"todo-flow attachments {SECOND}", "README.md"),
    "todo-flow need": _writes(
        at.working, f"todo-flow need {FIRST} 'Print a receipt' --run 'pytest tests' --as {WORKER}", _ADDED
    ),
    "todo-flow review": _writes(
        at.working, f"todo-flow review {FIRST} -m ready --as {WORKER}", _journal('"review"')
    ),
    "todo-flow next --review": _writes(
        at.handed_over, f"todo-flow next --review --as {REVIEWER}", _journal('"reviewing"')
    ),
    "todo-flow approve": _writes(at.reviewing, f"todo-flow approve {FIRST} -m good --as {REVIEWER}", _LANDED),
    "todo-flow reject": _writes(
        at.reviewing, f"todo-flow reject {FIRST} -m again --as {REVIEWER}", _journal('"rejected"')
    ),
    "todo-flow wait": _reads(at.working, f"todo-flow wait --timeout 5s --as {WORKER}", "next: "),
    "todo-flow triage": _reads(at.team, "todo-flow triage", BLOCKED),
    "todo-flow assign": _writes(
        at.team, f"todo-flow assign {SECOND} {WORKER} --as {PM}", _journal('"assignee"')
    ),
    "todo-flow rank": _writes(
        at.team, f"todo-flow rank {SECOND} --top --as {PM}", _journal(rf'"rank": \["{SECOND}"')
    ),
    "todo-flow lanes": _reads(at.fresh, "todo-flow lanes", "billing"),
    "todo-flow sync": _writes(at.ahead, "todo-flow sync --remote origin", _subject("news", "origin/main")),
    "todo-flow completion": _reads(at.fresh, "todo-flow completion bash", "unclaim"),
}


def _api(stage: Stage, function: str, *arguments: str, proof: Call | None = None, **options) -> Job:
    words = [
        "python",
        "-P",
        str(Path(__file__).with_name("in_process.py")),
        function,
        json.dumps([arguments, options]),
    ]
    return Job(stage, (Call(shlex.join(words), r"FEAT-\d+"),), proof, is_self_timed=True)


API = {
    "flow.status": _api(at.fresh, "status"),
    "flow.show": _api(at.fresh, "show", FIRST),
    "flow.search": _api(at.fresh, "search", "invoices"),
    "flow.add": _api(at.fresh, "add", "Print a receipt", proof=_ADDED, run=["pytest tests"]),
    "flow.next_task": _api(at.fresh, "next_task", proof=_ACTIVE, no_baseline=True),
    "flow.done": _api(at.started, "done", proof=_LANDED, merge=True),
}


def through(runner: str, entry: str) -> dict[str, Job]:
    """A commit and a CI run with `entry` as the runner's one hook."""
    stage, control = at.hooked(runner, entry), _REWORDED if entry == "todo-lint" else None
    commit = Call("git commit -m 'feat: export'", "Passed")
    return {
        f"`git commit` with {runner}": Job(stage, (commit,), _subject("feat: export", "HEAD"), control),
        f"`{runner} run --all-files`": Job(
            stage, (Call(f"{runner} run --all-files", "Passed"),), None, control
        ),
    }
