"""Replay a repository's commits as tasks: honest work should land, and false versions of it should not."""
