"""`init`: set a repository up, adding to what it has and never replacing it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from todo_lint.formats import readme
from todo_lint.formats.markdown import code
from todo_lint.formats.plan.edit import empty
from todo_lint.formats.text import BOM
from todo_lint.formats.tree.edit import EMPTY
from todo_lint.repo.git import GitReader, on_disk
from todo_lint.repo.settings import SETTINGS_FILE
from todo_lint.repo.snapshot import README
from todo_lint.setup.agents import install_agents
from todo_lint.setup.changelogs import create_archive, name_packages
from todo_lint.setup.ci import add_job
from todo_lint.setup.claude import install_claude
from todo_lint.setup.draft import Action, Draft, LeftAlone, Note, Step, Topic, obstacle
from todo_lint.setup.driver import register_driver
from todo_lint.setup.edits import given_settings, set_key, with_paragraph
from todo_lint.setup.hooks import install_hooks
from todo_lint.setup.migrate import is_free_form, migrate
from todo_lint.setup.project import builds_extension, detect_tests, worktree_commands
from todo_lint.store import backends, changes
from todo_lint.store.clone import Clone
from todo_lint.store.numbering import Numbering


class Options(NamedTuple):
    """The flags of `init`."""

    migrate: bool = False
    hooks: bool = False
    claude: bool = False
    agents: bool = False
    ci: str | None = None
    pull_requests: bool = False


class Outcome(NamedTuple):
    """What `init` did, and how it left the repository."""

    steps: list[Step]
    notes: list[Note]
    uncommitted: list[str]  # what this run or an earlier one wrote, and no commit has yet
    is_first_commit: bool
    is_free_form: bool  # the to-do file is not a task tree yet
    has_tasks: bool


def set_up(clone: Clone, options: Options) -> Outcome:
    """Create what is missing. A file that cannot be read stops it before anything is written."""
    draft = Draft(clone.here, clone.settings)
    if clone.has_git:
        _choose_landing(draft)
        name_packages(draft)
    _create_backlog(draft, clone.name)
    _name_tests(draft, clone.name)
    if clone.has_git:
        _name_setup(draft)
    if options.migrate and is_free_form(draft.files):
        migrate(draft, Numbering(backends.read(clone)))
    if clone.has_git:
        register_driver(draft)
        if options.hooks:
            install_hooks(draft)
    else:
        draft.notes.append(Note(Topic.NO_GIT_FOR_HOOKS if options.hooks else Topic.NO_GIT))
    if options.claude:
        install_claude(draft, os.path.dirname(clone.worktree_for("")) if clone.has_git else None)
    if options.agents:
        install_agents(draft)
    if options.ci:
        add_job(draft, options.ci)
    if options.pull_requests:
        _protect_base(draft, clone)
    written = _remember_writes(draft, clone) if clone.has_git else []
    draft.apply()

    uncommitted = _uncommitted(draft, written) if clone.has_git else []
    is_first_commit = bool(uncommitted) and not GitReader(draft.top).ask("rev-parse", "--verify", "HEAD")
    files = draft.files
    if is_free_form(files):
        draft.notes.append(Note(Topic.FREE_FORM, draft.settings.tree))
    elif is_first_commit:
        draft.notes.append(Note(Topic.FIRST_COMMIT))
    return Outcome(
        draft.steps, draft.notes, uncommitted, is_first_commit, is_free_form(files), bool(files.tree.roots)
    )


def _choose_landing(draft: Draft) -> None:
    """Give a new project a quiet history. It is written first, as after a kill the tree would seem old."""
    if not draft.files.exists(draft.settings.tree) and "landing" not in given_settings(draft.files):
        set_key(draft, "landing", "squash")


def _create_backlog(draft: Draft, project: str) -> None:
    """Create the backlog files."""
    tree, plan = draft.settings.tree, draft.settings.plan
    for key, path in draft.settings.paths.items():
        _require_no_twin(draft, key, path)
    if not (draft.read(tree) or "").removeprefix(BOM).strip():
        draft.put(tree, EMPTY, Step(Action.CREATED, tree))
    create_archive(draft)
    if blocked := obstacle(draft.top, plan):
        draft.notes.append(Note(Topic.NO_PLAN, blocked))
    else:
        draft.create(plan, empty(project))


def _require_no_twin(draft: Draft, key: str, path: str) -> None:
    """Refuse to create a file whose name another has in other case: macOS and Windows cannot hold both."""
    names = os.listdir(draft.top)
    for name in names:
        if name.lower() == path.lower() and path not in names:
            remedy = f'run `git mv {name} {path}`, or set {key} = "{name}" under [files] in the settings'
            raise LeftAlone(name, f"the file is expected under the name {path}", remedy)


def _name_tests(draft: Draft, project: str) -> None:
    """Write the test command into the README, or into the settings where the README will not do."""
    if draft.files.test_command:
        return
    command = detect_tests(Path(draft.top))
    if not command:
        draft.notes.append(Note(Topic.NO_TESTS, README))
        return
    old, line = draft.files.text(README), f"Tests: {code(command)}"
    # A new README.md would hide a README.rst, and a line below an open fence would not be read.
    has_other = old is None and any(name.lower().startswith("readme") for name in os.listdir(draft.top))
    text = with_paragraph(old or f"# {project}\n", [line])
    if has_other or readme.test_command(text) != command:
        set_key(draft, "tests", command)
    else:
        draft.put(README, text, Step(Action.NAMED_TESTS, README, line))


def _name_setup(draft: Draft) -> None:
    """Write the `setup` setting, if a worktree cannot borrow all that the checkout has installed."""
    if draft.settings.setup:
        return
    if commands := worktree_commands(Path(draft.top)):
        set_key(draft, "setup", " && ".join(commands))
    elif builds_extension(Path(draft.top)):
        draft.notes.append(Note(Topic.NO_BUILD_COMMAND))


def _protect_base(draft: Draft, clone: Clone) -> None:
    """Write the settings for a base that takes only pull requests."""
    remotes = (GitReader(draft.top).ask("remote") or "").split() if clone.has_git else []
    usual = "origin" if "origin" in remotes or not remotes else remotes[0]
    remote = clone.remote or usual
    set_key(draft, "remote", remote)
    set_key(draft, "protected-base", True)
    if remote not in remotes:
        draft.notes.append(Note(Topic.NO_REMOTE, remote))
    draft.notes.append(Note(Topic.PUSH_FIRST, remote))


def _remember_writes(draft: Draft, clone: Clone) -> list[str]:
    """Note and return the files that this run will write, with those of earlier runs that await a commit."""
    earlier = clone.notes.set_up.get() or {}
    # The edit to a symbolic link is in the file behind it.
    targets = [os.path.realpath(on_disk(draft.top, path)) for path in draft.written]
    written = {path for path in map(draft.relative, draft.written + targets) if not os.path.isabs(path)}
    with GitReader(draft.top) as git:
        versions = {path: git.object_id(f"HEAD:{path}") for path in (*earlier, *written)}
    waiting = {
        path: version for path, version in versions.items() if path in written or version == earlier[path]
    }
    clone.notes.set_up.put(waiting)
    return list(waiting)


def _uncommitted(draft: Draft, written: list[str]) -> list[str]:
    """Those of the written files and of our own that differ from HEAD and are not ignored."""
    changed = changes.status_of(draft.top, untracked=True)
    return sorted(changed.keys() & {*written, *draft.settings.files, SETTINGS_FILE})
