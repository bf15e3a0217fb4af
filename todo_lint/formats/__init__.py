"""Text to model and back for each file format, and the edits on them. No git, no I/O."""

# Named here so that a commit can be seen to leave it alone without loading its parser.
MATRIX = "docs/RTM.md"
