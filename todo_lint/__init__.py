"""Git hooks and a claim helper for a backlog that lives in the repository."""
