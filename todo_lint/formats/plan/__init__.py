""".claude/TODO.md: the phase plan."""
