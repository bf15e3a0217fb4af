"""D2 to D6: a new archive entry is well formed, true to its task, and the only one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from todo_lint.formats.changelog.compare import compare
from todo_lint.formats.changelog.model import PARTS, SIGNED_OFF, Entry, heading_name, parse_changelog
from todo_lint.formats.ids import KINDS, covers, prefix_of, root_of
from todo_lint.formats.markdown import code
from todo_lint.formats.text import Edit
from todo_lint.formats.tree.model import PLACEHOLDER
from todo_lint.repo.change import Change
from todo_lint.rules.rule import ERROR, WARNING, Finding, Rule
from todo_lint.rules.samples import ADDED, CHILD, ENTRY, drain

OTHER_TYPES = ("chore", "build", "ci", "docs", "perf", "refactor", "revert", "style", "test")
_FOR_ANY_PREFIX = ("Deprecated", "Removed", "Security")
_BY_WEIGHT = ("FEAT", "TASK", "FIX")
_GOOD = drain(ADDED + ENTRY)

D2 = Rule(
    "D2",
    ERROR,
    "A new archive entry is malformed",
    "An entry that a task ID leads is the task's permanent record, and tools read it. It starts with a "
    f"root's ID, `(type):` and a title. Its parts follow in the order {', '.join(PARTS)}.",
    bad=drain(ADDED + ENTRY.replace(" (feat):", ":")),
    good=_GOOD,
)
D3 = Rule(
    "D3",
    ERROR,
    "An archive entry's heading or type does not fit its ID",
    "FEAT is `feat` under Added, FIX is `fix` under Fixed, and TASK is any other Conventional Commits type "
    "under Changed. Deprecated, Removed and Security take all three, and a `!` may follow the type. The "
    "next version is proposed from these.",
    bad=drain("### Fixed\n\n" + ENTRY),
    good=_GOOD,
)
D4 = Rule(
    "D4",
    ERROR,
    "`Includes:` does not match the drained tree",
    "A descendant counts as archived only if `Includes:` names it. Left out, it would fail the tasks that "
    "depend on it. Name an abandoned one after `Dropped:`.",
    bad=drain(ADDED + ENTRY, CHILD),
    good=drain(ADDED + ENTRY.replace("\n", " Includes: FEAT-001.1.\n"), CHILD),
)
D5 = Rule(
    "D5",
    ERROR,
    "An archive entry does not say how it was validated",
    "A task is closed by running its `Done when` commands, and `Validated:` records them. Leaving out one "
    "of the root's gets a warning, unless the entry has a waiver. Only a manual task may have "
    "`signed off, WHAT` in their place.",
    bad=drain(ADDED + "- **FEAT-001** (feat): Export invoices.\n"),
    good=_GOOD,
)
D6 = Rule(
    "D6",
    ERROR,
    "An ID is archived twice",
    "Either a merge doubled the entry, or two tasks share an ID. A backport is archived once in each of "
    "two releases, which is fine.",
    bad=drain(ADDED + ENTRY + ENTRY),
    good=_GOOD,
)


def new_entries(change: Change) -> list[Entry]:
    """The archive entries that no before has word for word."""
    found: list[Entry] | None = None
    for before in change.befores:
        comparison = compare(before.archive, change.after.archive)
        known = {entry.record for entry in comparison.old_entries}
        fresh = [entry for entry in comparison.new_entries if entry.record not in known and entry.id]
        found = fresh if found is None else [*filter(set(fresh).__contains__, found)]
    # A file that has just come is all old, but for the tasks that it takes from the tree.
    return [
        entry
        for entry in found or ()
        if any(
            before.text(before.path_of(entry)) is not None or entry.id in before.tree.by_id
            for before in change.befores
        )
    ]


def _earlier_versions(change: Change) -> dict[str, list[Entry]]:
    """Find by ID what the entries were that the change only edits."""
    found: dict[str, list[Entry]] = {}
    for before in change.befores:
        for entry in compare(before.archive, change.after.archive).old_entries:
            for task_id in entry.ids:
                found.setdefault(task_id, []).append(entry)
    return found


def check_entries(
    change: Change, entries: Sequence[Entry], omitted: dict[str, list[str]]
) -> Iterator[Finding]:
    """Judge the new entries, less the faults that they had before an edit.

    `omitted` holds the descendants, by root, that left the tree without a trace.
    """
    moves = _Moves()
    earlier = cache(lambda: _earlier_versions(change))
    for entry in entries:
        found = list(_faults(change, entry, omitted.get(entry.id or "", []), moves))
        olds = earlier().get(entry.id or "", []) if found else []
        old_faults = {finding.rule for old in olds for finding in _faults(change, old, [], _Moves())}
        yield from (finding for finding in found if finding.rule not in old_faults)
    yield from _doubles(change)


def _faults(change: Change, entry: Entry, omitted: list[str], moves: _Moves) -> Iterator[Finding]:
    path, task_id = change.after.path_of(entry), entry.id or ""
    if flaw := _flaw(entry):
        form = f"**{root_of(task_id)}** ({KINDS[prefix_of(task_id)][1]}): Title. Validated: `command`."
        yield D2.at(path, entry.line, f"the entry for {task_id} {flaw[0]}", flaw[1] or f"write it as: {form}")
        return
    yield from _misfit(path, entry, moves if entry.section is change.after.archive.unreleased else None)
    omitted = [child for child in omitted if not covers(entry.dropped, child)]
    if foreign := [
        named for named in (*entry.includes, *entry.dropped) if not named.startswith(f"{task_id}.")
    ]:
        message = f"the entry for {task_id} names {', '.join(foreign)}, not among its descendants"
        yield D4.at(path, entry.line, message, "take it out; each root has an entry of its own")
    elif omitted:
        message = f"the entry for {task_id} leaves out {', '.join(omitted)}"
        yield D4.at(
            path, entry.line, message, "add each to `Includes:`, or to `Dropped:` if it was abandoned"
        )
    olds = [root for before in change.befores if (root := before.tree.by_id.get(task_id))]
    roots = [root.commands for root in olds if root.commands]
    wanted = ", ".join(map(code, roots[0])) if roots else "`command`"
    if entry.signed_off:
        if any(old.has_check for old in olds):
            message = f"{task_id} is signed off, but it has a command"
            yield D5.at(path, entry.line, message, f"run and record {wanted}")
    elif not entry.validated:
        wanted = f"{SIGNED_OFF}, WHAT" if any(old.is_manual for old in olds) else wanted
        yield D5.at(
            path, entry.line, f"the entry for {task_id} has no `Validated:`", f"add: Validated: {wanted}."
        )
    elif roots and task_id not in change.after.tree.by_id and not _accounts_for(entry, roots):
        message = f"{task_id} was validated with other commands than its `Done when`"
        yield D5.at(path, entry.line, message, f"run and record {wanted}", severity=WARNING)


def _accounts_for(entry: Entry, checks: Sequence[Sequence[str]]) -> bool:
    """Whether it records one of its task's checks whole, or has a waiver, as a corrected check does."""
    recorded = _plain([*entry.validated, PLACEHOLDER])
    return bool(entry.waived) or any(_plain(check) <= recorded for check in checks)


def _flaw(entry: Entry) -> tuple[str, str] | None:
    """What is wrong with its form, and a hint if the usual one will not do."""
    order = [PARTS.index(name) for name in entry.part_names]
    if "." in (entry.id or ""):
        return (
            "is led by a child's ID",
            "only a root is drained; its entry names the children after `Includes:`",
        )
    if not entry.type:
        return "has no `(type):` after the ID", ""
    if not entry.title:
        return "has no title", ""
    if order != sorted(set(order)):
        return "has its parts out of order", f"write each once, in the order {', '.join(PARTS)}"
    return None


def _misfit(path: str, entry: Entry, moves: _Moves | None) -> Iterator[Finding]:
    task_id = entry.id or ""
    heading, usual = KINDS[prefix_of(task_id)]
    types = OTHER_TYPES if usual in OTHER_TYPES else (usual,)
    if heading_name(entry.heading) not in (heading, *_FOR_ANY_PREFIX) and _decides_the_heading(entry):
        message = f"{task_id} stands under {entry.heading or 'no heading'}, and belongs under {heading}"
        fix = moves.add(entry.whole.id or "", heading) if moves else None
        yield D3.at(path, entry.line, message, f"move it under `### {heading}`", fix=fix)
    elif (entry.type or "").removesuffix("!") not in types:
        yield D3.at(path, entry.line, f"{task_id} has the type {entry.type}", f"use {', '.join(types)}")


def _decides_the_heading(entry: Entry) -> bool:
    """Of the tasks that share a bullet, the one that counts most towards the next version does."""
    return entry is min(entry.whole.records, key=lambda record: _BY_WEIGHT.index(prefix_of(record.id or "")))


class _Moves:
    """The one edit that takes every misplaced entry to its heading."""

    def __init__(self) -> None:
        self._headings: dict[str, str] = {}

    def add(self, task_id: str, heading: str) -> Edit:
        self._headings[task_id] = heading
        return self._apply

    def _apply(self, text: str) -> str:
        from todo_lint.formats.changelog.edit import move_entries

        section = parse_changelog(text).unreleased
        entries = [entry for entry in (section.entries if section else ()) if entry.id in self._headings]
        moves = ((entry, self._headings[entry.id or ""]) for entry in entries)
        return move_entries(text, [move for move in moves if heading_name(move[0].heading) != move[1]])


def _doubles(change: Change) -> Iterator[Finding]:
    after, path = change.after.archive, change.settings.archive
    gains, fresh = [], set()
    for before in change.befores:
        if before.text(path) is not None:
            comparison = compare(before.archive, after)
            old, new = (
                Counter(e.text for e in side) for side in (comparison.old_entries, comparison.new_entries)
            )
            came = [entry for entry in comparison.new_entries if new[entry.text] > old[entry.text]]
            had = [entry for entry in comparison.old_entries if new[entry.text] != old[entry.text]]
            gains.append(_count_ids(came) - _count_ids(had))
            fresh.update(came)
    reported = set()
    for task_id in gains[0] if gains else ():
        entries = list(after.archive_entries(task_id)) if all(task_id in gain for gain in gains) else []
        sections = {entry.section for entry in entries if not entry.section.is_open}
        if len(entries) < 2 or len(sections) == len(entries):
            continue
        # The later of the two, but never one that has shipped and cannot be touched.
        entry = max(entries, key=lambda copy: (copy in fresh or copy.section.is_open, copy.line))
        if entry not in reported:
            reported.add(entry)
            other = next((copy for copy in entries if copy is not entry), entry)
            hint = "keep one entry; if they are two tasks, give this one the next free ID"
            yield D6.at(
                change.after.path_of(entry),
                entry.line,
                f"{task_id} is archived on line {other.line} too",
                hint,
            )


def _count_ids(entries: Sequence[Entry]) -> Counter[str]:
    return Counter(task_id for entry in entries for task_id in entry.ids)


def _plain(commands: Sequence[str]) -> set[str]:
    return {" ".join(command.split()) for command in commands}
