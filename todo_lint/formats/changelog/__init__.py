"""CHANGELOG.md: the archive."""
