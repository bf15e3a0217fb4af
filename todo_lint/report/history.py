"""What was finished, by release: every archived task, and the newest of the other entries."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field

from markupsafe import Markup

from todo_lint.formats.changelog.model import Changelog, Entry, Section, SeparateArchive
from todo_lint.formats.ids import ID_TAIL
from todo_lint.report.markup import reread

RELEASES, ENTRIES = 20, 100  # how many releases show their ordinary entries, and how many each


@dataclass
class Line:
    id: str | None
    text: Markup
    heading: str
    waiver: Markup | None = None
    signed_off: Markup | None = None
    anchors: list[str] = field(default_factory=list)  # the IDs that lead here


@dataclass
class Release:
    name: str
    date: str | None
    lines: list[Line] = field(default_factory=list)
    left_out: int = 0


@dataclass
class History:
    releases: list[Release]
    finished: dict[str, Line]  # by each ID that is archived
    has_older: bool


def history_of(archive: Changelog, in_tree: Container[str]) -> History:
    """Read the history. An ID that is in the tree again leads there, and any other to its newest entry."""
    releases: dict[str, Release] = {}
    finished: dict[str, Line] = {}
    for section, entries, left_out in _shown(archive):
        release = releases.setdefault(section.name, Release(section.name, section.date))
        release.left_out += left_out
        for entry in entries:
            line = _line(entry)
            line.anchors = [name for name in entry.ids if name not in in_tree and name not in finished]
            finished |= dict.fromkeys(line.anchors, line)
            release.lines.append(line)
    return History(list(releases.values()), finished, has_older=len(archive.sections) > RELEASES)


def _shown(archive: Changelog) -> Iterator[tuple[Section, list[Entry], int]]:
    """Yield each section that has entries to show, those entries, and how many it has besides."""
    for place, section in enumerate(archive.sections):
        ordinary = [entry for entry in section.entries if not entry.id] if place < RELEASES else []
        if entries := _tasks_in(section) + ordinary[:ENTRIES]:
            yield section, entries, len(section.records) - len(entries)
    if isinstance(archive, SeparateArchive):
        # The tasks that were finished before the archive had a file of its own.
        for section in archive.changelog.sections:
            if entries := list(filter(archive.counts, _tasks_in(section))):
                yield section, entries, 0


def _tasks_in(section: Section) -> list[Entry]:
    """A section with no ID is not parsed, which a long changelog would feel."""
    return [entry for entry in section.records if entry.id] if ID_TAIL.search(section.text) else []


def _line(entry: Entry) -> Line:
    if not entry.id:
        return Line(None, reread(entry.text, entry.text), entry.heading)
    waiver, signed_off = (
        reread(part, entry.text) if part else None for part in (entry.waived, entry.signed_off)
    )
    return Line(entry.id, reread(entry.title, entry.text), entry.heading, waiver, signed_off)
