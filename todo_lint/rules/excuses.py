"""The edits of a release that are allowed."""

from __future__ import annotations

import re
from collections import Counter

from todo_lint.formats.changelog.compare import find_release
from todo_lint.formats.changelog.difference import Difference
from todo_lint.formats.inline import take_comments
from todo_lint.formats.text import Pattern

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from todo_lint.formats.changelog.model import Changelog, Section
    from todo_lint.repo.change import Change
    from todo_lint.repo.snapshot import Revision

_AMENDED = Pattern(r"<!-- ?amended ?: ?\S.*-->$", re.IGNORECASE)


class Excuses:
    def __init__(self, change: Change, befores: Sequence[Revision]) -> None:
        self._change, self._befores, self._history = change, befores, change.history
        self._releases_at: dict[str, frozenset[str]] = {}

    def is_amended(self, section: Section, was: Sequence[Section]) -> bool:
        return self._adds_amendment(section, was, lambda changelog: find_release(changelog, was[0]))

    def is_all_amended(self) -> bool:
        was = [before.changelog.preamble for before in self._befores]
        return self._adds_amendment(self._change.after.changelog.preamble, was, lambda other: other.preamble)

    def is_shipped(self, release: Section, holder: Revision) -> bool:
        """Whether it takes no more entries. Until it is pushed, a hand may add some, but no merge."""
        if self._change.on_base and not self._change.is_merge:
            return self.is_published(release, holder)
        return self._has_or_had(self._change.base_files, release, holder)

    def is_published(self, release: Section, holder: Revision) -> bool:
        """Whether others may rely on it: it is tagged, or on the base. On the base, its upstream is asked."""
        published = self._history.published or self._change.base_files
        return self._has_or_had(published, release, holder) or bool(self._history.tags(release.version or ""))

    def is_restored(self, section: Section, holder: Revision) -> bool:
        """Whether it reads as it does on the base, or as it did when it was released."""
        earlier = (find_release(files.changelog, section) for files in self._originals(section, holder))
        return any(original and not Difference(original, section) for original in earlier)

    def _has_or_had(self, files: Revision | None, release: Section, holder: Revision) -> bool:
        """With no such files, nothing shows the release to be a draft."""
        if not files or find_release(files.changelog, release):
            return True
        return self._history.is_ancestor(holder.revision, files.revision)

    def _originals(self, section: Section, holder: Revision) -> Iterator[Revision]:
        change, history = self._change, self._history
        if change.base_files and not change.on_base:
            yield change.base_files
        yield from history.arrivals(
            holder, change.settings.changelog, lambda files: self._holds(files, section)
        )
        for tag in history.tags(section.version or ""):
            if history.is_ancestor(tag, holder.revision):
                yield history.at(tag)

    def _holds(self, files: Revision, section: Section) -> bool:
        if files.revision not in self._releases_at:
            self._releases_at[files.revision] = frozenset(files.changelog.releases)
        return section.name in self._releases_at[files.revision]

    def _adds_amendment(
        self, section: Section, was: Sequence[Section], find: Callable[[Changelog], Section | None]
    ) -> bool:
        """One that this change brings, or that an earlier commit brought and the base does not have yet."""
        fresh = amendments = _amendments(section)
        for old in was:
            fresh = fresh - _amendments(old)
        if fresh or not amendments:
            return bool(fresh)
        published = self._history.published
        return published is not None and bool(amendments - _amendments(find(published.changelog)))


def _amendments(section: Section | None) -> Counter[str]:
    if not section or "amended" not in section.text.lower():
        return Counter()
    texts = [section.title, *(piece.body for piece in section.pieces if piece.kind != "code")]
    comments = (comment for text in texts for comment in take_comments(text)[1])
    return Counter("".join(comment.split()) for comment in comments if _AMENDED.match(comment))
