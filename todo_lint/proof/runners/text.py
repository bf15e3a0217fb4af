"""Reading a command's output: making it plain, finding things in it, and seeing a lack of network."""

import re

from todo_lint.formats.text import Pattern

CUT = "[todo-lint left out the middle of this output]"

_LONGEST_LINE = 1000
_ESCAPES = Pattern(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\(B)|\x00")
# What Turborepo, pnpm and Docker Compose put before each line of a package's or a service's output.
_PREFIX = Pattern(r"^(?:(?:[\w@/.-]+:|[\w.-]+/[\w/.-]+ )test[\w:-]*: |[\w.-]+[-_]\d+ +\| )", re.MULTILINE)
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


def plain(output: str) -> str:
    """The output without colours and prefixes, and with no line so long that matching it would be slow."""
    lines = _ESCAPES.sub("", output).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return _PREFIX.sub("", "".join(f"{line[:_LONGEST_LINE].rstrip()}\n" for line in lines))


def tail(text: str) -> str:
    """The last lines of a plain output that say something."""
    lines = [line for line in text.split("\n") if line]
    return "\n".join(line[:300] for line in lines[-100:])


def find(pattern: str, text: str) -> list[str]:
    """Every match of a pattern with at most one group, in which ^ and $ match at each line."""
    return re.findall(pattern, text, re.MULTILINE)


def find_groups(pattern: str, text: str) -> list[tuple[str, ...]]:
    """The same for a pattern with several groups."""
    return re.findall(pattern, text, re.MULTILINE)


def total(pattern: str, lines: list[str]) -> int:
    """The sum of the numbers that stand where the pattern has a `#`."""
    return sum(map(int, find(pattern.replace("#", r"\b(\d{1,9})\b"), "\n".join(lines))))


def lacks_network(text: str) -> bool:
    """Whether a plain output shows that a name could not be resolved or the network not be reached."""
    return any(map(_reports_no_network, text.split("\n"))) and not _FAILED_ASSERTION.search(text)


def _reports_no_network(line: str) -> bool:
    found = _NO_NETWORK.search(line)
    return bool(found and not line[: found.start()].endswith(("'", '"')) and not _ONLY_A_MENTION.search(line))
