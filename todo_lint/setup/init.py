"""`init`: set a repository up, adding to what it has and never replacing it."""

from __future__ import annotations

from todo_lint.flow.replies import Reply
from todo_lint.flow.session import Session
from todo_lint.setup import backlog
from todo_lint.setup.committing import commit_command, note_writes, uncommitted
from todo_lint.setup.draft import Draft
from todo_lint.setup.driver import register_driver
from todo_lint.setup.installing import name_setup
from todo_lint.setup.settings import set_key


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
    name_setup(draft)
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
    written = note_writes(draft)
    draft.apply()

    files = uncommitted(draft, written)
    if backlog.is_free_form(draft.files):
        draft.notes.append(
            f"{draft.settings.tree} is not a task tree and was left alone; --migrate converts it."
        )
        flags = {"--hooks": hooks, "--claude": claude, f"--ci {ci}": ci, "--pull-requests": pull_requests}
        command = " ".join(["todo-flow init --migrate", *filter(flags.get, flags)])
    elif files:
        command = commit_command(draft, files)
    else:
        command = "todo-flow next" if draft.files.tree.roots else 'todo-flow add "TITLE" --run "COMMAND"'
    message = "\n".join(dict.fromkeys(draft.steps)) or "Already set up: nothing was changed."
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
