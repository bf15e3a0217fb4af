"""What the output of a verification command says about the tests it ran."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from todo_lint.formats.command.runners import SCRIPT, TEST, idle_option
from todo_lint.formats.command.segments import Segment, flatten, take_apart
from todo_lint.formats.command.shell import ShellError
from todo_lint.formats.command.summaries import READERS, UNCOUNTED
from todo_lint.formats.text import Pattern

_ESCAPES = Pattern(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\(B)")
_NO_NETWORK = Pattern(
    r"temporary failure (?:in name resolution|resolving)|name or service not known|nodename nor servname"
    r"|could(?: not|n't) resolve (?:host|proxy)|unable to resolve host|failed to lookup address"
    r"|getaddrinfo (?:failed|enotfound|eai_again)|no such host|network is unreachable|\benetunreach\b"
    r"|unknownhostexception|err_internet_disconnected|err_name_not_resolved|dial tcp: lookup ",
    re.IGNORECASE,
)
# Assertions, test titles and quoted source code mention such errors without suffering them.
_ONLY_A_MENTION = Pattern(
    r"assert|expect|\bwant\b|\bgot\b|received|\bactual\b|mock|side_effect|\braise\b|\bthrow\b|\bmatch="
    r"|^\s*(?:[-+>#✓✔✕✖×●]|ok |not ok |\d+\) |\d+ \||(?:left|right):)|\bPASS(?:ED)?\b|\bSKIPPED\b|\.\.\. ok$"
    r"|localhost|127\.0\.0\.1|\[::1\]|\.(?:invalid|test|example)\b(?![.\w])",
    re.IGNORECASE,
)


@dataclass
class Counts:
    """Skipped tests count as neither passed nor failed, so two zeros mean that no test ran."""

    passed: int = 0
    failed: int = 0
    failures: list[str] = field(default_factory=list)  # sorted; fewer than `failed` if the runner hid some


def read_counts(command: str, output: str) -> Counts | None:
    """The sum of all test summaries in the output; None if only the exit status can tell."""
    text = _plain(output)
    tallies = [tally for read in READERS if (tally := read(text))]
    if not tallies:
        return Counts() if any(map(_owes_a_summary, _segments(command))) else None
    failures = {name for tally in tallies for name in tally.failures}
    counts = Counts(sum(t.passed for t in tallies), sum(t.failed for t in tallies), sorted(failures))
    # Tests ran that nobody counted: a number for the rest alone would be taken for a loss.
    return None if UNCOUNTED in tallies and not counts.failed else counts


def counting_environment(command: str, environ: Mapping[str, str]) -> dict[str, str]:
    """The whole environment to run the command in, such that its runners name every test."""
    environment = dict(environ)
    if any(_may_run_go_tests(segment) for segment in _segments(command)):
        environment["GOFLAGS"] = f"{environ.get('GOFLAGS', '')} -test.v=true".strip()
    return environment


def lacks_network(output: str) -> bool:
    """Whether the output shows that a name could not be resolved or the network not be reached."""
    lines = _plain(output).split("\n")
    return any(_NO_NETWORK.search(line) and not _ONLY_A_MENTION.search(line) for line in lines)


def _plain(output: str) -> str:
    return _ESCAPES.sub("", output).replace("\r\n", "\n").replace("\r", "\n")


def _segments(command: str) -> list[Segment]:
    try:
        return flatten(take_apart(command))
    except ShellError:
        return []


def _owes_a_summary(segment: Segment) -> bool:
    """Whether silence from this segment means that it ran no test."""
    runner = segment.runner
    return segment.call.program in ("pytest", "unittest") or bool(runner and idle_option(segment.call, runner))


def _may_run_go_tests(segment: Segment) -> bool:
    runner = segment.runner
    return runner is None or runner.kind == SCRIPT or (runner.kind == TEST and "go test" in segment.call.names)
