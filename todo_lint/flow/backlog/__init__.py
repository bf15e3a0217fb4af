"""The commands that change the backlog by hand: add, edit, block, drop, revert, release."""
