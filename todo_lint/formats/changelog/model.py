"""Read a changelog: its sections, and their entries.

A long file is cut into sections, and those into entries, only as far as a caller asks.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from todo_lint.formats.changelog.headings import Title, development_suffix, read_title
from todo_lint.formats.ids import ID, ID_TAIL, find_ids
from todo_lint.formats.markdown import (
    Block,
    code_spans,
    code_text,
    headings,
    mask,
    pasted_blocks,
    unescape,
    without_emphasis,
)
from todo_lint.formats.text import BOM, Pattern


def parse_changelog(text: str, *, is_notes: bool = False) -> Changelog:
    """Parse a changelog. It `is_notes` if finished tasks go to another file."""
    return _shared(text, is_notes)


@lru_cache(maxsize=8)
def _shared(text: str, is_notes: bool) -> Changelog:
    """Most snapshots of a change hold the same text, and so share what has been read of it."""
    return Changelog(text, is_notes)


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
        """Its words, kept more strictly than in `wording`, for dropping a copy: `C++` is not `C`, nor `< 2`
        the same as `> 2`.
        """
        words = []
        for line in map(str.split, self.lines):
            words += line[1:] if line and line[0] in ("-", "*", "+", self.bullet) else line
        return without_emphasis(unescape(" ".join(words)))


# Entries

PARTS = ("Ref", "Validated", "From", "Docs", "Dropped", "Includes", "Waived")
SIGNED_OFF = "signed off"
CHECKED_BY = "checked by"

_LEAD = Pattern(rf"(?:\*\*|__|`)+({ID}):?(?:\*\*|__|`)+|({ID})(?=[ :(]|$)", re.IGNORECASE | re.ASCII)
_TYPE = Pattern(r"\s?\(([A-Za-z]+)(?:\([^()]*\))?(!?)\)(!?):")
# In projects of todo-skills, one bullet may go on with the entry of a further task.
_FURTHER_LEAD = Pattern(rf"(?<=[.][ ])\*\*{ID}\*\*[ ]\([a-z]+!?\):")
# Titles are free text, so a name starts a part only where a sentence ends or the right value follows.
_PART = Pattern(
    r"""(?<![^ ])(?:
        (?<=[.!?;][ ]) (?:Ref|Validated|Docs|Waived) :(?=[ `])
        | (?i:validated) :(?=[ ]*`)
        | Ref :(?=[ ]\S+\.(?:[ ]|$))
        | (?:(?<=[.!?;][ ])(?i:from)|(?i:dropped|includes)) :(?=[ *`]+(?i:feat|fix|task)-\d)
    )""",
    re.VERBOSE,
)


class Entry(Piece):
    """A top-level list item with all that is nested in it. Its parts are read when asked for."""

    @cached_property
    def id(self) -> str | None:
        """The task ID that leads it, which makes it an archive entry."""
        lead = _LEAD.match(self.text)
        # A generator leads a line of release notes with the commit's scope, which may be an ID.
        if not lead or (self.section.is_notes and not self._type and "Validated" not in self.part_names):
            return None
        return (lead[1] or lead[2]).upper()

    @cached_property
    def records(self) -> list[Entry]:
        """Itself, and an entry with the same lines for each further task that the bullet archives."""
        records = [self]
        for start in self._further_leads:
            block = Block("item", 0, self.line, self.end, self.text[start:])
            block.indent, block.bullet = self.indent, self.bullet
            records.append(Entry(self.kind, block, self.section, self.heading))
            records[-1].whole = self
        return records

    @cached_property
    def whole(self) -> Entry:
        """The bullet that it is a record of."""
        return self

    @property
    def record(self) -> str:
        """Its text, up to the entry of a further task."""
        return self.text[: self._further_leads[0] - 1] if self._further_leads else self.text

    @property
    def _further_leads(self) -> list[int]:
        if ". **" not in self.text or not _LEAD.match(self.text):
            return []
        return [found.start() for found in _FURTHER_LEAD.finditer(mask(self.text))]

    @property
    def type(self) -> str | None:
        """The commit type in lower case, with its `!`."""
        return self._type[1].lower() + (self._type[2] or self._type[3]) if self._type else None

    @property
    def title(self) -> str:
        return unescape(self._parts[0][1].removeprefix("" if self._type else ":"))

    @property
    def part_names(self) -> list[str]:
        """The parts that it has, in the order written."""
        return [name for name, _ in self._parts[1:]]

    @property
    def ref(self) -> str | None:
        return unescape(self._part("Ref")) or None

    @property
    def validated(self) -> tuple[str, ...]:
        value = "" if self.signed_off else self._part("Validated")
        return tuple(code_text(value[start:stop]) for start, stop in code_spans(value))

    @property
    def signed_off(self) -> str | None:
        """What a person vouched for, where the task was manual."""
        lead, _, what = unescape(self._part("Validated")).partition(", ")
        return what if what and lead.lower() == SIGNED_OFF else None

    @property
    def origin(self) -> str | None:
        return next(iter(find_ids(self._part("From"))), None)

    @property
    def docs(self) -> tuple[str, ...]:
        paths = unescape(self._part("Docs")).removeprefix("updated ")
        return tuple(paths.split(", ")) if paths else ()

    @cached_property
    def dropped(self) -> tuple[str, ...]:
        return tuple(find_ids(self._part("Dropped")))

    @cached_property
    def includes(self) -> tuple[str, ...]:
        return tuple(find_ids(self._includes[0])) if "includes:" in self.text.lower() else ()

    @property
    def child_checks(self) -> tuple[str, ...]:
        """The descendants' commands that the base never had, and that a squash would erase."""
        value = self._includes[2]
        return tuple(code_text(value[start:stop]) for start, stop in code_spans(value))

    @property
    def waived(self) -> str | None:
        """Why the task was closed although its proof fell short."""
        return unescape(self._part("Waived")) or None

    @property
    def ids(self) -> tuple[str, ...]:
        """Every ID that it archives."""
        return (self.id, *self.includes) if self.id else ()

    @property
    def _includes(self) -> tuple[str, str, str]:
        return self._part("Includes").partition(f"({CHECKED_BY} ")

    @cached_property
    def _type(self) -> re.Match[str] | None:
        lead = _LEAD.match(self.text)
        return lead and _TYPE.match(self.text, lead.end())

    @cached_property
    def _parts(self) -> list[tuple[str, str]]:
        """(name, value) for the title, which has no name, and for each part."""
        lead = self._type or _LEAD.match(self.text)
        text = self.record[lead.end() :] if lead else self.text
        # Text pasted from a web page may have no-break spaces throughout. One alone is meant as it is.
        text = text.replace("\xa0", " ") if lead and "\xa0" in lead[0] else text
        parts, name, start = [], "", 0
        for found in find_parts(text):
            parts.append((name, text[start : found.start()]))
            name, start = found[0][:-1].capitalize(), found.end()
        parts.append((name, text[start:]))
        return [(name, value.strip().removesuffix(".")) for name, value in parts]

    def _part(self, wanted: str) -> str:
        return " ".join(value for name, value in self._parts if name == wanted)


def find_parts(text: str) -> list[re.Match[str]]:
    """Where each part's name stands, outside code."""
    return list(_PART.finditer(mask(text)))


# Sections, and the whole file

HEADINGS = ("Added", "Changed", "Deprecated", "Removed", "Fixed", "Security")
LINK_LINE = Pattern(r"""\[((?!\^)[^\[\]]+)\]: *(?:(\S+)(?: +["'(].*)?)?$""")
_FRONT_MATTER = Pattern(r"\ufeff?---\r?\n[\w-]+:(?s:.*?)\n---")
_LONGEST_TEXT = 20_000
_MOST_SEARCHES = 4  # after these, one pass finds every ID


class Section:
    """A version heading and all up to the next. The preamble is one too, with no heading."""

    def __init__(self, source: str, heading: Block, title: Title, is_notes: bool) -> None:
        self._source, self.is_notes = source, is_notes
        self.start, self.stop = heading.start, len(source)
        self.line, self.heading_end = heading.line, heading.end
        self.title, self.level = heading.text, heading.level
        self.package, self.version, self.date = title.package, title.version, title.date
        self.is_open = title.is_open

    @property
    def name(self) -> str:
        """What tells it from the others: "1.2.0", "cli 1.2.0" or "Unreleased"."""
        return f"{self.package} {self.version}".lstrip() if self.version else "Unreleased"

    @property
    def text(self) -> str:
        return self._source[self.start : self.stop]

    @property
    def is_last(self) -> bool:
        return self.stop == len(self._source)

    @cached_property
    def lines(self) -> list[str]:
        lines = self.text.removeprefix(BOM).replace("\r\n", "\n").split("\n")
        return lines if lines[-1] else lines[:-1]

    @cached_property
    def pieces(self) -> list[Piece]:
        """Everything under its heading, in order."""
        pieces: list[Piece] = []
        heading = ""
        paragraph_end, is_first_paragraph = -1, True
        for block in pasted_blocks(self.text, self.line):
            if block.line <= self.heading_end:
                continue
            last = pieces[-1] if pieces else None
            kind = _kind(block)
            if last and last.kind == "entry" and _is_nested(block, last):
                last.end, is_first_paragraph = block.end, False
            elif last and kind == "text" and block.line == paragraph_end + 1:
                last.end = block.end
                if is_first_paragraph and len(last.text) < _LONGEST_TEXT:
                    last.text += " " + block.text
            else:
                is_first_paragraph = True
                heading = block.text if kind == "heading" else heading
                pieces.append((Entry if kind == "entry" else Piece)(kind, block, self, heading))
            paragraph_end = block.end if kind in ("entry", "text") else -1
        return pieces

    @cached_property
    def entries(self) -> list[Entry]:
        return [piece for piece in self.pieces if isinstance(piece, Entry)]

    @cached_property
    def records(self) -> list[Entry]:
        """Its entries, with one for each task where a bullet archives several."""
        if not any(". **" in entry.text for entry in self.entries):
            return self.entries
        return [record for entry in self.entries for record in entry.records]

    @property
    def subheadings(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.kind == "heading"]

    def archive_entries(self, task_id: str) -> list[Entry]:
        entries = self._mentions.get(_number(task_id), ())
        return [entry for entry in entries if task_id == entry.id or task_id in entry.ids]

    @cached_property
    def _mentions(self) -> dict[str, list[Entry]]:
        mentions: dict[str, list[Entry]] = {}
        for entry in self.records:
            for number in {found[0] for found in ID_TAIL.finditer(entry.text)}:
                mentions.setdefault(number, []).append(entry)
        return mentions


class Changelog:
    """A parsed CHANGELOG.md."""

    def __init__(self, text: str, is_notes: bool = False) -> None:
        self.text, self.is_notes = text, is_notes
        front_matter = _FRONT_MATTER.match(text) if "---" in text[:4] else None
        skipped = front_matter.end() if front_matter else 0
        self._headings = (
            heading for heading in headings(text) if not heading.indent and heading.start >= skipped
        )
        self._preamble = Section(text, Block("heading", 0, 1, 0), Title("", None, None, False), is_notes)
        self._cut: list[Section] = []
        self._mentions: dict[str, dict[str, list[int]]] = {}  # by how a number starts, then by the number

    @property
    def preamble(self) -> Section:
        """What stands above the first section."""
        self._cut_until(1)
        return self._preamble

    @property
    def sections(self) -> list[Section]:
        self._cut_until(len(self.text))
        return self._cut

    def walk(self) -> Iterator[Section]:
        """The sections from the top, for a caller that may stop early."""
        index = 0
        while self._cut_until(index + 2) or index < len(self._cut):
            yield self._cut[index]
            index += 1

    @cached_property
    def open_sections(self) -> list[Section]:
        """The open sections above the first release."""
        found = []
        for section in self.walk():
            if not section.is_open:
                break
            found.append(section)
        return found

    @cached_property
    def unreleased(self) -> Section | None:
        """The open section that entries go to. One that names a version is the second choice."""
        candidates = self.open_sections or (
            section for section in self.walk() if section.is_open and not section.version
        )
        return min(candidates, key=lambda section: bool(section.version), default=None)

    @cached_property
    def releases(self) -> dict[str, list[Section]]:
        """The released sections by name, which old files sometimes repeat."""
        releases: dict[str, list[Section]] = {}
        for section in self.sections:
            if not section.is_open:
                releases.setdefault(section.name, []).append(section)
        return releases

    @cached_property
    def links(self) -> dict[str, Piece]:
        """The link lines, by their label in lower case."""
        sections = [self.preamble, *self.sections] if "]:" in self.text else []
        pieces = (piece for section in sections if "]:" in section.text for piece in section.pieces)
        return {
            piece.text[1 : piece.text.find("]")].lower(): piece for piece in pieces if piece.kind == "link"
        }

    def archives(self, task_id: str) -> bool:
        return self.archive_entry(task_id) is not None

    def archive_entry(self, task_id: str) -> Entry | None:
        """The topmost entry that the ID leads or is included in."""
        return next(self.archive_entries(task_id), None)

    def archive_entries(self, task_id: str) -> Iterator[Entry]:
        """Every entry that archives the ID, from the top."""
        last = None
        for offset in self._offsets(_number(task_id)):
            if (last and offset < last.stop) or not (last := self._section_at(offset)):
                continue
            yield from last.archive_entries(task_id)

    def archived(self) -> list[Entry]:
        """Every archive entry, from the top."""
        if not ID_TAIL.search(self.text):
            return []
        return [entry for section in self.sections for entry in section.records if entry.id]

    def _offsets(self, number: str) -> list[int]:
        """Where an ID's text from the hyphen on stands.

        The open tasks have numbers close together, so a long file is searched for a hundred at a time.
        """
        start = number.partition(".")[0][:-2]
        if len(start) < 3 or (start not in self._mentions and len(self._mentions) >= _MOST_SEARCHES):
            start = "-"
        if start not in self._mentions:
            mentions = self._mentions.setdefault(start, {})
            for found in ID_TAIL.finditer(self.text) if start == "-" else _ids_from(self.text, start):
                mentions.setdefault(found[0], []).append(found.start())
        return self._mentions[start].get(number, [])

    def _section_at(self, offset: int) -> Section | None:
        from bisect import bisect

        while (not self._cut or self._cut[-1].start <= offset) and self._cut_until(len(self._cut) + 1):
            pass
        index = bisect(self._cut, offset, key=lambda section: section.start)
        return self._cut[index - 1] if index else None

    def _cut_until(self, count: int) -> bool:
        """Find that many sections, if there are so many. The last one found has no `stop` yet."""
        cut = self._cut
        if len(cut) >= count:
            return True
        last = cut[-1] if cut else self._preamble
        for heading in self._headings:
            title = read_title(heading.text, nested=0 < last.level < heading.level)
            if not title:
                continue
            last.stop = heading.start
            if len(cut) == 1 and title.date and not title.is_open and not last.date:
                last.is_open = True
            last = Section(self.text, heading, title, self.is_notes)
            if not (title.date or title.is_open) and development_suffix(title.version):
                last.is_open = all(above.is_open for above in cut)  # below a release, it was published
            cut.append(last)
            if len(cut) >= count:
                return True
        return False


class SeparateArchive(Changelog):
    """An archive in a file of its own. Tasks that were archived in the changelog before stay archived."""

    def __init__(self, text: str, changelog: Changelog) -> None:
        super().__init__(text)
        self.changelog = changelog

    def archive_entries(self, task_id: str) -> Iterator[Entry]:
        own = list(super().archive_entries(task_id))
        return iter(own) if own else self.changelog.archive_entries(task_id)

    def archived(self) -> list[Entry]:
        return [*super().archived(), *filter(self.counts, self.changelog.archived())]

    def counts(self, entry: Entry) -> bool:
        """False for a line of the changelog that only repeats a task of this file."""
        return not (entry.section.is_notes and entry.id and any(super().archive_entries(entry.id)))


def heading_name(heading: str) -> str:
    """The heading less its case and decoration: `Added` for `added:` and `✨ Added`."""
    return " ".join("".join(char if char.isalnum() else " " for char in heading).split()).capitalize()


def _ids_from(text: str, start: str) -> Iterator[re.Match[str]]:
    offset = -1
    while (offset := text.find(start, offset + 1)) >= 0:
        if found := ID_TAIL.match(text, offset):
            yield found


def _number(task_id: str) -> str:
    return task_id[task_id.find("-") :]


def _is_nested(block: Block, entry: Piece) -> bool:
    """Whether a block belongs to the entry above it.

    An open fence or comment left of the entry's text does not end with it, but with the file.
    """
    return block.indent >= max(entry.indent + 2, entry.margin if block.is_left_open else 0)


def _kind(block: Block) -> str:
    if block.kind == "text" and block.text[0] == "[" and LINK_LINE.match(block.text.partition(" [")[0]):
        return "link"
    return "entry" if block.kind == "item" else block.kind
