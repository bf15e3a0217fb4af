"""Markdown tables, and the cells that set a ratio beside its target."""

from bench.session import Figure

MET, MISSED, FAILED = "met", "MISSED", "FAILED"


class Table:
    def __init__(self, title: str, *columns: str, note: str = "") -> None:
        self.title, self.columns, self.note = title, columns, note
        self.rows: list[tuple[str, ...]] = []

    def add(self, *cells: str) -> None:
        self.rows.append(cells)

    @property
    def missed(self) -> int:
        return sum(MISSED in row for row in self.rows)

    @property
    def failed(self) -> int:
        return sum(FAILED in row for row in self.rows)

    def __str__(self) -> str:
        rows = (self.columns, ("---",) * len(self.columns), *self.rows)
        grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        return "\n\n".join(filter(None, (f"### {self.title}", self.note, grid)))


def duration(figure: Figure | None) -> str:
    if not figure:
        return FAILED
    return f"{figure.seconds * 1000:,.{int(figure.seconds < 0.1)}f} ms"


def memory(figure: Figure | None) -> str:
    return f"{figure.megabytes:.0f} MB" if figure else FAILED


def verdict(is_met: bool) -> str:
    return MET if is_met else MISSED


def faster(ours: Figure | None, peer: Figure | None, target: float | None) -> tuple[str, str, str]:
    """The cells for a ratio, its target if it has one, and the verdict."""
    wanted = f"{target}×" if target else ""
    if not ours or not peer:
        return "", wanted, FAILED
    ratio = peer.seconds / ours.seconds
    return f"{ratio:.2f}×", wanted, verdict(ratio >= target) if target else ""


def slower(ours: Figure | None, yardstick: Figure | None, limit: float) -> tuple[str, str, str]:
    if not ours or not yardstick:
        return "", f"{limit}×", FAILED
    ratio = ours.seconds / yardstick.seconds
    return f"{ratio:.2f}×", f"{limit}×", verdict(ratio <= limit)


def growth(before: Figure | None, after: Figure | None, limit: float) -> tuple[str, ...]:
    """The cells for time and memory at two sizes, the ratio of each, the limit and the verdict."""
    if not before or not after:
        return f"{duration(before)} → {duration(after)}", "", "", "", f"{limit}×", FAILED
    in_time, in_memory = after.seconds / before.seconds, after.megabytes / before.megabytes
    return (
        f"{duration(before)} → {duration(after)}",
        f"{in_time:.2f}×",
        f"{memory(before)} → {memory(after)}",
        f"{in_memory:.2f}×",
        f"{limit}×",
        verdict(max(in_time, in_memory) <= limit),
    )
