"""`doctor`: find what is not set up. It changes nothing."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator
from enum import Enum, auto
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from todo_lint.check.run import run_checks
from todo_lint.repo.change import JOURNAL, Change
from todo_lint.repo.errors import UsageError
from todo_lint.repo.git import HEADS, GitReader, is_shallow, on_disk
from todo_lint.repo.snapshot import README, Folder
from todo_lint.rules.rule import ERROR
from todo_lint.setup import agents, changelogs, ci, claude, driver, project
from todo_lint.setup.draft import obstacle
from todo_lint.setup.edits import ATTRIBUTES
from todo_lint.setup.hooks import Stages
from todo_lint.setup.installed import is_outdated, origin, pip_source
from todo_lint.setup.launcher import LAUNCHER
from todo_lint.setup.migrate import is_free_form
from todo_lint.setup.pre_commit import CONFIG, STAGES, Config
from todo_lint.steps.board import Board
from todo_lint.steps.teamwork.triage import Item, claim_troubles
from todo_lint.store import backends
from todo_lint.store.clone import Clone
from todo_lint.store.git import GitFailed, run_as_user
from todo_lint.store.journal import UnreadableJournal
from todo_lint.store.server import tracking_ref

_OLDEST_GIT = "2.38"
_PATIENCE = 15  # seconds, for a server or a signature
_DRY_PUSH = ("push", "--dry-run", "--atomic", "--porcelain", "--no-verify", "--no-follow-tags")


class Fault(Enum):
    """What `doctor` can find."""

    # The files
    DAMAGED = auto()
    NO_FOLDER = auto()
    MISSING = auto()
    IGNORED = auto()
    FREE_FORM = auto()
    NOT_MOVED_OVER = auto()
    HAS_ERROR = auto()
    BAD_SETTINGS = auto()
    # The tests and CI
    TESTS_NOT_NAMED = auto()
    NO_TESTS = auto()
    SELECTS_BY_CHANGE = auto()
    RUNS_ONE_SHARD = auto()
    JOB_HAS_PLACEHOLDER = auto()
    JOB_LACKS_JOURNAL = auto()
    # Git and the programs
    NO_GIT = auto()
    OLD_GIT = auto()
    NO_IDENTITY = auto()
    CANNOT_SIGN = auto()
    SHALLOW = auto()
    NO_COMMIT = auto()
    NO_BASE = auto()
    NOT_ON_PATH = auto()
    BROKEN_ON_PATH = auto()
    OTHER_ON_PATH = auto()
    OTHER_PINNED = auto()
    # The hooks and the merge driver
    BAD_CONFIG = auto()
    NO_HUSKY = auto()
    NO_LAUNCHER = auto()
    SWITCHED_OFF = auto()
    NOT_SERVED = auto()
    FLAWED_JOB = auto()
    NOT_EXECUTABLE = auto()
    OLD_HOOK = auto()
    DRIVER_NOT_NAMED = auto()
    DRIVER_NOT_SET = auto()
    # Coding agents
    BAD_CLAUDE_SETTINGS = auto()
    MISSED_EVENTS = auto()
    OLD_SKILL = auto()
    # The remote
    NO_REMOTE = auto()
    NOT_ATOMIC = auto()
    TAKES_NO_PUSH = auto()
    UNPUSHED = auto()
    # The helper's branches, worktrees and records
    BRANCH_IN_THE_WAY = auto()
    FILE_IN_THE_WAY = auto()
    WORKTREE_MOVED = auto()
    WORKTREE_DELETED = auto()
    BAD_JOURNAL = auto()
    BAD_CLAIMS = auto()


class Trouble(NamedTuple):
    """One thing that is not set up."""

    fault: Fault
    subject: str  # the file, program, stage, branch or remote
    found: str = ""  # what is there, or what another program said
    wanted: str = ""  # what should be there
    target: str = ""  # what the remedy acts on, if not the subject


def find_troubles(clone: Clone) -> Iterator[Trouble | Item]:
    """Yield each trouble, and then the claims that `triage` would report too."""
    files = Folder(clone.here, clone.settings)
    git = GitReader(clone.here) if clone.has_git else None
    yield from _files(files, git)
    yield from _tests(files)
    yield from _jobs(files)
    yield from _agents(files)
    if git is None:
        yield Trouble(Fault.NO_GIT, clone.here)
        return
    yield from _git(git)
    yield from _programs()
    yield from _hooks(files)
    yield from _driver(files, git)
    yield from _signing(clone, git)
    yield from _room(clone)
    try:
        yield from _work(clone, files, git)
    except UsageError as error:
        yield Trouble(Fault.BAD_CLAIMS, "the backlog", error.message, error.hint)


def _files(files: Folder, git: GitReader | None) -> Iterator[Trouble]:
    for path in files.settings.files:
        if damage := files.damage(path):
            yield Trouble(Fault.DAMAGED, path, damage.message)
        elif blocked := obstacle(files.top, path):
            yield Trouble(Fault.NO_FOLDER, blocked, wanted=path)
        elif path not in (files.settings.tree, files.settings.archive):  # a project may do without the others
            continue
        elif not files.exists(path):
            yield Trouble(Fault.MISSING, path)
        elif git and git.ask("check-ignore", "--", path):
            yield Trouble(Fault.IGNORED, path)
    if is_free_form(files):
        yield Trouble(Fault.FREE_FORM, files.settings.tree)
    if tool := changelogs.tool_that_may_erase_tasks(files):
        yield Trouble(Fault.NOT_MOVED_OVER, files.settings.changelog, tool)


def _tests(files: Folder) -> Iterator[Trouble]:
    """Find a missing test command, and each regression that runs only some of the tests."""
    if not files.test_command:
        is_known = project.detect_tests(Path(files.top))
        yield Trouble(Fault.TESTS_NOT_NAMED if is_known else Fault.NO_TESTS, README)
    owners = {task.regression: task.id for task in files.tree.tasks} | {files.test_command: ""}
    for command, task_id in owners.items():
        if not command:
            continue
        if option := project.selection_by_change(command, files):
            yield Trouble(Fault.SELECTS_BY_CHANGE, f"`{command}`", option, target=task_id)
        elif option := project.selection_of_shard(command, files):
            yield Trouble(Fault.RUNS_ONE_SHARD, f"`{command}`", option, target=task_id)


def _jobs(files: Folder) -> Iterator[Trouble]:
    for path in ci.JOB_FILES.values():
        text = files.text(path) or ""
        if ci.has_placeholder(text):
            yield Trouble(Fault.JOB_HAS_PLACEHOLDER, path)
        if files.settings.protected_base and ci.lacks_journal(text):
            yield Trouble(Fault.JOB_LACKS_JOURNAL, path)


def _agents(files: Folder) -> Iterator[Trouble]:
    """Find what is behind in the set-up of coding agents. A project may well have none."""
    try:
        if events := claude.missed_events(files):
            yield Trouble(Fault.MISSED_EVENTS, claude.SETTINGS, wanted=events)
    except UsageError as error:
        yield Trouble(Fault.BAD_CLAUDE_SETTINGS, claude.SETTINGS, error.message)
    for flag, folder in (("--claude", claude.SKILLS), ("--agents", agents.SKILLS)):
        path = f"{folder}/{agents.SKILL}"
        if (text := files.text(path)) and is_outdated(text, "skills", agents.SKILL):
            yield Trouble(Fault.OLD_SKILL, path, wanted=flag, target=on_disk(files.top, path))


def _git(git: GitReader) -> Iterator[Trouble]:
    numbers = re.findall(r"\d+", git.ask("version") or "")[:2]
    if list(map(int, numbers)) < list(map(int, _OLDEST_GIT.split("."))):
        yield Trouble(Fault.OLD_GIT, "git", ".".join(numbers), _OLDEST_GIT)
    if not (git.ask("var", "GIT_AUTHOR_IDENT") and git.ask("var", "GIT_COMMITTER_IDENT")):
        yield Trouble(Fault.NO_IDENTITY, "git")
    if is_shallow(git):
        yield Trouble(Fault.SHALLOW, "this clone")
    if not _has_commit(git):
        yield Trouble(Fault.NO_COMMIT, "this branch")


def _has_commit(git: GitReader) -> bool:
    return bool(git.ask("rev-parse", "--verify", "HEAD"))


def _programs() -> Iterator[Trouble]:
    """Compare what is on PATH with this copy, since the hooks and the merge driver run that."""
    own, folder = version("todo-lint"), sysconfig.get_path("scripts")
    program = shutil.which("todo-lint")
    if not program or not shutil.which("todo-flow"):
        yield Trouble(Fault.NOT_ON_PATH, "todo-flow" if program else "todo-lint", target=folder)
    elif (theirs := _version_of(program)) != own:
        yield Trouble(Fault.OTHER_ON_PATH if theirs else Fault.BROKEN_ON_PATH, program, theirs, own, folder)


def _version_of(program: str) -> str:
    """The last word of its `--version`; empty if it does not run."""
    try:
        done = subprocess.run([program, "--version"], input="", capture_output=True, errors="replace")
    except OSError:
        return ""
    words = done.stdout.split()
    return words[-1] if words else ""


def _hooks(files: Folder) -> Iterator[Trouble]:
    stages, listed = Stages(files), set[str]()
    if text := files.text(CONFIG):
        try:
            config = Config(text)
        except UsageError as error:
            yield Trouble(Fault.BAD_CONFIG, CONFIG, error.message)
        else:
            listed = config.stages
            yield from _pins(config)
    if stages.lacks_generated:
        yield Trouble(Fault.NO_HUSKY, "husky")
    if stages.lacks_launcher():
        yield Trouble(Fault.NO_LAUNCHER, LAUNCHER)
    if switch := stages.switched_off():
        yield Trouble(Fault.SWITCHED_OFF, switch[0], target=switch[1])
        return
    for stage in STAGES:
        if stages.is_served(stage, listed):
            if path := stages.not_executable(stage):
                yield Trouble(Fault.NOT_EXECUTABLE, stage, target=path)
        elif flaws := stages.lefthook_flaws(stage):
            has, lacks = (", ".join(f"`{option}`" for option in options) for options in flaws)
            yield Trouble(Fault.FLAWED_JOB, stage, has, lacks)
        else:
            yield Trouble(Fault.NOT_SERVED, stage)
        if path := stages.outdated(stage):
            yield Trouble(Fault.OLD_HOOK, stage, stages.kept_hook(stage) or "", target=path)


def _pins(config: Config) -> Iterator[Trouble]:
    """Compare a pinned tag with our version, and a pinned commit with the one installed, if that is known."""
    own, source = version("todo-lint"), origin()
    pins = {str(repo["repo"]): str(repo["rev"]) for repo in config.listed.values() if "rev" in repo}
    for url, rev in pins.items():
        if re.fullmatch(r"v?\d+(\.\d+)+", rev) and rev.removeprefix("v") != own:
            yield Trouble(Fault.OTHER_PINNED, CONFIG, own, rev, pip_source(url, rev))
        elif source and re.fullmatch(r"[0-9a-f]{7,}", rev) and not source.commit.startswith(rev):
            yield Trouble(Fault.OTHER_PINNED, CONFIG, source.commit, rev, pip_source(url, rev))


def _driver(files: Folder, git: GitReader) -> Iterator[Trouble]:
    named = driver.drivers(git, files.settings)
    if lacking := [path for path, name in named.items() if name in driver.REPLACEABLE]:
        yield Trouble(Fault.DRIVER_NOT_NAMED, ATTRIBUTES, wanted=", ".join(lacking))
    if not git.ask("config", "--get", driver.KEY):
        yield Trouble(Fault.DRIVER_NOT_SET, driver.KEY)


def _signing(clone: Clone, git: GitReader) -> Iterator[Trouble]:
    """Sign a trial commit, if commits must be signed. It goes to a folder of its own, not into the clone."""
    if git.ask("config", "--bool", "commit.gpgsign") != "true" or not _has_commit(git):
        return
    with tempfile.TemporaryDirectory() as folder:
        objects = os.path.join(clone.common, "objects")
        env = {"GIT_OBJECT_DIRECTORY": folder, "GIT_ALTERNATE_OBJECT_DIRECTORIES": objects}
        try:
            run_as_user(git.top, "commit-tree", "-S", "-m", "trial", "HEAD^{tree}", env=env, limit=_PATIENCE)
        except GitFailed:
            yield Trouble(Fault.CANNOT_SIGN, "git")


def _room(clone: Clone) -> Iterator[Trouble]:
    """Find what stands where the helper's branches and worktrees go."""
    for name in ("todo", "backlog") if clone.settings.protected_base else ("todo",):
        if clone.git.commit_id(HEADS + name):
            yield Trouble(Fault.BRANCH_IN_THE_WAY, name)
    folder = os.path.dirname(clone.worktree_for(""))
    if os.path.lexists(folder) and not os.path.isdir(folder):
        yield Trouble(Fault.FILE_IN_THE_WAY, folder)


def _work(clone: Clone, files: Folder, git: GitReader) -> Iterator[Trouble | Item]:
    """Look at what the helper works with: the remote, the base, the worktrees, the journal and the claims."""
    base = clone.usual_base
    if clone.remote:
        yield from _remote(clone, clone.remote, base)
    try:
        txn = backends.read(clone)
    except UnreadableJournal as error:
        yield Trouble(Fault.BAD_JOURNAL, JOURNAL, error.message, error.hint)
        return
    base_tip = txn.branches.tip(base)
    if not base_tip and _has_commit(git):
        yield Trouble(Fault.NO_BASE, base)
    for branch, path in txn.checkouts.deleted.items():
        if os.path.isdir(moved := clone.worktree_for(os.path.basename(path))):
            yield Trouble(Fault.WORKTREE_MOVED, path, target=moved)
        else:
            yield Trouble(Fault.WORKTREE_DELETED, path, branch)
    is_sound = files.tree.is_task_tree and not any(map(files.damage, files.settings.files))
    if is_sound and base_tip:
        yield from _errors(Change(files, git=clone.git, base=base, base_tip=base_tip))
        yield from claim_troubles(Board(txn))


def _remote(clone: Clone, remote: str, base: str) -> Iterator[Trouble]:
    """Push the base in a dry run, which hears what the server has and can do, and sends it nothing."""
    if remote not in (clone.git.ask("remote") or "").split():
        yield Trouble(Fault.NO_REMOTE, remote)
        return
    ref = HEADS + base
    source = next(filter(clone.git.commit_id, (ref, tracking_ref(remote, ref))), None)
    if not source:
        return
    command = (*_DRY_PUSH, "--recurse-submodules=no", "--", remote, f"{source}:{ref}")
    try:
        said = run_as_user(clone.here, *command, env={"LC_ALL": "C"}, limit=_PATIENCE)
    except GitFailed as failure:
        if "--atomic" in failure.errors:
            yield Trouble(Fault.NOT_ATOMIC, remote)
        elif "\n!" not in failure.output:  # a base that is only behind is rejected too
            yield Trouble(Fault.TAKES_NO_PUSH, remote, failure.errors.partition("\n")[0], target=base)
        return
    is_new, is_ahead = "\n*\t" in said, "\n \t" in said
    if is_new or (is_ahead and not clone.settings.protected_base):
        yield Trouble(Fault.UNPUSHED, remote, target=base)


def _errors(change: Change) -> Iterator[Trouble]:
    """Find the first error of each backlog file, since the helper refuses to write one that has any."""
    try:
        errors = [finding for finding in run_checks(change) if finding.severity == ERROR]
    except UsageError as error:
        yield Trouble(Fault.BAD_SETTINGS, "the settings", error.message, error.hint)
        return
    for path, finding in {finding.path: finding for finding in reversed(errors)}.items():
        yield Trouble(Fault.HAS_ERROR, path, f"{finding.rule} {finding.message}")
