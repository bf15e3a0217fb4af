"""Setting a repository up, and saying what is missing."""
