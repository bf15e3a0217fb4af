"""TODO.md: the task tree."""
