"""C1 and C2: what has been released stays as it was."""

from __future__ import annotations

from todo_lint.formats.changelog.compare import compare
from todo_lint.rules import sections
from todo_lint.rules.rule import ERROR, Example, Rule
from todo_lint.rules.samples import ADDED, MAIL, RELEASE, changelog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from todo_lint.repo.change import Change
    from todo_lint.rules.rule import Finding

_REWORDED = RELEASE.replace("CSV", "TSV")

C1 = Rule(
    "C1",
    ERROR,
    "A released section was changed or removed",
    "People rely on what a version said when it shipped. Only what a reader sees counts, so a formatter may "
    "run, links may move and `[YANKED]` may be added. A section may also go back to its first text, or be "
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
    "warning while the release is not on the base yet.",
    bad=Example(changelog(RELEASE + MAIL), changelog(RELEASE)),
    good=Example(changelog(RELEASE, unreleased=ADDED + MAIL), changelog(RELEASE)),
)


def check(change: Change) -> Iterator[Finding]:
    path = change.settings.changelog
    if any(before.damage(path) for before in change.befores):
        return
    holders = [before for before in change.befores if before.text(path) is not None]
    if change.after.text(path) is None:
        fork = change.history.fork(change.befores) if 0 < len(holders) < len(change.befores) else None
        if holders and not (fork and fork.text(path) is not None):
            hint = f"bring it back: `git restore --source={holders[0].revision[:12]} -- {path}`"
            yield C1.at(path, 1, "the changelog was deleted", hint)
        return
    comparisons = [compare(before.changelog, change.after.changelog) for before in holders]
    found: list[Finding] = []
    if any(one.changed or one.removed for one in comparisons):
        from todo_lint.rules.rewrites import Rewrites

        found += Rewrites(change, holders, C1, C2).findings()
    # A release whose heading now says Unreleased was changed, and is not judged as an open section besides.
    reported = {finding.line for finding in found}
    sources = (new for one in comparisons for new in one.changed if new.is_open and new.line in reported)
    reopened = {line for new in sources for line in range(new.line, new.line + len(new.lines))}
    yield from found
    yield from (finding for finding in sections.check(change, comparisons) if finding.line not in reopened)
