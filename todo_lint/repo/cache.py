"""The last result of a slow step, kept in the git folder beside all that it was worked out from."""

from __future__ import annotations

import marshal
import os
from collections.abc import Callable

from todo_lint.repo.git import git_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    Result = TypeVar("Result")


def remembered(top: str, name: str, inputs: object, work_out: Callable[[], Result]) -> Result:
    """Return `work_out()`, or its kept result for the same `inputs`, on which alone it must depend.

    Where nothing can be kept, it runs every time.
    """
    path = os.path.join(git_folder(top), f"todo-lint-{name}")
    result: Result
    try:
        with open(path, "rb") as file:
            result, old_inputs = marshal.loads(file.read())
        if old_inputs == inputs:
            return result
    except (OSError, EOFError, ValueError, TypeError):  # none yet, or cut short by a kill
        pass
    result = work_out()
    try:
        with open(path, "wb") as file:
            file.write(marshal.dumps((result, inputs)))  # type: ignore[arg-type]
    except (OSError, ValueError):
        pass
    return result
