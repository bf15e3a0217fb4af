"""The pieces that a section is made of."""

from __future__ import annotations

from functools import cached_property

from todo_lint.formats.inline import unescape, without_emphasis

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.formats.changelog.model import Section
    from todo_lint.formats.markdown import Block

_FORMATTING = str.maketrans("", "", "-+<>\\`")


class Piece:
    """Whole lines of a section. `kind` is heading, entry, text, code, comment, rule or link.

    `text` is its first paragraph on one line, without bullet or hashes. `line` and `end` are its first and
    last line in the file. `heading` is the text of the heading that it stands under, or "".
    """

    def __init__(self, kind: str, block: Block, section: Section, heading: str) -> None:
        self.kind, self.section, self.heading = kind, section, heading
        self.text, self.line, self.end = block.text, block.line, block.end
        self.level, self.indent, self.bullet = block.level, block.indent, block.bullet
        self.is_left_open = block.is_left_open

    @property
    def lines(self) -> list[str]:
        """As typed, without line ends."""
        first = self.section.line
        return self.section.lines[self.line - first : self.end - first + 1]

    @property
    def margin(self) -> int:
        """The column at which its text starts, behind the bullet."""
        first = self.section.lines[self.line - self.section.line].expandtabs(4)
        return len(first) - len(first.lstrip()[len(self.bullet) :].lstrip())

    @property
    def body(self) -> str:
        """Its words on one line, without the bullet: the same however it is wrapped."""
        words = " ".join(self.lines).split()
        return " ".join(words[1:] if self.bullet else words)

    @cached_property
    def wording(self) -> str:
        """What finds the piece again in another version of the file, though a formatter has run."""
        words = without_emphasis(unescape(self.body)).translate(_FORMATTING)
        return "".join(words.split())

    @property
    def spelling(self) -> str:
        """Stricter than `wording`, for dropping a copy: `C++` is not `C`, nor `< 2` the same as `> 2`."""
        words = []
        for line in map(str.split, self.lines):
            words += line[1:] if line and line[0] in ("-", "*", "+", self.bullet) else line
        return without_emphasis(unescape(" ".join(words)))
