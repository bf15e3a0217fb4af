"""`doctor`: what is not set up, each with the command that mends it. It changes nothing."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator
from importlib.metadata import version

from todo_lint.check.run import run_checks
from todo_lint.flow.board import Board
from todo_lint.flow.replies import Reply
from todo_lint.flow.session import Session
from todo_lint.repo.change import JOURNAL, Change
from todo_lint.repo.errors import UsageError
from todo_lint.repo.git import HEADS, GitReader, is_shallow
from todo_lint.repo.snapshot import README, Folder
from todo_lint.rules.rule import ERROR
from todo_lint.setup import driver
from todo_lint.setup.attributes import ATTRIBUTES
from todo_lint.setup.backlog import is_free_form
from todo_lint.setup.ci import job_faults
from todo_lint.setup.detect import detect_tests
from todo_lint.setup.draft import Draft
from todo_lint.setup.framework import CONFIG, Config, stages_of_prek
from todo_lint.setup.installed import origin, pip_source
from todo_lint.setup.regression import partial_regressions
from todo_lint.setup.stages import STAGES, Stages
from todo_lint.store.clone import Clone
from todo_lint.store.git import GitFailed, run_as_user
from todo_lint.store.view import View, tracking_ref
from todo_lint.team.triage import claim_troubles

Trouble = tuple[str, str, str, str]  # kind, subject, detail, command

_OLDEST_GIT = [2, 38]
_PATIENCE = 15  # seconds, for a server or a signature
_ENGLISH = {"LC_ALL": "C"}


def doctor(session: Session) -> Reply:
    clone = session.clone
    files = Folder(clone.here, clone.settings)
    found = [*_files(clone, files), *(("ci", *fault) for fault in job_faults(files))]
    if clone.has_git:
        git = GitReader(clone.here)
        found += [*_git(git), *_programs(), *_hooks(clone, files), *_driver(clone, git)]
        found += [*_signing(clone, git), *_room(clone), *_work(clone, files)]
    else:
        found.append(("git", clone.here, "is not a git repository", "git init && todo-flow init --hooks"))
    lines = [f"{kind}: {subject} {detail} → {command}" for kind, subject, detail, command in found]
    return {
        "items": [dict(zip(("kind", "id", "detail", "command"), one, strict=True)) for one in found],
        "message": "\n".join(lines) or "Everything is set up.",
        "command": found[0][3] if found else "todo-flow next",
    }


def _files(clone: Clone, files: Folder) -> Iterator[Trouble]:
    settings = files.settings
    for path in settings.files:
        if damage := files.damage(path):
            yield "file", path, f"cannot be used: {damage.message}", "todo-lint"
        elif obstacle := Draft(clone).obstacle(path):
            yield "file", obstacle, f"leads to no folder, and {path} goes in it", f"mend or remove {obstacle}"
        elif path != settings.plan and not files.exists(path):
            yield "file", path, "is missing", "todo-flow init"
        elif path != settings.plan and clone.has_git and _is_ignored(clone, path):
            yield (
                "file",
                path,
                "is ignored by git, so it cannot be committed",
                f"git add --force {shlex.quote(path)}",
            )
    if is_free_form(files):
        yield "file", settings.tree, "is not a task tree", "todo-flow init --migrate"
    if not files.test_command:
        by_hand = f"printf '\\nTests: `COMMAND`\\n' >> {README}"
        command = "todo-flow init" if detect_tests(files.top) else by_hand
        yield "tests", README, "names no test command, so no regression runs", command
    yield from (("tests", *fault) for fault in partial_regressions(files))


def _is_ignored(clone: Clone, path: str) -> bool:
    return bool(GitReader(clone.here).ask("check-ignore", "--", path))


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
    if stages.lacks_generated:
        yield "hook", "husky", "is not installed in this checkout, so git runs no hook", "npx husky"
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


def _remote(clone: Clone, base: str) -> Iterator[Trouble]:
    """A dry run hears what the server has and can do, and sends it nothing."""
    remote, ref = clone.remote, HEADS + base
    if not remote:
        return
    if remote not in (clone.git.ask("remote") or "").split():
        yield "remote", remote, "is not a remote of this clone", f"git remote add {remote} URL"
        return
    source = next(filter(clone.git.commit_id, (ref, tracking_ref(remote, ref))), None)
    if not source:
        return
    options = (
        "--dry-run",
        "--atomic",
        "--porcelain",
        "--no-verify",
        "--no-follow-tags",
        "--recurse-submodules=no",
    )
    try:
        said = run_as_user(
            clone.here, "push", *options, "--", remote, f"{source}:{ref}", env=_ENGLISH, limit=_PATIENCE
        )
    except GitFailed as failure:
        if "--atomic" in failure.errors:
            remedy = "use a server that does, or remove the `remote` setting and work in one clone"
            yield "remote", remote, "does not take atomic pushes, which decide races between clones", remedy
        elif "\n!" not in failure.output:  # a base that is only behind is rejected too
            reason = failure.errors.partition("\n")[0]
            yield (
                "remote",
                remote,
                f"takes no push ({reason})",
                shlex.join(["git", "push", "--dry-run", remote, base]),
            )
        return
    is_new, is_ahead = "\n*\t" in said, "\n \t" in said
    if is_new or (is_ahead and not clone.settings.protected_base):
        detail = f"lacks commits of {base}, and todo-flow does not push yours"
        yield "remote", remote, detail, shlex.join(["git", "push", remote, base])


def _room(clone: Clone) -> Iterator[Trouble]:
    """What stands where the helper's branches and worktrees go."""
    for name in ("todo", "backlog") if clone.settings.protected_base else ("todo",):
        if clone.git.commit_id(HEADS + name):
            detail = f"is a branch, so git cannot create {name}/…"
            yield "git", name, detail, f"git branch --move {name} {name}-old"
    folder = os.path.dirname(clone.worktree_for(""))
    if os.path.lexists(folder) and not os.path.isdir(folder):
        yield "worktree", folder, "is no folder, and the worktrees go in it", f"move {folder} away"


def _signing(clone: Clone, git: GitReader) -> Iterator[Trouble]:
    """The trial commit goes to a folder of its own, and not into the clone."""
    if git.ask("config", "--bool", "commit.gpgsign") != "true" or not git.ask(
        "rev-parse", "--verify", "HEAD"
    ):
        return
    with tempfile.TemporaryDirectory() as folder:
        own = os.path.join(clone.common, "objects")
        env = {"GIT_OBJECT_DIRECTORY": folder, "GIT_ALTERNATE_OBJECT_DIRECTORIES": own}
        try:
            run_as_user(
                clone.here, "commit-tree", "-S", "-m", "trial", "HEAD^{tree}", env=env, limit=_PATIENCE
            )
        except GitFailed:
            yield (
                "identity",
                "git",
                "must sign commits, and cannot",
                "mend user.signingKey, or unset commit.gpgSign",
            )


def _findings(change: Change) -> Iterator[Trouble]:
    """The helper refuses to write a backlog that has errors."""
    try:
        errors = [one for one in run_checks(change) if one.severity == ERROR]
    except UsageError as error:
        yield "file", "the settings", f"cannot be used: {error.message}", error.hint
        return
    for path, finding in {one.path: one for one in reversed(errors)}.items():
        yield "file", path, f"does not pass todo-lint: {finding.rule} {finding.message}", "todo-lint --fix"


def _work(clone: Clone, files: Folder) -> Iterator[Trouble]:
    try:
        view = View(clone)
        yield from _remote(clone, view.base)
        if not view.tip(view.base) and GitReader(clone.here).ask("rev-parse", "--verify", "HEAD"):
            remedy = f"fetch or create {view.base}, or correct `base` in the settings"
            yield "history", view.base, "is the base, and this clone has no such branch", remedy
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
            yield from _findings(Change(files, git=clone.git, base=view.base, base_tip=view.tip(view.base)))
            yield from claim_troubles(Board(view))
    except UsageError as error:
        yield "claims", "the backlog", f"cannot be read: {error.message}", error.hint
