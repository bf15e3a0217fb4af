"""Turning Unreleased into a version, in the file's own style of heading, date and link."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from todo_lint.formats.changelog.edit import (
    add_unreleased,
    content,
    heading_like,
    outdented,
    read_back,
    unreleased_heading,
)
from todo_lint.formats.changelog.headings import (
    date_edits,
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
from todo_lint.formats.markdown import mask, unescape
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
_TARGET = Pattern(r"(?<=\]\()[^()\s]+")
_RANGE = Pattern(r"(.*/compare/)([^\s?#]+?)(\.\.\.?)([^\s?#>]+)(.*)")
# Backports may stand above the highest version, but an old numbering further down is of no use.
_RECENT = 10


def latest_release(changelog: Changelog) -> Section | None:
    """The highest of the recent releases."""
    released = islice((section for section in changelog.walk() if not section.is_open), _RECENT)
    numbered = [section for section in released if section.version != section.date]
    return max(numbered, key=lambda section: version_order(section.version or ""), default=None)


def propose_version(changelog: Changelog) -> str:
    """The version that the open section names, else the one that its entries call for."""
    section, latest = changelog.unreleased, latest_release(changelog)
    if section and section.version and "x" not in section.version:
        return section.version
    if not latest or not latest.version:
        return "0.1.0"
    numbers, suffix = split_version(latest.version)
    numbers = [*numbers, 0, 0][:3]
    step = min(_steps(section) if section else (), default=PATCH)
    step = MINOR if step == MAJOR and not numbers[MAJOR] else step
    # A prerelease is followed by the version that it led up to, if that is step enough.
    if not suffix or "post" in suffix or any(numbers[step + 1 :]):
        numbers[step:] = [numbers[step] + 1, 0, 0][: 3 - step]
    return ".".join(map(str, numbers))


def release(text: str, version: str, date: str) -> str:
    """Put what is unreleased under `version`, dated `date` (YYYY-MM-DD), below an empty Unreleased."""
    text = add_unreleased(text)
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
    heading = _heading(section, model, version, date)
    if section.version:
        opening = unreleased_heading(model or section)
    else:
        opening = section.lines[: section.heading_end - section.line + 1]
        opening = [_TARGET.sub(lambda url: _open_link(url[0], version), line) for line in opening]
    links = list(_link_lines(changelog, model, version, heading[0]))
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


def _heading(section: Section, model: Section | None, version: str, date: str) -> list[str]:
    title = f"[{version}] - {date}" if section.title.startswith("[") else f"{version} - {date}"
    if model and model.version and model.version != model.date:
        styled = _retitle(model, model.version, version, date)
        # What else the model says may be read as the version, or as a part of it.
        read = read_title(styled, nested=False)
        title = styled if read and read.version == version else title
    return heading_like(section, title)


def _retitle(model: Section, previous: str, version: str, date: str) -> str:
    """The model's heading with another version and date, less what it says of that release alone."""
    title = re.sub(r"<a [^<>]*>(?:</a>)? *", "", model.title)
    masked = _TARGET.sub(lambda url: "?" * len(url[0]), title)
    start = masked.find(previous)
    if start < 0:
        return f"{version} - {date}"
    edits = [((start, start + len(previous)), version)]
    dated = find_date(masked)
    edits += date_edits(dated, date) if dated else []
    end = max(stop for (_, stop), _ in edits)
    end += len(re.split(r"(?<![,\w]) |(?<=\w) ", masked[end:] + " ", maxsplit=1)[0])
    edits += [(url.span(), _next_link(url[0], previous, version)) for url in _TARGET.finditer(title, 0, end)]
    title = replace_spans(title[:end], edits)
    title += ")" * (title.count("(") - title.count(")"))
    return title if dated else f"{title} - {date}"


def _link_lines(changelog: Changelog, model: Section | None, version: str, heading: str) -> Iterator[Splice]:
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
        yield last[0].line, last[0].line - 1, [f"[{label}]: {url}"]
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
