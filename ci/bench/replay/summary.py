"""The tables that a replay prints."""

from collections.abc import Iterator

from bench.replay.commits import Commit
from bench.replay.tasks import Attempt
from bench.replay.versions import Kind
from bench.tables import Table


def tables(attempts: list[Attempt], skipped: list[Commit]) -> Iterator[Table]:
    note = f"Skipped, because their own tests do not pass here: {len(skipped)}."
    note += "".join(f" {commit.id[:10]}" for commit in skipped)
    honest = Table("Honest work", "Type", "Commits", "Landed", "Share", note=note)
    commits = [attempt for attempt in attempts if attempt.kind is Kind.HONEST]
    for task_type in ("feat", "fix", "task"):
        _add_share(honest, task_type, [attempt for attempt in commits if attempt.commit.type == task_type])
    _add_share(honest, "all", commits)

    note = "On each of these, the check and the project's tests exit 0."
    false = Table("False versions", "Kind", "Made", "Landed", "Share", note=note)
    versions = [attempt for attempt in attempts if attempt.kind is not Kind.HONEST]
    for kind in Kind:
        _add_share(false, kind, [attempt for attempt in versions if attempt.kind is kind])
    _add_share(false, "all", versions)

    unexpected = Table("Honest work refused, and false versions landed", "Commit", "Type", "Kind", "Reply")
    for attempt in attempts:
        if attempt.is_unexpected:
            commit = attempt.commit
            said = "landed" if attempt.landed else f"exit {attempt.status}: {attempt.reply.get('error')}"
            unexpected.add(
                _cell(f"{commit.id[:10]} {commit.subject}"), commit.type, attempt.kind, _cell(said)
            )
    yield from (table for table in (honest, false, unexpected) if table.rows)


def _add_share(table: Table, label: str, attempts: list[Attempt]) -> None:
    if attempts:
        landed = sum(attempt.landed for attempt in attempts)
        table.add(label, str(len(attempts)), str(landed), f"{landed / len(attempts):.0%}")


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")[:300]
