"""Holds, leases and news: what a team adds to the board. Working alone is the empty team."""
