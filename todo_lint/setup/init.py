"""`init`: set a repository up, adding to what it has and never replacing it."""

from __future__ import annotations

import os
import shlex

from todo_lint.flow.replies import Reply
from todo_lint.flow.session import Session
from todo_lint.repo.git import GitReader
from todo_lint.setup import backlog
from todo_lint.setup.draft import Draft
from todo_lint.setup.driver import register_driver
from todo_lint.setup.settings import set_key, settings_file
from todo_lint.store import checkouts

_SUBJECT = "chore: set up todo-lint"


def init(
    session: Session,
    *,
    migrate: bool = False,
    hooks: bool = False,
    claude: bool = False,
    ci: str | None = None,
    pull_requests: bool = False,
) -> Reply:
    """Create what is missing. A file that cannot be read stops it before anything is written."""
    draft = Draft(session.clone)
    backlog.create_files(draft)
    backlog.name_tests(draft)
    if migrate and backlog.is_free_form(draft.files):
        from todo_lint.setup.migrate import migrate as convert

        convert(draft)
    _set_up_git(draft, hooks)
    if claude:
        from todo_lint.setup.claude import install_claude

        install_claude(draft)
    if ci:
        from todo_lint.setup.ci import add_job

        add_job(draft, ci)
    if pull_requests:
        _protect_base(draft)
    draft.apply()

    files = _uncommitted(draft)
    if backlog.is_free_form(draft.files):
        draft.notes.append(
            f"{draft.settings.tree} is not a task tree and was left alone; --migrate converts it."
        )
        flags = {"--hooks": hooks, "--claude": claude, f"--ci {ci}": ci, "--pull-requests": pull_requests}
        command = " ".join(["todo-flow init --migrate", *filter(flags.get, flags)])
    elif files:
        command = _commit_command(draft, files)
    else:
        command = "todo-flow next" if draft.files.tree.roots else 'todo-flow add "TITLE" --run "COMMAND"'
    message = "\n".join(draft.steps) or "Already set up: nothing was changed."
    return {"message": message, "notes": draft.notes, "files": files, "command": command}


def _set_up_git(draft: Draft, hooks: bool) -> None:
    if not draft.clone.has_git:
        skipped = "the hooks and the merge driver" if hooks else "the merge driver"
        draft.notes.append(f"This is not a git repository. For {skipped}, run `git init` and repeat this.")
        return
    register_driver(draft)
    if hooks:
        from todo_lint.setup.hooks import install_hooks

        install_hooks(draft)


def _protect_base(draft: Draft) -> None:
    remotes = (draft.clone.git.ask("remote") or "").split() if draft.clone.has_git else []
    usual = "origin" if "origin" in remotes or not remotes else remotes[0]
    remote = draft.clone.remote or usual
    set_key(draft, "remote", remote)
    set_key(draft, "protected-base", True)
    if remote not in remotes:
        draft.notes.append(f"There is no remote {remote} yet. Add it with `git remote add {remote} URL`.")
    draft.notes.append(f"Get this set-up onto the base at {remote} before the first `todo-flow next`.")


def _uncommitted(draft: Draft) -> list[str]:
    """Our files that differ from HEAD, after this run or an earlier one. Ignored ones are not listed."""
    if not draft.clone.has_git:
        return []
    changed = checkouts.changes(draft.top, untracked=True)
    earlier = [path for path in changed if path.startswith("docs/plans/") and "-original" in path]
    earlier += [settings_file(draft)] * (changed.get(settings_file(draft)) == "??")
    full = (os.path.join(draft.top, path) for path in (*draft.paths, *earlier))
    # The edit to a symbolic link is in the file behind it.
    named = (one for path in full for one in (os.path.normpath(path), os.path.realpath(path)))
    paths = (one.removeprefix(draft.top + os.sep).replace(os.sep, "/") for one in named)
    return sorted({path for path in paths if path in changed})


def _commit_command(draft: Draft, files: list[str]) -> str:
    """It names its paths, so that whatever else the user has staged stays out."""
    git = "git" if os.path.realpath(".") == draft.top else f"git -C {shlex.quote(draft.top)}"
    paths = shlex.join(files)
    if not GitReader(draft.top).ask("rev-parse", "--verify", "HEAD"):
        draft.notes.append("This is the first commit: `git add` the project's own files too.")
        return f'{git} add -- {paths} && {git} commit -m "{_SUBJECT}"'
    return f'{git} add -- {paths} && {git} commit -m "{_SUBJECT}" -- {paths}'
