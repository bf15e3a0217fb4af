"""From the board to an active task: `next`, `claim` and `resume`."""
