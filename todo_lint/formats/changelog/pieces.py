"""The pieces that a section is made of."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.formats.changelog.model import Section
    from todo_lint.formats.markdown import Block


class Piece:
    """Whole lines of a section. `kind` is heading, entry, text, code, comment, rule or link.

    `text` is its first paragraph on one line, without bullet or hashes. `line` and `end` are its first and
    last line in the file. `heading` is the text of the heading that it stands under, or "".
    """

    def __init__(self, kind: str, block: Block, section: Section, heading: str) -> None:
        self.kind, self.section, self.heading = kind, section, heading
        self.text, self.line, self.end = block.text, block.line, block.end
        self.level, self.indent, self.bullet = block.level, block.indent, block.bullet

    @property
    def lines(self) -> list[str]:
        """As typed, without line ends."""
        first = self.section.line
        return self.section.lines[self.line - first : self.end - first + 1]
