"""Reading a repository: settings, the base branch, snapshots, and what to compare."""
