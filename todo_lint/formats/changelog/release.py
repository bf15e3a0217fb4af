"""Turning Unreleased into a version, in the file's own style of heading, date and link."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from todo_lint.formats.changelog.calendar import next_by_calendar
from todo_lint.formats.changelog.edit import (
    add_entry,
    add_unreleased,
    content,
    heading_like,
    outdented,
    read_back,
    unreleased_heading,
)
from todo_lint.formats.changelog.headings import (
    date_edits,
    development_suffix,
    find_date,
    read_title,
    split_version,
    version_order,
)
from todo_lint.formats.changelog.model import (
    LINK_LINE,
    Changelog,
    Entry,
    Piece,
    Section,
    heading_name,
    parse_changelog,
)
from todo_lint.formats.markdown import escape, mask, unescape
from todo_lint.formats.text import Pattern, Splice, replace_spans, splice

MAJOR, MINOR, PATCH = range(3)

_BREAKING = Pattern(r"BREAKING[ -]CHANGE|\bBREAKING\b|^[*_]*[a-z]+(?:\([^()]*\))?![*_]*:")
# The word as a label, and not in a sentence: `**Breaking:**`, `UI (breaking):`, `[Breaking change]`.
_LABEL = Pattern(
    r"(?i)(?:^\W*|[(\[*_]|[:,-] )breaking(?:[ -](?:api )?changes?)?(?: ?[:)\]!,]|\.?[*_]+(?!\w)|\.? [-–—]|$)"
)
_NOT_BREAKING = Pattern(r"(?i)\b(?:non|not?)[ -](?:an? )?[*_]*(?:breaking|(?:backwards?.)?incompatible)")
_NOTHING = Pattern(r"(?i)^(?:\W*breaking changes?\W+|\W*)(?:none|nothing|n/a)\W*$")
_HEADINGS = {
    MAJOR: Pattern(r"(?i)\b(?:breaking|incompatible)\b|\bremov(?:ed|als?)\b|^major(?: changes?)?$"),
    MINOR: Pattern(r"(?i)\b(?:added|features?|deprecat\w+)\b|^(?:additions|new|minor(?: changes?)?)$"),
}
_OTHER_NAMES = {
    "Added": ("Features", "New features", "Feature", "Additions", "New"),
    "Changed": ("Changes", "Other changes", "Improvements", "Other"),
    "Deprecated": ("Deprecations",),
    "Removed": ("Removals",),
    "Fixed": ("Bug fixes", "Bugfixes", "Fixes", "Bugs fixed", "Fix"),
}
_TARGET = Pattern(r"(?<=\]\()[^()\s]+")
_RANGE = Pattern(r"(.*/compare/)([^\s?#]+?)(\.\.\.?)([^\s?#>]+)(.*)")
# Backports may stand above the highest version, but an old numbering further down is of no use.
_RECENT = 10


def latest_release(changelog: Changelog) -> Section | None:
    """The highest of the recent releases."""
    return next(iter(_numbered(changelog)), None)


def _recent(changelog: Changelog) -> list[Section]:
    return list(islice((section for section in changelog.walk() if not section.is_open), _RECENT))


def _numbered(changelog: Changelog) -> list[Section]:
    """The recent releases that have a number, highest first."""
    numbered = (section for section in _recent(changelog) if section.version != section.date)
    return sorted(numbered, key=lambda section: version_order(section.version or ""), reverse=True)


def propose_version(changelog: Changelog, today: str, archive: Changelog | None = None) -> str:
    """The version that the open section names, else the one that the calendar or the entries call for.

    The entries of a separate archive count too.
    """
    section, releases = changelog.unreleased, _numbered(changelog)
    if section and section.version and "x" not in section.version:
        return section.version.removesuffix(development_suffix(section.version))
    if any(newest.version == newest.date for newest in _recent(changelog)[:1]):
        return today
    if not releases:
        return "0.1.0"
    sections = filter(None, (section, archive.unreleased if archive else None))
    step = min((step for opened in sections for step in _steps(opened)), default=PATCH)
    if version := next_by_calendar(releases, today, is_patch=step == PATCH):
        return version
    numbers, suffix = split_version(releases[0].version or "")
    numbers = [*numbers, 0, 0][:3]
    step = MINOR if step == MAJOR and not numbers[MAJOR] else step
    # A prerelease is followed by the version that it led up to, if that is step enough.
    if not suffix or "post" in suffix or any(numbers[step + 1 :]):
        numbers[step:] = [numbers[step] + 1, 0, 0][: 3 - step]
    return ".".join(map(str, numbers))


def with_titles(text: str, finished: Section) -> str:
    """Give release notes that say nothing yet the titles of a separate archive's finished tasks."""
    opened = parse_changelog(text).unreleased
    if opened and any(piece.kind != "heading" for piece in content(opened)):
        return text
    for entry in reversed(finished.records):
        breaking = "**Breaking:** " if (entry.type or "").endswith("!") else ""
        text = add_entry(text, entry.heading, f"{breaking}{escape(entry.title)}." if entry.id else entry.body)
    return text


def release(text: str, version: str, date: str) -> str:
    """Put what is unreleased under `version`, dated `date` (YYYY-MM-DD), below an empty Unreleased."""
    text = _with_usual_topics(parse_changelog(add_unreleased(text)))
    changelog = parse_changelog(text)
    section = changelog.unreleased
    assert section
    version = version.removeprefix("v")
    shipped = [("release", version, None), *(("entry", entry.body, version) for entry in section.entries)]
    released = _released(changelog, section, version, date)
    return read_back(f"write the heading of {version}", text, released, shipped, section.entries)


def _released(changelog: Changelog, section: Section, version: str, date: str) -> str:
    text = changelog.text
    model = next((other for other in changelog.walk() if not other.is_open), None)
    heading = _heading(changelog, section, version, date)
    if section.version:
        opening = unreleased_heading(model or section)
    else:
        opening = section.lines[: section.heading_end - section.line + 1]
        opening = [_TARGET.sub(lambda url: _open_link(url[0], version), line) for line in opening]
    links = list(_link_lines(changelog, model, version, heading[0], opening[0]))
    lowest = changelog.open_sections[-1] if changelog.open_sections else section
    if lowest is section:
        return splice(text, [(section.line, section.heading_end, [*opening, "", *heading]), *links])
    # A release never stands above an open section.
    end = max([section.heading_end, *(piece.end for piece in content(section))])
    body = section.lines[section.heading_end - section.line + 1 : end - section.line + 1]
    after = max([lowest.heading_end, *(piece.end for piece in content(lowest))])
    moved = [(section.line, end, opening), (after + 1, after, ["", *heading, *body])]
    return splice(text, [*moved, *outdented(text.split("\n"), after), *links])


def _steps(section: Section) -> Iterator[int]:
    """What each entry or paragraph calls for, by its own words and by every heading above it."""
    above: dict[int, int] = {}  # a heading's level: its step
    for piece in section.pieces:
        if piece.kind == "heading":
            above = {level: step for level, step in above.items() if level < piece.level}
            name = _NOT_BREAKING.sub("", heading_name(piece.text))
            above[piece.level] = next(
                (step for step, words in _HEADINGS.items() if words.search(name)), PATCH
            )
        elif piece.kind in ("entry", "text") and not _NOTHING.search(piece.body):
            yield MAJOR if _is_breaking(piece) else min(above.values(), default=PATCH)


def _is_breaking(piece: Piece) -> bool:
    if isinstance(piece, Entry) and (piece.type or "").endswith("!"):
        return True
    texts = [_NOT_BREAKING.sub("", mask(unescape(text))) for text in (piece.text, piece.body)]
    return any(_BREAKING.search(text) or _LABEL.search(text) for text in texts)


def _with_usual_topics(changelog: Changelog) -> str:
    """Give the headings of Unreleased the level and the names that they have in recent releases."""
    section = changelog.unreleased
    assert section
    usual = [topic for release in reversed(_recent(changelog)) for topic in _topics(release)]
    own = _topics(section)
    if not usual or not own:
        return changelog.text
    names = {heading_name(topic.text): topic.text for topic in usual}
    taken = {heading_name(topic.text) for topic in own}
    level = (
        usual[-1].level if own == section.subheadings and usual[-1].level > section.level else own[0].level
    )
    splices: list[Splice] = []
    for topic in own:
        name = heading_name(topic.text)
        others = [other for other in _OTHER_NAMES.get(name, ()) if other in names and other not in taken]
        title = names.get(name) or (names[others[0]] if others else topic.text)
        if (title, level) != (topic.text, topic.level):
            splices.append((topic.line, topic.end, [f"{'#' * level} {title}"]))
    return splice(changelog.text, splices)


def _topics(section: Section) -> list[Piece]:
    """Its headings of the highest level."""
    headings = [piece for piece in section.subheadings if piece.level > section.level]
    level = min((piece.level for piece in headings), default=0)
    return [piece for piece in headings if piece.level == level]


def _heading(changelog: Changelog, section: Section, version: str, date: str) -> list[str]:
    recent = _recent(changelog)
    model = next(iter(recent), None)
    is_dated = not recent or any(release.date for release in recent[:3])
    suffix = f" - {date}" if version != date and is_dated else ""
    title = f"[{version}]{suffix}" if section.title.startswith("[") else version + suffix
    if model and model.version and (model.version == model.date) == (version == date):
        styled = _retitle(model, model.version, version, date) + ("" if model.date else suffix)
        # What else the model says may be read as the version, or as a part of it.
        read = read_title(styled, nested=False)
        title = styled if read and read.version == version else title
    # Some files set a patch one level below the other releases.
    alike = (release for release in recent if _is_patch(release.version or "") == _is_patch(version))
    return heading_like(next(alike, model or section), title)


def _is_patch(version: str) -> bool:
    return any(split_version(version)[0][2:])


def _retitle(model: Section, previous: str, version: str, date: str) -> str:
    """The model's heading with another version and date, less what it says of that release alone."""
    title = re.sub(r"<a [^<>]*>(?:</a>)? *", "", model.title)
    masked = _TARGET.sub(lambda url: "?" * len(url[0]), title)
    start, dated = masked.find(previous), find_date(masked)
    edits = date_edits(dated, date) if dated else []
    if version != date and start >= 0:
        edits.append(((start, start + len(previous)), version))
    if not edits:
        return version
    end = max(stop for (_, stop), _ in edits)
    end += len(re.split(r"(?<![,\w]) |(?<=\w) ", masked[end:] + " ", maxsplit=1)[0])
    edits += [(url.span(), _next_link(url[0], previous, version)) for url in _TARGET.finditer(title, 0, end)]
    title = replace_spans(title[:end], edits)
    return title + ")" * (title.count("(") - title.count(")"))


def _link_lines(
    changelog: Changelog, model: Section | None, version: str, heading: str, opening: str
) -> Iterator[Splice]:
    """Point the Unreleased link at the new version, and give that a link like the last release's."""
    lines = changelog.links.items()
    links = {
        name: (piece, found) for name, piece in lines if (found := LINK_LINE.match(piece.lines[0].strip()))
    }
    previous = model.version if model else None
    label = f"v{version}" if f"v{version}" in heading.partition("](")[0] else version
    own = links.get(label.lower())
    opened = links.get("unreleased")
    versions = (link for name, link in links.items() if name.lstrip("v")[:1].isdigit() and "." in name)
    last = links.get(f"v{previous}".lower()) or links.get(f"{previous}".lower()) or next(versions, None)
    url = None
    if opened and opened[1][2]:
        piece, found = opened
        moved = _open_link(found[2], version)
        yield piece.line, piece.line, [found.string[: found.start(2)] + moved + found.string[found.end(2) :]]
        url = _closed_link(found[2], version)
    if own:
        closed = _closed_link(own[1][2] or "", version)
        yield from [(own[0].line, own[0].line, [f"[{own[1][1]}]: {closed}"])] if closed else []
    elif last and last[1][2] and "](" not in heading:
        url = url or _next_link(last[1][2], last[1][1].lstrip("vV"), version, previous)
        is_bare = not opened and "[unreleased]" in opening.lower() and "](" not in opening
        since = _link_since(url) if is_bare else None
        yield (
            last[0].line,
            last[0].line - 1,
            [*([f"[Unreleased]: {since}"] if since else []), f"[{label}]: {url}"],
        )
    elif opened and url and "](" not in heading:
        yield opened[0].end + 1, opened[0].end, [f"[{label}]: {url}"]


def _tag(model: str, version: str) -> str:
    """The tag of a version, named like the model tag."""
    found = re.search(r"\d+\.\d", model)
    return (model[: found.start()] if found else "v") + version


def _open_link(url: str, version: str) -> str:
    """`compare/v1...HEAD` becomes `compare/v2...HEAD`."""
    found = _RANGE.match(url)
    return f"{found[1]}{_tag(found[2], version)}{found[3]}{found[4]}{found[5]}" if found else url


def _link_since(url: str) -> str | None:
    """`compare/v1...v2` and `releases/tag/v2` become `compare/v2...HEAD`."""
    if found := _RANGE.match(url):
        return f"{found[1]}{found[4]}{found[3]}HEAD{found[5]}"
    site, _, tag = url.partition("/releases/tag/")
    return f"{site}/compare/{tag}...HEAD" if tag else None


def _closed_link(url: str, version: str) -> str | None:
    """`compare/v1...HEAD` becomes `compare/v1...v2`."""
    found = _RANGE.match(url)
    return f"{found[1]}{found[2]}{found[3]}{_tag(found[2], version)}{found[5]}" if found else None


def _next_link(url: str, its_version: str, version: str, previous: str | None = None) -> str:
    """`compare/v0...v1` becomes `compare/v1...v2`, and `tag/v1` becomes `tag/v2`."""
    if found := _RANGE.match(url):
        since = _tag(found[4], previous or its_version)
        return f"{found[1]}{since}{found[3]}{_tag(found[4], version)}{found[5]}"
    return version.join(url.rsplit(its_version, 1))
