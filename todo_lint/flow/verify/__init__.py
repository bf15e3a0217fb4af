"""Running a task's commands, and judging them against its baseline."""
