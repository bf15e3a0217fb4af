"""What the output of a verification command says about the tests it ran."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from todo_lint.formats.command.runners import SCRIPT, TOLERANT, idle_option, runs_tests
from todo_lint.formats.command.segments import Segment, flatten, take_apart
from todo_lint.formats.command.shell import ShellError
from todo_lint.formats.command.summaries import READERS, UNCOUNTED
from todo_lint.formats.text import Pattern

_LONGEST_LINE = 1000
_ESCAPES = Pattern(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\(B)")
_NO_NETWORK = Pattern(
    r"temporary failure (?:in name resolution|resolving)|name or service not known|nodename nor servname"
    r"|could(?: not|n't) resolve (?:host|proxy)|unable to resolve host|failed to lookup address"
    r"|getaddrinfo (?:failed|enotfound|eai_again)|no such host|network is unreachable|\benetunreach\b"
    r"|unknownhostexception|err_internet_disconnected|err_name_not_resolved|dial tcp: lookup ",
    re.IGNORECASE,
)
# Test titles, comparisons and quoted source code mention such errors without suffering them.
_ONLY_A_MENTION = Pattern(
    r"assert|\bexpect|\bwant\b|\bgot\b|\breceived\b|mock|side_effect|\b(?:raise|throw) "
    r"|\bPASS(?:ED)?\b|\bSKIP"
    r"|^ *(?:[-+#✓✔✕✖×●] |ok |not ok |\d+\) |>? ?\d+ ?\||left:|right:)|\.\.\. ok$",
    re.IGNORECASE,
)
_FAILED_ASSERTION = Pattern(r"Assertion(?:Failed)?Error|assertion .{0,20}failed|^E +assert ", re.MULTILINE)
# What Turborepo, pnpm and Docker Compose put before each line of a package's or a service's output.
_PREFIX = Pattern(r"^(?:(?:[\w@/.-]+:|[\w.-]+/[\w/.-]+ )test[\w:-]*: |[\w.-]+[-_]\d+ +\| )", re.MULTILINE)


@dataclass
class Counts:
    """Skipped tests count as neither passed nor failed, so two zeros mean that no test ran."""

    passed: int = 0
    failed: int = 0
    failures: list[str] = field(default_factory=list)  # sorted; fewer than `failed` if the runner hid some


def read_counts(command: str, output: str) -> Counts | None:
    """The sum of all test summaries in the output; None if only the exit status can tell."""
    text = _plain(output)
    segments = _segments(command)
    tests = [segment for segment in segments if runs_tests(segment.call, segment.runner)]
    if tests and all(segment.call.option("--dry-run") for segment in tests):
        return Counts()  # a dry run reports every test as passed
    tallies = [tally for read in READERS if (tally := read(text))]
    if not tallies:
        return Counts() if any(map(_owes_a_summary, segments)) else None
    failures = {name for tally in tallies for name in tally.failures}
    counts = Counts(sum(t.passed for t in tallies), sum(t.failed for t in tallies), sorted(failures))
    return None if counts == Counts() and UNCOUNTED in tallies else counts


def counting_environment(command: str, environ: Mapping[str, str]) -> dict[str, str]:
    """The whole environment to run the command in, such that its runners name every test."""
    environment = dict(environ)
    if any(_may_run_go_tests(segment) for segment in _segments(command)):
        environment["GOFLAGS"] = f"{environ.get('GOFLAGS', '')} -test.v=true".strip()
    return environment


def lacks_network(output: str) -> bool:
    """Whether the output shows that a name could not be resolved or the network not be reached."""
    text = _plain(output)
    return any(map(_reports_no_network, text.split("\n"))) and not _FAILED_ASSERTION.search(text)


def _reports_no_network(line: str) -> bool:
    found = _NO_NETWORK.search(line)
    return bool(found and not line[: found.start()].endswith(("'", '"')) and not _ONLY_A_MENTION.search(line))


def _plain(output: str) -> str:
    """The output without colours and prefixes, and with no line so long that matching it would be slow."""
    lines = _ESCAPES.sub("", output).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return _PREFIX.sub("", "".join(f"{line[:_LONGEST_LINE].rstrip()}\n" for line in lines))


def _segments(command: str) -> list[Segment]:
    try:
        return flatten(take_apart(command))
    except ShellError:
        return []


def _owes_a_summary(segment: Segment) -> bool:
    """Whether silence from this segment means that it ran no test."""
    option = idle_option(segment.call, segment.runner)
    return segment.call.program in ("pytest", "unittest") or option not in ("", *TOLERANT)


def _may_run_go_tests(segment: Segment) -> bool:
    return segment.runner is None or segment.runner.kind == SCRIPT or "go test" in segment.call.names
