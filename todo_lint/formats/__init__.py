"""Text to model and back for each file format, and the edits on them. No git, no I/O."""
