"""Telling a command that lacked a network from one that only speaks of that."""

from __future__ import annotations

import re

_NO_NETWORK = re.compile(
    r"temporary failure (?:in name resolution|resolving)|name or service not known|nodename nor servname"
    r"|could(?: not|n't) resolve (?:host|proxy)|unable to resolve host|failed to lookup address"
    r"|getaddrinfo (?:failed|enotfound|eai_again)|no such host|network is unreachable|\benetunreach\b"
    r"|unknownhostexception|err_internet_disconnected|err_name_not_resolved|dial tcp: lookup ",
    re.IGNORECASE,
)
# Test titles, comparisons and quoted source code mention such errors without suffering them.
_ONLY_A_MENTION = re.compile(
    r"assert|\bexpect|\bwant\b|\bgot\b|\breceived\b|mock|side_effect|\b(?:raise|throw) "
    r"|\bPASS(?:ED)?\b|\bSKIP"
    r"|^ *(?:[-+#✓✔✕✖×●] |ok |not ok |\d+\) |>? ?\d+ ?\||left:|right:)|\.\.\. ok$",
    re.IGNORECASE,
)
_FAILED_ASSERTION = re.compile(r"Assertion(?:Failed)?Error|assertion .{0,20}failed|^E +assert ", re.MULTILINE)


def lacks_network(text: str) -> bool:
    """Whether a plain output shows that a name could not be resolved or the network not be reached."""
    return any(map(_reports_no_network, text.split("\n"))) and not _FAILED_ASSERTION.search(text)


def _reports_no_network(line: str) -> bool:
    found = _NO_NETWORK.search(line)
    return bool(found and not line[: found.start()].endswith(("'", '"')) and not _ONLY_A_MENTION.search(line))
