"""A tree in git: its claim, its branches and checkout, its merges and its pull request."""
