"""C1, C2 and C6: what has been released stays as it was. Imported only when a released section differs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from todo_lint.formats.changelog.compare import Comparison, compare, find_release, follows
from todo_lint.formats.changelog.corrections import is_correction
from todo_lint.formats.changelog.difference import Difference, differences_in
from todo_lint.formats.changelog.edit import move_entries
from todo_lint.formats.changelog.headings import split_version
from todo_lint.formats.changelog.model import Changelog, Piece, Section, parse_changelog
from todo_lint.formats.changelog.reading import reading
from todo_lint.formats.markdown import take_comments
from todo_lint.formats.text import Pattern
from todo_lint.repo.change import Change
from todo_lint.repo.generators import find_generator
from todo_lint.repo.snapshot import Revision
from todo_lint.rules.rule import ERROR, WARNING, Example, Finding, Rule
from todo_lint.rules.samples import ADDED, MAIL, RELEASE, changelog

_REWORDED, _MISTYPED = RELEASE.replace("CSV", "TSV"), RELEASE.replace("port", "prot")

C1 = Rule(
    "C1",
    ERROR,
    "A released section was changed or removed",
    "People rely on what a version said when it shipped. Only what a reader sees counts, so a formatter may "
    "run, links may move and `[YANKED]` may be added. A correction is only C6, and a pre-release may be "
    "folded into a later version that keeps its entries. A section may also go back to its first text, or be "
    "edited until it is tagged or on the base. For any other edit, add `<!-- amended: why -->` to the "
    "section in the same change; above the first section, that comment covers them all.",
    bad=Example(changelog(_REWORDED), changelog(RELEASE)),
    good=Example(changelog(_REWORDED, "<!-- amended: it was never CSV -->\n"), changelog(RELEASE)),
)
C2 = Rule(
    "C2",
    ERROR,
    "An entry was added to a released section",
    "When a branch adds an entry under Unreleased and the base releases meanwhile, git merges the entry "
    "into the version that shipped without it, and reports no conflict. `--fix` moves it back. This is a "
    "warning while the release is not on the base yet, and where git-cliff or commitizen writes the file.",
    bad=Example(changelog(RELEASE + MAIL), changelog(RELEASE)),
    good=Example(changelog(RELEASE, unreleased=ADDED + MAIL), changelog(RELEASE)),
)
C6 = Rule(
    "C6",
    WARNING,
    "A released section was corrected",
    "A correction changes spelling (a letter or two within a word), punctuation, case, emphasis or the "
    "release's date. It passes, and is shown because one letter can make another word. A word that is "
    "added, removed or replaced is C1, and so is a change in a number, in code, in a negation, or in the "
    "words of an archive entry.",
    bad=Example(changelog(RELEASE), changelog(_MISTYPED)),
    good=Example(changelog(RELEASE, "<!-- amended: a typo -->\n"), changelog(_MISTYPED)),
)

# Whether a release went back to an earlier text takes a search of the history. Once a rule has so many
# findings, more searches could not change its verdict.
_SEARCHES = 3


def deleted(path: str, holder: Revision) -> Finding:
    """The finding for a changelog that `holder` has, and the change deletes."""
    hint = f"bring it back: `git restore --source={holder.revision[:12]} -- {path}`"
    return C1.at(path, 1, "the changelog was deleted", hint)


class Rewrites:
    """Finds what a change did to released sections. `befores` are those that have a changelog."""

    def __init__(self, change: Change, path: str, befores: Sequence[Revision]) -> None:
        self._change, self._path, self._after = change, path, change.after.changelog_at(path)
        self._comparisons = {
            before: compare(before.changelog_at(self._path), self._after) for before in befores
        }
        self._excuses = Excuses(change, path, befores)
        self._standing: Counter[Rule] = Counter()
        self._strays: list[Piece] = []  # what the one fix takes out of the releases

    def findings(self) -> Iterator[Finding]:
        for section in dict.fromkeys(
            new for comparison in self._comparisons.values() for new in comparison.changed
        ):
            # A before that holds the section just as it is settles the matter.
            holders = {
                before: comparison
                for before, comparison in self._comparisons.items()
                if section not in comparison.added
            }
            if all(section in comparison.changed for comparison in holders.values()):
                yield from self._judge(
                    section, {before: differences_in(holders[before])[section] for before in holders}
                )
        if not self._is_all_amended:
            yield from self._removals()

    def _judge(self, section: Section, against: dict[Revision, Difference]) -> Iterator[Finding]:
        differences = list(against.values())
        if self._excuses.is_amended(section, [difference.old for difference in differences]):
            return
        added, removed = _new_against_all(differences)
        is_retitled = all(difference.retitled for difference in differences)
        spilled = {piece for piece in added if piece.wording in self._spilled}
        loose = set.intersection(*map(_strays, differences)) - spilled
        strays = [piece for piece in added if piece in loose and not section.is_open]
        lines = [*removed.values(), *_other_lines(added, {*strays, *spilled}, removed)]
        if self._is_all_amended:
            lines = []
        elif is_retitled:
            lines.append(section.line)
        holder, old = next(iter(against)), differences[0].old
        corrected = differences[0].corrected if all(differences) and not self._is_all_amended else []
        if not (lines or strays or corrected):
            return
        rule = C1 if lines else C6
        if (strays or self._standing[rule] < _SEARCHES) and self._excuses.is_restored(section, holder):
            return
        if (lines or corrected) and self._excuses.is_published(old, holder):
            self._standing[rule] += 1
            yield self._changed(old, min(lines)) if lines else self._corrected(old, min(corrected))
        is_shipped = bool(strays) and self._excuses.is_shipped(old, holder) and not self._is_regenerated
        if is_shipped:
            self._strays += strays
        for entry in strays:
            if entry.kind == "entry":
                yield self._stray(entry, is_shipped)

    def _changed(self, release: Section, line: int) -> Finding:
        hint = "undo the edit; to mend a mistake, add `<!-- amended: why -->` under the version's heading"
        return C1.at(self._path, line, f"release {release.name} was changed", hint)

    def _corrected(self, release: Section, line: int) -> Finding:
        hint = "check that it still means the same; nothing else is needed"
        return C6.at(self._path, line, f"release {release.name} was corrected", hint)

    def _stray(self, entry: Piece, is_shipped: bool) -> Finding:
        message = f"an entry was added to {entry.section.name}, which is already released"
        if is_shipped:
            hint = "move it under Unreleased: `todo-lint --fix` does that"
            return C2.at(self._path, entry.line, message, hint, fix=self._move_strays)
        message = f"an entry was added to {entry.section.name} after its heading was written"
        hint = "keep it there only if this version will include the work; else move it under Unreleased"
        return C2.at(self._path, entry.line, message, hint, severity=WARNING)

    def _move_strays(self, text: str) -> str:
        changelog = parse_changelog(text)
        found: list[Piece] = []
        strays = set(self._strays)
        for old in dict.fromkeys(piece.section for piece in self._strays):
            wanted = {place for place, piece in _places(old).items() if piece in strays}
            turn = self._after.releases[old.name].index(old)
            for section in changelog.releases.get(old.name, [])[turn : turn + 1]:
                found += [piece for place, piece in _places(section).items() if place in wanted]
        opened = changelog.unreleased
        present = {entry.spelling for entry in opened.entries} if opened else set()
        moves = [
            (entry, heading) for entry, heading in _with_headings(found) if entry.spelling not in present
        ]
        return move_entries(text, moves, found)

    def _removals(self) -> Iterator[Finding]:
        lost: dict[str, int] = {}
        sides = Counter(
            name
            for comparison in self._comparisons.values()
            for name in {old.name for old in comparison.removed}
        )
        for before, comparison in self._comparisons.items():
            lines = _former_lines(comparison) if comparison.removed else {}
            for old in comparison.removed:
                is_ours = sides[old.name] == len(self._change.befores) or not self._was_at_fork(old)
                if is_ours and not _is_folded(old, comparison) and self._excuses.is_published(old, before):
                    lost[old.name] = lines[old]
        last = [self._after.preamble, *self._after.sections][-1].pieces[-1:] if lost else []
        if last and last[0].kind in ("code", "comment") and [*lost][-1] in last[0].text:
            what = "code fence" if last[0].kind == "code" else "comment"
            yield C1.at(self._path, last[0].line, f"this {what} hides released sections", "close it")
            return
        hint = (
            "put it back; `[YANKED]` withdraws a release, and `<!-- amended: why -->` at the top allows this"
        )
        for name, line in lost.items():
            yield C1.at(self._path, line, f"release {name} was removed", hint)

    def _was_at_fork(self, section: Section) -> bool:
        """Whether the release is older than the fork.

        Then the side that lacks it removed it, and was judged for that.
        """
        fork = self._change.history.fork(self._change.befores)
        return bool(fork and find_release(fork.changelog_at(self._path), section))

    @cached_property
    def _is_all_amended(self) -> bool:
        return self._excuses.is_all_amended()

    @cached_property
    def _is_regenerated(self) -> bool:
        """Whether a tool writes the releases from their commits, and so may add the release's own."""
        generator = find_generator(self._change.after.top) if self._after.is_notes else None
        return bool(generator and generator.rewrites)

    @cached_property
    def _spilled(self) -> set[str]:
        """What a release that lost its heading has left in the one above. That is no second fault."""
        removed = (section for comparison in self._comparisons.values() for section in comparison.removed)
        return {piece.wording for section in removed for piece in section.pieces}


def _new_against_all(differences: Sequence[Difference]) -> tuple[list[Piece], dict[Piece, int]]:
    """The pieces added and removed, less what either before had already."""
    added, removed = differences[0].added, differences[0].removed
    for other in differences[1:]:
        also_added, also_removed = set(other.added), {piece.wording for piece in other.removed}
        added = [piece for piece in added if piece in also_added]
        removed = {piece: line for piece, line in removed.items() if piece.wording in also_removed}
    return added, removed


def _strays(difference: Difference) -> set[Piece]:
    """The added entries that replace nothing, with the headings that came along."""
    added, removed = difference.added, difference.removed
    replaced = [piece for piece in removed if not _is_label(piece)]
    if sum(not _is_label(piece) for piece in added) <= len(replaced):
        return set()
    words = {word for piece in replaced for word in piece.body.split()}

    def novelty(piece: Piece) -> float:
        own = piece.body.split()
        return sum(word not in words for word in own) / (len(own) or 1)

    others = sorted((piece for piece in added if not _is_label(piece)), key=novelty)[len(replaced) :]
    entries = {piece for piece in others if piece.kind == "entry"}
    if any(map(_is_label, removed)):
        return entries
    labels = {
        above for above, piece in pairwise(difference.new.pieces) if piece in entries and _is_label(above)
    }
    # A line of text can go along only by becoming the heading.
    return entries | {label for label in labels.intersection(added) if label.level or not label.heading}


def _other_lines(added: list[Piece], settled: set[Piece], removed: dict[Piece, int]) -> list[int]:
    """The lines of the other additions. One that rewords a piece is placed by that piece."""
    reworded = set(removed.values())
    rest = (piece for piece in added if piece not in settled)
    return [piece.line for piece in rest if reworded.isdisjoint(range(piece.line, piece.end + 1))]


def _is_label(piece: Piece) -> bool:
    """A heading, or a line such as "Bug fixes:" that serves as one."""
    is_short = piece.kind == "text" and len(piece.text) < 40
    return piece.kind == "heading" or (is_short and piece.text.endswith((":", "**")))


def _with_headings(strays: Sequence[Piece]) -> Iterator[tuple[Piece, str]]:
    """Each entry with its heading, or with the label that came above it."""
    label = None
    for piece in strays:
        if piece.kind == "entry":
            words = label.text if label and label.section is piece.section else ""
            yield piece, piece.heading or words.strip("*: ")
        else:
            label = piece


def _places(section: Section) -> dict[tuple[str, int], Piece]:
    """Each piece by its words and its turn among those with the same words."""
    seen: Counter[str] = Counter()
    places = {}
    for piece in section.pieces:
        seen[piece.body] += 1
        places[piece.body, seen[piece.body]] = piece
    return places


def _is_folded(prerelease: Section, comparison: Comparison) -> bool:
    """Whether later versions keep all its entries: those that the change writes, or the one it led up to."""
    numbers = split_version(prerelease.version or "")[0]
    later = [
        section
        for section in comparison.after.sections
        if follows(section, prerelease)
        and (section in comparison.new or split_version(section.version or "")[0] == numbers)
    ]
    kept = [piece for section in later for piece in section.pieces]
    spellings = {piece.spelling for piece in kept}
    said: Sequence[Piece] = prerelease.entries or [
        piece for piece in prerelease.pieces if piece.kind == "text"
    ]
    reworded = [reading([piece.body]) for piece in said if piece.spelling not in spellings]
    readings = [reading([piece.body]) for piece in kept] if reworded else []
    return bool(later) and all(any(is_correction(old, new) for new in readings) for old in reworded)


def _former_lines(comparison: Comparison) -> dict[Section, int]:
    """Where each old section would stand now: at the next release that is left."""
    line = comparison.after.text.rstrip().count("\n") + 1
    lines = {}
    for old in reversed(comparison.before.sections):
        lines[old] = line
        if new := find_release(comparison.after, old):
            line = new.line
    return lines


# The edits of a release that are allowed

_AMENDED = Pattern(r"<!-- ?amended ?: ?\S.*-->$", re.IGNORECASE)


class Excuses:
    """Tells whether an edit of a release is one that the rules allow."""

    def __init__(self, change: Change, path: str, befores: Sequence[Revision]) -> None:
        self._change, self._path, self._befores, self._history = change, path, befores, change.history
        self._held: dict[tuple[str, str], bool] = {}

    def is_amended(self, section: Section, was: Sequence[Section]) -> bool:
        return self._adds_amendment(section, was, lambda changelog: find_release(changelog, was[0]))

    def is_all_amended(self) -> bool:
        was = [before.changelog_at(self._path).preamble for before in self._befores]
        return self._adds_amendment(
            self._change.after.changelog_at(self._path).preamble, was, lambda other: other.preamble
        )

    def is_shipped(self, release: Section, holder: Revision) -> bool:
        """Whether it takes no more entries. Until it is pushed, a hand may add some, but no merge."""
        if self._change.on_base and not self._change.is_merge:
            return self.is_published(release, holder)
        return self._has_or_had(self._change.base_files, release, holder)

    def is_published(self, release: Section, holder: Revision) -> bool:
        """Whether others may rely on it: it is tagged, or on the base. On the base, its upstream is asked."""
        published = self._change.published or self._change.base_files
        return self._has_or_had(published, release, holder) or bool(self._history.tags(release.version or ""))

    def is_restored(self, section: Section, holder: Revision) -> bool:
        """Whether it reads as it does on the base, or as it did when it was released."""
        earlier = (
            find_release(files.changelog_at(self._path), section)
            for files in self._originals(section, holder)
        )
        return any(original and not Difference(original, section) for original in earlier)

    def _has_or_had(self, files: Revision | None, release: Section, holder: Revision) -> bool:
        """Whether the files have the release, or once had it.

        With no such files, nothing shows it to be a draft.
        """
        if not files or find_release(files.changelog_at(self._path), release):
            return True
        return self._history.is_ancestor(holder.revision, files.revision)

    def _originals(self, section: Section, holder: Revision) -> Iterator[Revision]:
        change, history = self._change, self._history
        if change.base_files and not change.on_base:
            yield change.base_files
        yield from history.arrivals(holder, self._path, lambda files: self._holds(files, section))
        for tag in history.tags(section.version or ""):
            if history.is_ancestor(tag, holder.revision):
                yield history.at(tag)

    def _holds(self, files: Revision, section: Section) -> bool:
        key = files.revision, section.name
        if key not in self._held:
            changelog = files.changelog_at(self._path)
            others = changelog.walk() if (section.version or "") in changelog.text else ()
            self._held[key] = any(other.name == section.name and not other.is_open for other in others)
        return self._held[key]

    def _adds_amendment(
        self, section: Section, was: Sequence[Section], find: Callable[[Changelog], Section | None]
    ) -> bool:
        """Whether there is an amendment that this change brings, or that an earlier commit brought and the
        base does not have yet.
        """
        fresh = amendments = _amendments(section)
        for old in was:
            fresh = fresh - _amendments(old)
        if fresh or not amendments:
            return bool(fresh)
        published = self._change.published
        return published is not None and bool(
            amendments - _amendments(find(published.changelog_at(self._path)))
        )


def _amendments(section: Section | None) -> Counter[str]:
    if not section or "amended" not in section.text.lower():
        return Counter()
    texts = [section.title, *(piece.body for piece in section.pieces if piece.kind != "code")]
    comments = (comment for text in texts for comment in take_comments(text)[1])
    return Counter("".join(comment.split()) for comment in comments if _AMENDED.match(comment))
