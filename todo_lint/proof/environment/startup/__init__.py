"""The folder that goes on PYTHONPATH for a command in a worktree."""
