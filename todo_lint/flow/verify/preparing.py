"""The `setup` command, which makes a new worktree ready for its tests."""

from __future__ import annotations

import os

from todo_lint.repo.git import git_folder
from todo_lint.store.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.session import Session


def set_up(session: Session, checkout: str, root_id: str) -> None:
    """Run the `setup` command, once in each worktree."""
    command, marker = session.settings.setup, os.path.join(git_folder(checkout), "todo-setup")
    if not command or not session.clone.is_own_worktree(checkout) or os.path.exists(marker):
        return
    from todo_lint.flow.verify.shell import run

    result = run(session, command, checkout, f"{root_id}-setup")
    if result.status != 0:
        raise Refusal(
            "\n  ".join([f"the setup command `{command}` failed in {checkout}", *result.last_lines(10)]),
            f"see {result.log}; mend it, then run `todo-flow resume {root_id}`",
        )
    open(marker, "w").close()
