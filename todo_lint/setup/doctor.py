"""`doctor`: what is not set up, each with the command that mends it. It changes nothing."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from collections.abc import Iterator
from importlib.metadata import version

from todo_lint.flow.board import Board
from todo_lint.flow.replies import Reply
from todo_lint.flow.session import Session
from todo_lint.repo.change import JOURNAL
from todo_lint.repo.errors import UsageError
from todo_lint.repo.gaps import is_shallow
from todo_lint.repo.git import GitReader
from todo_lint.repo.snapshot import README, Folder
from todo_lint.setup import driver
from todo_lint.setup.attributes import ATTRIBUTES
from todo_lint.setup.backlog import is_free_form
from todo_lint.setup.detect import detect_tests
from todo_lint.setup.framework import CONFIG, Config, stages_of_prek
from todo_lint.setup.installed import origin, pip_source
from todo_lint.setup.stages import STAGES, Stages
from todo_lint.store.clone import Clone
from todo_lint.store.view import View
from todo_lint.team.triage import claim_troubles

Trouble = tuple[str, str, str, str]  # kind, subject, detail, command

_OLDEST_GIT = [2, 38]


def doctor(session: Session) -> Reply:
    clone = session.clone
    files = Folder(clone.here, clone.settings)
    found = list(_files(files))
    if clone.has_git:
        git = GitReader(clone.here)
        found += [*_git(git), *_programs(), *_hooks(clone, files), *_driver(clone, git), *_work(clone, files)]
    else:
        found.append(("git", clone.here, "is not a git repository", "git init && todo-flow init --hooks"))
    lines = [f"{kind}: {subject} {detail} → {command}" for kind, subject, detail, command in found]
    return {
        "items": [dict(zip(("kind", "id", "detail", "command"), one, strict=True)) for one in found],
        "message": "\n".join(lines) or "Everything is set up.",
        "command": found[0][3] if found else "todo-flow next",
    }


def _files(files: Folder) -> Iterator[Trouble]:
    settings = files.settings
    for path in settings.files:
        if damage := files.damage(path):
            yield "file", path, f"cannot be used: {damage.message}", "todo-lint"
        elif path != settings.plan and not files.exists(path):
            yield "file", path, "is missing", "todo-flow init"
    if is_free_form(files):
        yield "file", settings.tree, "is not a task tree", "todo-flow init --migrate"
    if not files.test_command:
        by_hand = f"printf '\\nTests: `COMMAND`\\n' >> {README}"
        command = "todo-flow init" if detect_tests(files.top) else by_hand
        yield "tests", README, "names no test command, so no regression runs", command


def _git(git: GitReader) -> Iterator[Trouble]:
    numbers = re.findall(r"\d+", git.ask("version") or "")[:2]
    if [int(number) for number in numbers] < _OLDEST_GIT:
        yield "version", "git", f"is {'.'.join(numbers)}, older than 2.38", "install git 2.38 or later"
    if not (git.ask("var", "GIT_AUTHOR_IDENT") and git.ask("var", "GIT_COMMITTER_IDENT")):
        command = 'git config user.name "NAME" && git config user.email "ADDRESS"'
        yield "identity", "git", "does not know who you are, so it cannot commit", command
    if is_shallow(git):
        yield "history", "this clone", "is shallow, so changes cannot be judged", "git fetch --unshallow"
    if not git.ask("rev-parse", "--verify", "HEAD"):
        yield "history", "this branch", "has no commit yet", "git add . && git commit"


def _programs() -> Iterator[Trouble]:
    """Hooks and the merge driver run whatever is on PATH, which may not be this copy."""
    command = f'export PATH={shlex.quote(sysconfig.get_path("scripts"))}:"$PATH"'
    program, own = shutil.which("todo-lint"), version("todo-lint")
    if not program or not shutil.which("todo-flow"):
        name = "todo-flow" if program else "todo-lint"
        yield "path", name, "is not on PATH, where git looks for it", command
    elif (theirs := _version_of(program)) != own:
        detail = f"is {theirs}" if theirs else "does not run"
        yield "version", program, f"{detail}, and this todo-flow is {own}", command


def _version_of(program: str) -> str | None:
    try:
        done = subprocess.run([program, "--version"], input="", capture_output=True, errors="replace")
    except OSError:
        return None
    return next(reversed(done.stdout.split()), None)


def _hooks(clone: Clone, files: Folder) -> Iterator[Trouble]:
    stages, listed = Stages(clone), stages_of_prek(files)
    if text := files.text(CONFIG):
        try:
            config = Config(text)
        except UsageError as error:
            yield "hook", CONFIG, f"cannot be used ({error.message})", "pre-commit validate-config"
        else:
            listed |= config.stages
            yield from _pins(config)
    for stage in STAGES:
        if not stages.is_served(stage, listed):
            yield "hook", stage, "does not run todo-lint", "todo-flow init --hooks"
        elif not stages.is_live(stage):
            yield "hook", stage, "is not executable", f"chmod +x {shlex.quote(stages.path(stage))}"


def _pins(config: Config) -> Iterator[Trouble]:
    """A tag is compared with our version, and a commit with the one installed, where that is known."""
    own, source = version("todo-lint"), origin()
    pins = {str(repo["repo"]): str(repo["rev"]) for repo in config.listed.values() if "rev" in repo}
    for url, rev in pins.items():
        if re.fullmatch(r"v?\d+(\.\d+)+", rev) and rev.removeprefix("v") != own:
            installed = own
        elif source and re.fullmatch(r"[0-9a-f]{7,}", rev) and not source[1].startswith(rev):
            installed = source[1]
        else:
            continue
        command = f"pip install --force-reinstall {shlex.quote(pip_source(url, rev))}"
        yield "version", CONFIG, f"pins todo-lint at {rev}, and {installed} runs here", command


def _driver(clone: Clone, git: GitReader) -> Iterator[Trouble]:
    named = driver.drivers(clone)
    if lacking := ", ".join(path for path, name in named.items() if name in driver.REPLACEABLE):
        yield "merge driver", ATTRIBUTES, f"does not name it for {lacking}", "todo-flow init"
    if not git.ask("config", "--get", driver.KEY):
        yield "merge driver", driver.KEY, "is not set in this clone", "todo-flow init"


def _work(clone: Clone, files: Folder) -> Iterator[Trouble]:
    if clone.remote and clone.remote not in (clone.git.ask("remote") or "").split():
        yield "remote", clone.remote, "is not a remote of this clone", f"git remote add {clone.remote} URL"
    try:
        view = View(clone)
        for branch, path in view.deleted_checkouts.items():
            if os.path.isdir(moved := clone.worktree_for(os.path.basename(path))):
                yield "worktree", path, f"has moved to {moved}", f"git worktree repair {shlex.quote(moved)}"
            else:
                yield "worktree", path, f"was deleted by hand, and still holds {branch}", "git worktree prune"
        try:
            _ = view.journal
        except UsageError as error:
            yield "journal", JOURNAL, f"cannot be read: {error.message}", error.hint
            return
        is_sound = files.tree.is_task_tree and not any(map(files.damage, files.settings.files))
        if is_sound and view.tip(view.base):
            yield from claim_troubles(Board(view))
    except UsageError as error:
        yield "claims", "the backlog", f"cannot be read: {error.message}", error.hint
