"""C, the changelog: one open section at the top, each new release in its place, and the file's own style.

C1, C2 and C6, about sections that are released already, are in `releases`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from todo_lint.formats.changelog.compare import Comparison, compare
from todo_lint.formats.changelog.headings import development_suffix, is_possible, split_version, version_order
from todo_lint.formats.changelog.model import (
    HEADINGS,
    Changelog,
    Piece,
    Section,
    heading_name,
    parse_changelog,
)
from todo_lint.formats.text import nearest, splice
from todo_lint.repo.change import Change
from todo_lint.repo.snapshot import Revision
from todo_lint.rules.rule import ERROR, WARNING, Example, Finding, Rule
from todo_lint.rules.samples import ADDED, MAIL, RELEASE, changelog

_NEWS = ADDED + MAIL

C3 = Rule(
    "C3",
    ERROR,
    "The open section is doubled, buried or missing",
    "New entries need one place to go, above every release. A changelog may do without Unreleased, unless "
    "TODO.md is a task tree, whose finished tasks are archived there.",
    bad=Example(changelog("## [Unreleased]\n", RELEASE, unreleased=_NEWS), changelog(RELEASE)),
    good=Example(changelog(RELEASE, unreleased=_NEWS), changelog(RELEASE)),
)
C4 = Rule(
    "C4",
    ERROR,
    "A new release has a used version, an impossible date or the wrong place",
    "Each version is released once, and the newest stands first. A backport may stand above a higher "
    "version if its date is not earlier.",
    bad=Example(
        changelog(f"## [1.0.0] - 2026-02-01\n\n{_NEWS}", RELEASE), changelog(RELEASE, unreleased=_NEWS)
    ),
    good=Example(
        changelog(f"## [1.1.0] - 2026-02-01\n\n{_NEWS}", RELEASE), changelog(RELEASE, unreleased=_NEWS)
    ),
)

# So many sections tell what style a file has today.
_SAMPLE = 8

C5 = Rule(
    "C5",
    WARNING,
    "New lines depart from Keep a Changelog",
    "In a file that follows it, each entry stands under one of its six headings, a heading appears once in "
    "a section, and a release says something and has a link line if the others do.",
    bad=Example(changelog(RELEASE, unreleased=f"### New\n\n{MAIL}"), changelog(RELEASE)),
    good=Example(changelog(RELEASE, unreleased=ADDED + MAIL), changelog(RELEASE)),
)


def check(change: Change, path: str) -> Iterator[Finding]:
    """Judge one changelog, or the separate archive."""
    if any(before.damage(path) for before in change.befores):
        return
    holders = [before for before in change.befores if before.text(path) is not None]
    if change.after.text(path) is None:
        fork = change.history.fork(change.befores) if 0 < len(holders) < len(change.befores) else None
        if holders and not (fork and fork.text(path) is not None) and not _is_package_gone(change, path):
            from todo_lint.rules.releases import deleted

            yield deleted(path, holders[0])
        return
    comparisons = [compare(before.changelog_at(path), change.after.changelog_at(path)) for before in holders]
    found: list[Finding] = []
    if any(comparison.changed or comparison.removed for comparison in comparisons):
        from todo_lint.rules.releases import Rewrites

        found += Rewrites(change, path, holders).findings()
    # A release whose heading now says Unreleased was changed, and is not judged as an open section besides.
    reported = {finding.line for finding in found}
    sources = (
        new
        for comparison in comparisons
        for new in comparison.changed
        if new.is_open and new.line in reported
    )
    reopened = {line for new in sources for line in range(new.line, new.line + len(new.lines))}
    yield from found
    yield from (finding for finding in _sections(change, path, comparisons) if finding.line not in reopened)


def _is_package_gone(change: Change, path: str) -> bool:
    """Whether a package's changelog went with its whole folder, which was removed or renamed."""
    folder = path.rpartition("/")[0]
    if not folder or not change.git or path in change.settings.files:
        return False
    if isinstance(change.after, Revision) and change.after.revision:
        return not change.after.exists(folder)
    # Ignored files may keep the folder on disk.
    tracked = change.git.ask("ls-files", "-z", "--", f":(literal){folder}") or ""
    return not any(map(change.after.exists, filter(None, tracked.split("\0"))))


# The open section and new releases (C3, C4)


def _sections(change: Change, path: str, comparisons: Sequence[Comparison]) -> Iterator[Finding]:
    after = change.after.changelog_at(path)
    has_tree = (
        not after.is_notes
        and change.after.text(change.settings.tree) is not None
        and change.after.tree.is_task_tree
    )
    if has_tree and not after.unreleased:
        line = next((section.line for section in after.walk()), 1)
        message = "there is no Unreleased section for finished tasks to go to"
        yield C3.at(
            path, line, message, "add `## [Unreleased]`: `todo-lint --fix` does that", fix=_add_unreleased
        )
    if not comparisons or any(comparison.before.text == after.text for comparison in comparisons):
        return
    yield from _open_sections(path, comparisons)
    # By name, because a merge may hold two releases of which each side knows one.
    names = set.intersection(*({section.name for section in comparison.added} for comparison in comparisons))
    releases = [
        section for section in comparisons[0].new if section.name in names and section in comparisons[0].added
    ]
    yield from _new_releases(path, after, releases)
    yield from _style(path, comparisons, releases, has_tree)


def _add_unreleased(text: str) -> str:
    from todo_lint.formats.changelog.edit import add_unreleased

    return add_unreleased(text)


def _open_sections(path: str, comparisons: Sequence[Comparison]) -> Iterator[Finding]:
    after = comparisons[0].after
    if all(len(_rivals(comparison.new)) > len(_rivals(comparison.old)) for comparison in comparisons):
        opened = _rivals(after.sections)
        if len(opened) > 1:
            new = _rivals(comparisons[0].new)
            second = max(opened[1], new[-1], key=lambda section: section.line)
            fix = _join_open_sections if _join_open_sections(after.text) != after.text else None
            hint = "move its entries to the first one, and delete this heading"
            yield C3.at(path, second.line, "there is an open section already", hint, fix=fix)
            return
    # An open section that left the top, or a new one that is not there.
    is_suspect = any(
        len(after.open_sections) - len(comparison.before.open_sections)
        < _count_open(comparison.new) - _count_open(comparison.old)
        for comparison in comparisons
    )
    if is_suspect and all(
        len(_buried(after)) > len(_buried(comparison.before)) for comparison in comparisons
    ):
        buried = _buried(after)[0]
        above = (
            section
            for section in comparisons[0].new
            if section in comparisons[0].added and section.line < buried.line
        )
        line = next(above, buried).line
        hint = "put the open section above all releases"
        hint += "" if after.is_notes else "; if a release tool writes this file, run `todo-flow init`"
        yield C3.at(path, line, f"a release stands above {buried.name}", hint)


def _rivals(sections: Sequence[Section]) -> list[Section]:
    """The open sections, of which there may be one. A `-dev` version may stand beside it."""
    return [section for section in sections if section.is_open and not development_suffix(section.version)]


def _count_open(sections: Sequence[Section]) -> int:
    return sum(section.is_open for section in sections)


def _buried(changelog: Changelog) -> list[Section]:
    """The open sections below a release, less one that is only left from before the archive moved."""
    below = (section for section in changelog.sections[len(changelog.open_sections) :] if section.is_open)
    return [
        section
        for section in below
        if not changelog.is_notes or any(not entry.id for entry in section.entries)
    ]


def _join_open_sections(text: str) -> str:
    """Fold each further Unreleased into the first, where it holds nothing but entries."""
    from todo_lint.formats.changelog.edit import content, move_entries

    plain = _plain_open_sections(text)
    turns = [
        turn
        for turn in range(1, len(plain))
        if all(piece.kind in ("entry", "heading") for piece in content(plain[turn]))
        and heading_name(plain[turn].title) in ("Unreleased", heading_name(plain[0].title))
    ]
    if not turns:
        return text
    entries = {entry.spelling: entry for entry in plain[0].entries}
    for turn in turns:
        entries |= {entry.spelling: entry for entry in plain[turn].entries if entry.spelling not in entries}
    moves = [(entry, entry.heading) for entry in entries.values() if entry.section is not plain[0]]
    text = move_entries(text, moves, [piece for turn in turns for piece in content(plain[turn])])
    emptied = map(_plain_open_sections(text).__getitem__, turns)
    return splice(text, [(section.line, _first_piece_line(section) - 1, []) for section in emptied])


def _plain_open_sections(text: str) -> list[Section]:
    return [section for section in parse_changelog(text).open_sections if not section.version]


def _first_piece_line(section: Section) -> int:
    return section.pieces[0].line if section.pieces else section.line + len(section.lines)


def _new_releases(path: str, after: Changelog, releases: Sequence[Section]) -> Iterator[Finding]:
    new = set(releases)
    below: dict[Section, Section] = {}
    if releases:
        ordered = sorted(
            (section for section in after.sections if not section.is_open),
            key=lambda section: section.package,
        )
        below = {upper: lower for upper, lower in pairwise(ordered) if upper.package == lower.package}
    # Of those with one name, the one that has the right to it: an old one, else the topmost.
    names = {section.name for section in releases}
    firsts = {
        name: min(after.releases[name], key=lambda release: (release in new, release.line)) for name in names
    }
    for section in releases:
        twin = firsts[section.name]
        lower = below.get(section)
        if twin is not section:
            message = f"{section.name} is released on line {twin.line} too"
            yield C4.at(path, section.line, message, "give this release a version of its own")
        elif section.date and not is_possible(section.date):
            yield C4.at(
                path, section.line, f"there is no such date as {section.date}", "write it as YYYY-MM-DD"
            )
        elif lower and _order(section) < _order(lower) and not _is_backport(after, section, lower):
            hint = f"use a version above {lower.name}, or move the section to its place by version or by date"
            yield C4.at(path, section.line, f"{section.name} stands above the higher {lower.name}", hint)


def _order(section: Section) -> tuple[tuple[int, ...], int, list[tuple[int, str]]]:
    return version_order(section.version or "")


def _is_backport(after: Changelog, section: Section, higher: Section) -> bool:
    """A later release in an older line of versions."""
    if not (section.date and higher.date and section.date >= higher.date):
        return False
    numbers, top = ([*split_version(release.version or "")[0], 0, 0][:3] for release in (section, higher))
    if numbers[2] or numbers[0] == top[0]:
        return bool(numbers[2]) and numbers[:2] != top[:2]
    return any(_order(other)[0][:1] == (numbers[0],) for other in after.sections if other is not section)


# The style of a file that follows Keep a Changelog (C5)


def _style(
    path: str, comparisons: Sequence[Comparison], releases: Sequence[Section], has_tree: bool
) -> Iterator[Finding]:
    """Report new lines that depart from Keep a Changelog. `releases` are those that the change adds."""
    first = comparisons[0]
    opened = [section for section in first.new if section.is_open]
    notes = [
        *_new_faults(comparisons, [*opened, *releases], has_tree),
        *_bare_releases(first.after, releases),
    ]
    if notes and _keeps_a_changelog(first.before):
        yield from (C5.at(path, *note) for note in notes)


def _new_faults(
    comparisons: Sequence[Comparison], sections: Sequence[Section], has_tree: bool
) -> Iterator[tuple[int, str, str]]:
    """Faults of headings and entries, less those that a before had in what these sections were."""
    known: Counter[tuple[str, str]] = Counter()
    faults = [fault for section in sections for fault in _style_faults(section, has_tree)]
    for comparison in comparisons if faults else ():
        olds = (
            comparison.old
            if set(sections) <= set(comparison.new)
            else [*comparison.old, *set(sections) - set(comparison.new)]
        )
        known |= Counter((kind, name) for old in olds for kind, name, _ in _style_faults(old, has_tree))
    for kind, name, piece in faults:
        if known[kind, name]:
            known[kind, name] -= 1
        elif kind == "repeated":
            yield piece.line, f"this section has a heading {piece.text} already", "join the two lists"
        elif kind == "unknown":
            choices = ", ".join(nearest(name, HEADINGS) or HEADINGS)
            yield piece.line, f"{piece.text} is not a heading of Keep a Changelog", f"use {choices}"
        else:
            hint = f"put it under one of {', '.join(HEADINGS)}"
            yield piece.line, "this entry stands under no heading", hint


def _style_faults(section: Section, has_tree: bool) -> Iterator[tuple[str, str, Piece]]:
    seen = set()
    for piece in _topics(section):
        name = heading_name(piece.text)
        if name in seen or name not in HEADINGS:
            yield "repeated" if name in seen else "unknown", name, piece
        seen.add(name)
    for entry in section.entries:
        if not entry.heading and not (has_tree and entry.id):  # an archive entry's heading is D3's
            yield "bare", entry.wording, entry


def _bare_releases(after: Changelog, releases: Sequence[Section]) -> Iterator[tuple[int, str, str]]:
    new = set(releases)
    others = (
        list(islice((section for section in after.walk() if not section.is_open and section not in new), 2))
        if new
        else []
    )
    for section in releases:
        if not any(piece.kind in ("entry", "text", "code") for piece in section.pieces):
            hint = "move its entries here from Unreleased"
            yield section.line, f"release {section.name} says nothing", hint
        if others and all(_has_link(after, other) for other in others) and not _has_link(after, section):
            hint = f"add `[{section.name}]: URL` beside the others"
            yield section.line, f"release {section.name} has no link line", hint


def _has_link(after: Changelog, section: Section) -> bool:
    names = (section.name.lower(), f"v{section.name}".lower(), section.title[1:].partition("]")[0].lower())
    return any(name in after.links for name in names) or ("](" in section.title and bool(after.links))


def _topics(section: Section) -> list[Piece]:
    return [piece for piece in section.subheadings if piece.level == section.level + 1]


def _keeps_a_changelog(before: Changelog) -> bool:
    """Whether the file follows Keep a Changelog. What it does counts for more than what it says of itself."""
    sample = list(islice(before.walk(), _SAMPLE))
    names = [heading_name(piece.text) for section in sample for piece in _topics(section)]
    if names:
        return sum(name in HEADINGS for name in names) * 2 > len(names)
    claims = "keepachangelog" in before.preamble.text.lower().replace(" ", "")
    looks_so = any(section.title.lower() == "[unreleased]" for section in sample)
    return (claims or looks_so) and not any(section.entries for section in sample)
