"""The questions that the rules ask of one result, or of two."""

import re
from collections import Counter
from collections.abc import Collection
from difflib import SequenceMatcher

from todo_lint.proof.results import Outcome, Result

_SEPARATOR = re.compile(r"::| > | › |#|(?<=\w)[./](?=\w+$)")
_LIKENESS = 0.75  # of a renamed test's name to its old one


def broken(result: Result) -> frozenset[str]:
    """Return the tests that failed and the files that did not load."""
    return result.failures.union(result.unloaded)


def ran(result: Result) -> frozenset[str]:
    return result.named(Outcome.PASSED) | result.named(Outcome.FAILED)


def is_green(result: Result) -> bool:
    """Say whether a command passed, and ran a test if it reached a runner that tells."""
    return _has_no_failure(result) and result.succeeded and result.finished and not result.ran_no_test


def is_empty(result: Result) -> bool:
    """Say whether a runner ran no test because there is none, and not because it crashed."""
    found_none = result.status in (0, 5) or "no test" in result.tail.lower()
    return result.ran_no_test and _has_no_failure(result) and found_none


def is_offline(result: Result) -> bool:
    """Say whether a command failed for want of a network, before any test ran."""
    return result.lacks_network and not result.passing and not result.failures


def unnamed_failures(result: Result) -> int:
    return max(result.summary.failed - len(result.summary.failures), 0) if result.summary else 0


class Outcomes:
    """Looks up in one result how a test of another ended."""

    def __init__(self, result: Result) -> None:
        self._tests = {**dict.fromkeys(result.failures, Outcome.FAILED), **(result.tests or {})}
        self._by_function: dict[str, set[Outcome]] = {}
        for name, outcome in self._tests.items():
            self._by_function.setdefault(result.function_of(name), set()).add(outcome)

    def of(self, name: str, seen_in: Result) -> Outcome | None:
        """Return a test's outcome, or its function's if its parameters do not recur. None if it is absent."""
        if name in self._tests:
            return self._tests[name]
        outcomes = self._by_function.get(seen_in.function_of(name), ())
        return next(
            (one for one in (Outcome.FAILED, Outcome.PASSED, Outcome.SKIPPED) if one in outcomes), None
        )


def departed(before: Result, now: Result) -> set[str]:
    """Return the tests that ran before, and are now gone, skipped or deselected.

    Other parameters may take the place of those that do not recur, as long as they are no fewer.
    """
    had, has = (Counter(map(result.function_of, ran(result))) for result in (before, now))
    return {
        name
        for name in ran(before) - ran(now)
        if name in (now.tests or {}) or has[before.function_of(name)] < had[before.function_of(name)]
    }


def without_successor(names: Collection[str], newcomers: Collection[str]) -> set[str]:
    """Return the tests that no newcomer succeeds. Each succeeds one, whose own name it has or nearly has."""
    free = Counter(map(_own_name, newcomers))
    unmatched = []
    for name in sorted(names):
        if free[_own_name(name)]:
            free[_own_name(name)] -= 1
        else:
            unmatched.append(name)
    orphans = set()
    for name in unmatched:
        if alike := next((other for other in +free if _is_alike(_own_name(name), other)), None):
            free[alike] -= 1
        else:
            orphans.add(name)
    return orphans


def _own_name(name: str) -> str:
    """Return a test's name without its file, its class or suite, and the word `test`."""
    function, bracket, parameters = name.partition("[")
    own = _SEPARATOR.split(function)[-1].lower()
    return re.sub(r"^test[_ ]?(?=.)", "", own) + bracket + parameters


def _is_alike(one: str, other: str) -> bool:
    words, other_words = (set(re.findall(r"[^\W_]+", name)) for name in (one, other))
    is_extended = bool(words and other_words) and (words <= other_words or other_words <= words)
    return is_extended or SequenceMatcher(None, one, other).ratio() >= _LIKENESS


def _has_no_failure(result: Result) -> bool:
    return not broken(result) and not unnamed_failures(result)
