"""Making a worktree the real environment: what git does not bring, and imports that reach its own code."""

from todo_lint.proof.environment.furnishing import furnish
from todo_lint.proof.environment.paths import variables

__all__ = ["furnish", "variables"]
