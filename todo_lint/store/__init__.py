"""Every write to git and to the backlog files: one transaction, and its back ends."""
