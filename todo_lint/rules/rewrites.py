"""What a change did to released sections, told as C1 and C2. Imported only when one of them differs."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from itertools import pairwise

from todo_lint.formats.changelog.compare import compare, find_release
from todo_lint.formats.changelog.difference import Difference
from todo_lint.formats.changelog.edit import move_entries
from todo_lint.formats.changelog.parse import parse_changelog
from todo_lint.rules.excuses import Excuses
from todo_lint.rules.rule import WARNING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from todo_lint.formats.changelog.compare import Comparison
    from todo_lint.formats.changelog.model import Piece, Section
    from todo_lint.repo.change import Change
    from todo_lint.repo.snapshot import Revision
    from todo_lint.rules.rule import Finding, Rule


class Rewrites:
    def __init__(self, change: Change, befores: Sequence[Revision], changed: Rule, added: Rule) -> None:
        self._change, self._path, self._after = change, change.settings.changelog, change.after.changelog
        self._changed, self._added = changed, added
        self._comparisons = {before: compare(before.changelog, self._after) for before in befores}
        self._excuses = Excuses(change, befores)
        self._strays: list[Piece] = []  # what the one fix takes out of the releases

    def findings(self) -> Iterator[Finding]:
        for section in dict.fromkeys(new for one in self._comparisons.values() for new in one.changed):
            # A before that holds the section just as it is settles the matter.
            holders = {before: one for before, one in self._comparisons.items() if section not in one.added}
            if all(section in one.changed for one in holders.values()):
                yield from self._judge(
                    section, {before: one.changed[section] for before, one in holders.items()}
                )
        if not self._is_all_amended:
            yield from self._removals()

    def _judge(self, section: Section, versions: dict[Revision, Section]) -> Iterator[Finding]:
        if self._excuses.is_amended(section, list(versions.values())):
            return
        differences = [Difference(old, section) for old in versions.values()]
        added, removed = _new_against_all(differences)
        is_retitled = all(one.retitled for one in differences)
        spilled = {piece for piece in added if piece.wording in self._spilled}
        loose = set.intersection(*map(_strays, differences)) - spilled
        strays = [piece for piece in added if piece in loose and not section.is_open]
        lines = [*removed.values(), *_other_lines(added, {*strays, *spilled}, removed)]
        lines = [] if self._is_all_amended else [section.line] * is_retitled + lines
        holder, old = next(iter(versions.items()))
        if not (lines or strays) or self._excuses.is_restored(section, holder):
            return
        if lines and self._excuses.is_published(old, holder):
            hint = "undo the edit; to mend a mistake, add `<!-- amended: why -->` under the version's heading"
            yield self._changed.at(self._path, min(lines), f"release {old.name} was changed", hint)
        is_shipped = bool(strays) and self._excuses.is_shipped(old, holder)
        if is_shipped:
            self._strays += strays
        for entry in strays:
            if entry.kind == "entry":
                yield self._stray(entry, is_shipped)

    def _stray(self, entry: Piece, is_shipped: bool) -> Finding:
        message = f"an entry was added to {entry.section.name}, which is already released"
        if is_shipped:
            hint = "move it under Unreleased: `todo-lint --fix` does that"
            return self._added.at(self._path, entry.line, message, hint, fix=self._move_strays)
        message = f"an entry was added to {entry.section.name} after its heading was written"
        hint = "keep it there only if this version will include the work; else move it under Unreleased"
        return self._added.at(self._path, entry.line, message, hint, severity=WARNING)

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
        moves = [(one, heading) for one, heading in _with_headings(found) if one.spelling not in present]
        return move_entries(text, moves, found)

    def _removals(self) -> Iterator[Finding]:
        lost: dict[str, int] = {}
        sides = Counter(
            name for one in self._comparisons.values() for name in {old.name for old in one.removed}
        )
        for before, comparison in self._comparisons.items():
            lines = _former_lines(comparison) if comparison.removed else {}
            for old in comparison.removed:
                is_ours = sides[old.name] == len(self._change.befores) or not self._was_at_fork(old)
                if is_ours and self._excuses.is_published(old, before):
                    lost[old.name] = lines[old]
        last = [self._after.preamble, *self._after.sections][-1].pieces[-1:] if lost else []
        if last and last[0].kind in ("code", "comment") and [*lost][-1] in last[0].text:
            what = "code fence" if last[0].kind == "code" else "comment"
            yield self._changed.at(
                self._path, last[0].line, f"this {what} hides released sections", "close it"
            )
            return
        hint = (
            "put it back; `[YANKED]` withdraws a release, and `<!-- amended: why -->` at the top allows this"
        )
        for name, line in lost.items():
            yield self._changed.at(self._path, line, f"release {name} was removed", hint)

    def _was_at_fork(self, section: Section) -> bool:
        """Then the side that lacks it removed it, and was judged for that."""
        fork = self._change.history.fork(self._change.befores)
        return bool(fork and find_release(fork.changelog, section))

    @cached_property
    def _is_all_amended(self) -> bool:
        return self._excuses.is_all_amended()

    @cached_property
    def _spilled(self) -> set[str]:
        """What a release that lost its heading has left in the one above. That is no second fault."""
        removed = (section for one in self._comparisons.values() for section in one.removed)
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


def _former_lines(comparison: Comparison) -> dict[Section, int]:
    """Where each old section would stand now: at the next release that is left."""
    line = comparison.after.text.rstrip().count("\n") + 1
    lines = {}
    for old in reversed(comparison.before.sections):
        lines[old] = line
        if new := find_release(comparison.after, old):
            line = new.line
    return lines
