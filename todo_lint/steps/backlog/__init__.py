"""The commands that change the backlog: `add`, `edit`, `block`, `drop`, `revert` and `release`."""
