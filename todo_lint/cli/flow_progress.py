"""The progress of `todo-flow run`: a line for each event, and on a terminal a live row for each job."""

import os
import re
import time
from contextlib import suppress
from typing import NamedTuple, Self, TextIO

from todo_lint.cli.reporting import harmless
from todo_lint.report.replies import block_text
from todo_lint.steps.finish.attempts import ATTEMPTS
from todo_lint.store.errors import listed
from todo_lint.unattended.events import Fate, Outcome, Progress, Step

_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_ERASE_ROW_ABOVE, _NO_WRAP, _WRAP = "\x1b[F\x1b[2K", "\x1b[?7l", "\x1b[?7h"
_DOING = {
    Step.STARTED: "starting",
    Step.AGENT_STARTED: "agent",
    Step.PROVING: "proving",
    Step.QUEUED: "queued",
}


class _Row(NamedTuple):
    title: str
    doing: str
    since: float
    output: str = ""


class Display:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._is_live = stream.isatty() and os.environ.get("TERM") != "dumb"
        self._rows: dict[str, _Row] = {}
        self._drawn: list[str] = []
        self._began = time.monotonic()
        self._landed = self._blocked = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("", [])

    def show(self, news: Progress | Outcome | None) -> None:
        line = ""
        if news and news.task:
            self._follow(news.task["id"], news)
            if text := _progress_text(news) if isinstance(news, Progress) else _outcome_text(news):
                line = harmless(f"{time.strftime('%H:%M:%S')} {news.task['id']} {text}\n")
        elif isinstance(news, Progress):
            line = harmless(f"{time.strftime('%H:%M:%S')} {_retry_text(news)}\n")
        if line or not news:
            self._draw(line, self._live_rows() if self._is_live else [])

    def _follow(self, task_id: str, news: Progress | Outcome) -> None:
        if isinstance(news, Outcome):
            self._rows.pop(task_id, None)
            self._landed += news.fate is Fate.LANDED
            self._blocked += news.fate is Fate.BLOCKED
        elif news.step in _DOING:
            self._rows[task_id] = _Row(news.task["title"], _DOING[news.step], time.monotonic())
        elif news.step is Step.OUTPUT and task_id in self._rows:
            self._rows[task_id] = self._rows[task_id]._replace(output=_ESCAPES.sub("", news.detail))

    def _live_rows(self) -> list[str]:
        columns, height = os.get_terminal_size(self._stream.fileno())
        rows = [
            f"  {task_id:<12} {row.doing:<8} {_clock(row.since):>7}  "
            + " · ".join(filter(None, (row.title[:40], row.output)))
            for task_id, row in self._rows.items()
        ]
        totals = f"{len(rows)} at work · {self._landed} landed · {self._blocked} blocked"
        shown = ["", *rows[: max((height or 24) - 3, 0)], f"{totals} · {_clock(self._began)}"]
        return [harmless(row).expandtabs(1)[: (columns or 80) - 1] for row in shown]

    def _draw(self, line: str, rows: list[str]) -> None:
        """Add the line above the live rows, and draw those anew."""
        if not line and rows == self._drawn:
            return
        erase = _ERASE_ROW_ABOVE * len(self._drawn)
        # A wide character could wrap a row, which would then not be erased whole.
        live = _NO_WRAP + "".join(f"{row}\n" for row in rows) + _WRAP if rows else ""
        self._drawn = rows
        with suppress(OSError):  # a reader that has gone is no reason to stop the work
            print(erase + line + live, end="", file=self._stream, flush=True)


def _progress_text(news: Progress) -> str | None:
    task = news.task
    attempt = ", ".join(filter(None, (f"attempt {task['attempts'] + 1}/{ATTEMPTS}", task["model"])))
    return {
        Step.STARTED: f"started: {task['title']}",
        Step.AGENT_STARTED: f"agent at work ({attempt}), log: {news.detail}",
        Step.STAGED: f"new files staged: {listed(news.files, 200)}",
        Step.PROVING: "proving",
        Step.QUEUED: f"waits to land, behind {news.detail}",
        Step.RETRYING: _retry_text(news),
        Step.FAILED: f"failed: {news.detail}",
        Step.SENT_BACK: f"goes back to the agent, with no attempt spent: {news.detail}",
    }.get(news.step)


def _retry_text(news: Progress) -> str:
    return f"will try again: {news.detail}"


def _outcome_text(outcome: Outcome) -> str | None:
    reason = outcome.reason.partition("\n")[0]
    return {
        Fate.LANDED: "landed",
        Fate.MERGED: "merged into its parent",
        Fate.IN_REVIEW: "is proved, and waits for a review",
        Fate.PULL_REQUEST: "is proved, and needs its pull request",
        Fate.SPLIT: "was split",
        Fate.BLOCKED: f"blocked: {block_text(reason)}",
        Fate.TAKEN_AWAY: "is no longer this run's to work on",
        Fate.STUCK: f"could not be finished: {reason}",
        Fate.FAILED_AT_ONCE: f"put off: {reason}",
        Fate.CANNOT_START: f"put off: {reason}",
        Fate.HALTED: f"stopped: {reason}",
    }.get(outcome.fate)


def _clock(since: float) -> str:
    minutes, seconds = divmod(int(time.monotonic() - since), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"
