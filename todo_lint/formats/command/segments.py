"""A command line taken apart once: every program it runs, in order, with what is known about it."""

from __future__ import annotations

from functools import lru_cache

from todo_lint.formats.command.calls import Call, calls_of
from todo_lint.formats.command.runners import RUNNERS, runner_of
from todo_lint.formats.command.shell import Step, parse

REMEMBERED = 16_384  # commands; several rules ask about each, and a backlog repeats them

_NO_CALL = Call("", [])


class Segment:
    """A step of the shell's grammar, seen as the programs it runs."""

    __slots__ = ("body", "call", "calls", "is_piped", "previous", "runner", "step", "substituted")

    def __init__(self, step: Step, previous: Segment | None, is_piped: bool) -> None:
        self.step = step
        self.previous = previous  # in the same chain
        self.is_piped = is_piped or step.then == "|"  # by itself or as part of a group
        self.calls = calls_of(step.words)
        self.call = self.calls[-1] if self.calls else _NO_CALL  # the program behind the wrappers
        self.runner = runner_of(self.calls) if self.calls else RUNNERS["set"]
        self.body = _chain(step.body, self.is_piped)
        self.substituted = [_chain(steps, False) for steps in step.substituted]

    @property
    def joined_by(self) -> str:
        """The operator before this segment; empty for the first of a chain."""
        return self.previous.step.then if self.previous else ""


def _chain(steps: list[Step], is_piped: bool) -> list[Segment]:
    chain: list[Segment] = []
    for step in steps:
        chain.append(Segment(step, chain[-1] if chain else None, is_piped))
    return chain


def flatten(chain: list[Segment]) -> list[Segment]:
    """Every segment, also those in groups and substitutions, in the order they start."""
    segments = []
    for segment in chain:
        for inner in segment.substituted:
            segments += flatten(inner)
        segments.append(segment)
        segments += flatten(segment.body)
    return segments


@lru_cache(maxsize=REMEMBERED)
def take_apart(command: str) -> list[Segment]:
    """The top-level chain of a command. Raises ShellError if no shell could run it."""
    return _chain(parse(command), False)
