"""A reader for each test runner's output. Each gives None unless its runner wrote some of the text.

The names of failures leave out whatever differs between two runs: times, line numbers, absolute paths.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple


class Tally(NamedTuple):
    passed: int
    failed: int
    failures: Sequence[str] = ()
    is_counted: bool = True


NO_TESTS = Tally(0, 0)
UNCOUNTED = Tally(0, 0, is_counted=False)  # tests ran and passed, but the runner does not say how many

_N = r"\d{1,9}"


def _all(pattern: str, text: str) -> list[Any]:
    return re.findall(pattern, text, re.MULTILINE)


def _total(pattern: str, lines: Sequence[str]) -> int:
    """The sum of the numbers that stand where the pattern has a `#`."""
    return sum(map(int, _all(pattern.replace("#", rf"\b({_N})\b"), "\n".join(lines))))


def _pytest(text: str) -> Tally | None:
    outcomes = "x?passed|x?failed|skipped|deselected|errors?|tests? collected"
    summaries = _all(
        rf"^(?:=+ )?((?:[\d/]+ (?:{outcomes})|no tests (?:ran|collected))\b.*) in [\d.]+ ?s", text
    )
    if summaries:
        passed, failed = _total("# x?passed", summaries), _total("# (?:failed|error)", summaries)
    elif marks := "".join(_all(r"^(?:\S+\.py )?([.sxXFEuR,-]+) +\[ *\d+%\]$", text)):
        # Under -qq, and with some plugins, only the progress marks are left.
        passed, failed = marks.count(".") + marks.count("X"), marks.count("F") + marks.count("E")
    else:
        return None
    listed = _all(r"^(?:FAILED|ERROR|SUBFAILED\S+) ([^\s\[(]+(?:::[^\s\[]+)?(?:\[.*?\])?)(?: - |$)", text)
    # An -r option can turn the list off, which leaves the headings of the tracebacks.
    failures = listed or _all(r"^_+ (?:ERROR (?:at \w+ of|collecting) )?([^\s_].*) _+$", text)
    subtests = len(_all(r"^SUBFAILED", text))  # counted beside the test that holds them
    return Tally(passed, max(1, failed - subtests), failures) if failed else Tally(passed, 0)


def _unittest(text: str) -> Tally | None:
    runs = _all(rf"^Ran ({_N}) tests? in [\d.]+s\n+(?:OK|FAILED|NO TESTS RAN)(.*)", text)
    if not runs:
        return None
    verdicts = [verdict for _, verdict in runs]
    headings = _all(r"^={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \(([^)\n]+)\)", text)
    failures = {f"{owner.removesuffix(f'.{name}')}.{name}" for name, owner in headings}
    # The verdict counts each subtest, and fixtures that are no tests, so the names are the better count.
    failed = len(failures) or _total("(?<!expected )(?:failures|errors|successes)=#", verdicts)
    fixtures = sum(
        name.endswith(("setUpClass", "tearDownClass", "UpModule", "DownModule")) for name in failures
    )
    idle = _total("(?:skipped|expected failures)=#", verdicts)
    return Tally(max(0, sum(int(ran) for ran, _ in runs) - idle - failed + fixtures), failed, list(failures))


def _jest(text: str) -> Tally | None:
    summaries = _all(rf"^Tests: +(.*\b{_N} total)$", text)
    if not summaries:
        return NO_TESTS if _all(r"^No tests found(?:, exiting| related)", text) else None
    failures, broken, path = [], set(), ""
    for verdict, named, title in _all(r"^ ?(PASS|FAIL) +(\S.*?)(?: \(\d[^()\n]*\))?$|^  ● (.+)", text):
        if verdict:
            path = named if verdict == "FAIL" else ""
        elif path and title == "Test suite failed to run":
            broken.add(path)
        elif path and title != "Console":
            failures.append(f"{path} > {title.replace('›', '>')}")
    return Tally(
        _total("# passed", summaries), _total("# failed", summaries) + len(broken), [*failures, *broken]
    )


def _vitest(text: str) -> Tally | None:
    summaries = _all(rf"^ +Tests  (no tests|{_N} .*\({_N}\))$", text)
    if not summaries:
        return NO_TESTS if _all(r"^No test files found, exiting", text) else None
    failures = _all(r"^ FAIL  (.+ > .+)", text)
    broken = set(_all(r"^ FAIL  ([^\[\n]+) \[ .+ \]$", text))
    if _all(rf"^ +Errors  {_N} errors?$", text):
        broken.add("unhandled errors")
    return Tally(
        _total("# passed", summaries), _total("# failed", summaries) + len(broken), [*failures, *broken]
    )


def _mocha(text: str) -> Tally | None:
    passing = _all(rf"^  {_N} passing \(\d\w+\)$", text)
    if not passing:
        return None
    # After the summary each failure has its suites and its title on lines of their own, up to a colon.
    reports = "".join(part.partition(" passing (")[0] for part in re.split(r"(?m)^  \d+ failing$", text)[1:])
    titles = _all(r"^  \d+\) ((?:.*[^:\n]\n {5}){0,20}.*):$", reports)
    failures = [" > ".join(line.strip() for line in title.split("\n")) for title in titles]
    return Tally(_total("# passing", passing), _total("^  # failing$", [text]), failures)


def _node(text: str) -> Tally | None:
    summaries = _all(rf"^[#ℹ] tests {_N}\n(?:[#ℹ] \w+ {_N}\n)+", text)
    if not summaries:
        return None
    # A file that holds no test is reported as one passing test.
    empty = _all(r"^(?:ok \d+ - |✔ )(?:/\S+|[A-Z]:\\\S+|\S+[._-]test)\.[cm]?[jt]s(?: \([\d.]+ms\))?$", text)
    listed = _all(r"^test at (.+):\d+:\d+\n✖ (.+) \([\d.]+ms\)$", text)
    failures = [f"{path} > {_without_folder(title)}" for path, title in listed] or _tap_failures(text)
    passed = max(0, _total(" pass #", summaries) - len(empty))
    return Tally(passed, _total(" (?:fail|cancelled) #", summaries), failures)


def _tap_failures(text: str) -> list[str]:
    """The failing tests with the titles of their suites. A suite that fails through them is left out."""
    failed: list[tuple[str, ...]] = []
    titles: list[str] = []
    for indent, kind, title in _all(r"^((?:    ){0,20})(# Subtest:|not ok \d+ -) (.+)", text):
        titles[len(indent) // 4 :] = [_without_folder(title)]
        if kind != "# Subtest:" and " # TODO" not in title:
            failed.append(tuple(titles))
    suites = {path[:-1] for path in failed}
    return [" > ".join(path) for path in failed if path not in suites]


def _without_folder(title: str) -> str:
    is_file = title.endswith(("js", "ts")) and (title.startswith("/") or title[1:3] == ":\\")
    return title.replace("\\", "/").rpartition("/")[2] if is_file else title


def _go(text: str) -> Tally | None:
    text = _go_events_as_text(text)
    ended = r"^(ok  |FAIL|\?   |)\t(\S+)(\t[\d(].*|\s\[.+\]|\t\tcoverage: .*)$"
    if not _all(ended, text):
        return None
    passed, failures, silent = 0, [], False
    results: dict[str, str] = {}
    for verdict, package, note, result, test in _all(rf"{ended}|--- (PASS|FAIL|SKIP): (\S+) \(\d", text):
        if result:
            results[test] = "FAIL" if results.get(test) == "FAIL" else result  # -count repeats a test
            continue
        # A test with subtests is only as good as they are.
        parents = {test.rpartition("/")[0] for test in results}
        blamed = {test.rpartition("/")[0] for test, result in results.items() if result == "FAIL"}
        passed += sum(result == "PASS" and test not in parents for test, result in results.items())
        failing = [
            f"{package}.{test}" for test, result in results.items() if result == "FAIL" and test not in blamed
        ]
        failures += failing or [package] * (verdict == "FAIL")
        silent |= verdict == "ok  " and not results and "[no tests to run]" not in note
        results = {}
    if silent and not failures and "=== RUN" not in text:
        return UNCOUNTED
    return Tally(passed, len(failures), failures)


def _go_events_as_text(text: str) -> str:
    """What `go test -json` wraps, one package after another; any other text as it is."""
    packages: dict[str, list[str]] = {}
    for line in _all(r'^\{"Time":.*"Action":"output".*\}$', text):
        with suppress(ValueError, KeyError):
            event = json.loads(line)
            packages.setdefault(event["Package"], []).append(event["Output"])
    return "".join(map("".join, packages.values())) or text


def _cargo(text: str) -> Tally | None:
    summaries = _all(rf"^test result: (?:ok|FAILED)\. {_N} passed; {_N} failed;", text)
    if not summaries:
        return None
    lists = "".join(_all(r"^failures:\n((?:    .+\n)+)\ntest result", text))
    failures = _all(r"^    (.+?)(?: \(line \d+\))?$", lists)
    return Tally(_total("# passed", summaries), _total("# failed", summaries), failures)


def _maven(text: str) -> Tally | None:
    level = r"^(?:\[\w+\] )?"
    summaries = _all(
        rf"{level}Tests run: {_N}, Failures: {_N}, Errors: {_N}, Skipped: {_N}(?:, Flakes: \d+)?$", text
    )
    if not summaries:
        return NO_TESTS if _all(r"^\[INFO\] (?:No tests to run|Tests are skipped)\.$", text) else None
    failures, owner = [], ""
    reports = rf"{level}(?:Tests run: .* in (\S+)$|(?!Tests run)(\S.*?)(?:  | -- )Time elapsed: [^<\n]+<<< )"
    for test_class, test in _all(reports, text):
        owner = test_class or owner
        if test:
            failures.append(f"{owner}.{test.removeprefix(f'{owner}.').removesuffix(f'({owner})')}")
    failed = _total("(?:Failures|Errors): #", summaries)
    passed = _total("run: #", summaries) - failed - _total("Skipped: #", summaries)
    return Tally(passed, failed, failures if failed else ())


def _gradle(text: str) -> Tally | None:
    if summaries := _all(rf"^{_N} tests? completed, {_N} failed.*", text):
        passed = _total("# test", summaries) - _total("# (?:failed|skipped)", summaries)
        return Tally(passed, _total("# failed", summaries), _all(r"^(?!> )(\S[^>\n]* > .+) FAILED$", text))
    tasks = _all(r"^(?:> Task )?(?::[\w.-]+)*:([a-zA-Z]*[tT]est)(?: ([A-Z-]+)$|$|(?=[A-Z]{2}))", text)
    outcomes = {
        outcome for name, outcome in tasks if not name.startswith(("compile", "clean", "lint", "ksp"))
    }
    if not outcomes or "BUILD SUCCESSFUL" not in text:
        return None
    return NO_TESTS if outcomes <= {"NO-SOURCE", "SKIPPED"} else UNCOUNTED


def _dotnet(text: str) -> Tally | None:
    summaries = _all(
        r"^(?:(?:Passed|Failed|Skipped)! +- Failed:.*|Test summary: total:.*"
        r"|(?:Total tests|Test run summary): .*(?:\n +\w+: \d+)*)",
        text,
    )
    if not summaries:
        return (
            NO_TESTS
            if _all(r"^No test (?:is available in|matches the given testcase filter) ", text)
            else None
        )
    failures = _all(r"^(?:  Failed|failed) (.+) [\[(][<\d][^\[(\n]*s[\])]$", text)
    return Tally(_total("(?:Passed|succeeded): +#", summaries), _total("[Ff]ailed: +#", summaries), failures)


def _rspec(text: str) -> Tally | None:
    summaries = _all(rf"^{_N} examples?, {_N} failures?.*", text)
    if not summaries:
        return None
    failures = [f"{path} > {title}" for path, title in _all(r"^rspec '?([^:\[\n]+)[:\[]\S+ # (.*)", text)]
    failures += _all(r"^An error occurred (?:while loading|in an?) (.+)\.$", text)
    passed = _total("# example", summaries) - _total("# (?:failure|pending)", summaries)
    return Tally(passed, _total("# (?:failure|error)", summaries), failures)


READERS: tuple[Callable[[str], Tally | None], ...] = (
    _pytest,
    _unittest,
    _jest,
    _vitest,
    _mocha,
    _node,
    _go,
    _cargo,
    _maven,
    _gradle,
    _dotnet,
    _rspec,
)
