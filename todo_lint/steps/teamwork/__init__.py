"""The commands of a team: handles, comments, reviews and the pm's tools."""
