"""Making a tree's worktree ready for its tests."""

import os

from todo_lint.flow.session import Session
from todo_lint.repo.git import git_folder
from todo_lint.store.errors import Refusal


def set_up(session: Session, checkout: str, root_id: str) -> list[str]:
    """Furnish a worktree, and run the `setup` command once in it. Returns notes on what it still lacks."""
    if not session.clone.is_own_worktree(checkout):
        return []
    # Work in the main checkout needs none of this, and should not wait for it to load.
    from todo_lint.proof.environment import furnish

    missing = furnish(checkout, session.clone.home)
    command, marker = session.settings.setup, os.path.join(git_folder(checkout), "todo-setup")
    if command and not os.path.exists(marker):
        from todo_lint.flow.site import site_for

        result = site_for(session, session.view(), checkout, root_id).run(command, "setup")
        if not result.succeeded:
            raise Refusal(
                "\n  ".join([f"the setup command `{command}` failed in {checkout}", *result.last_lines(10)]),
                f"see {result.log}; mend it, then run `todo-flow resume {root_id}`",
            )
        open(marker, "w").close()
    return [
        f"The submodule {path} is not checked out: run `git submodule update --init`." for path in missing
    ]
