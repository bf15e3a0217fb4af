"""The test runner of Node.js: read by a second reporter."""

from __future__ import annotations

from todo_lint.proof.runners.events import read_events
from todo_lint.proof.runners.javascript import install_probe
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.output import find, find_groups, total
from todo_lint.proof.runners.report import Report, totals

PROGRAMS = ("node --test", "tsx --test")


def prepare(launch: Launch) -> None:
    install_probe(launch, PROGRAMS)


def read_reports(launch: Launch, text: str) -> list[Report]:
    return read_events(launch, "node")


def read_text(launch: Launch, text: str) -> Report | None:
    summaries = find(r"^[#ℹ] tests \d+\n(?:[#ℹ] \w+ \d+\n)+", text)
    if not summaries:
        return None
    # A file that holds no test is reported as one passing test.
    empty = find(r"^(?:ok \d+ - |✔ )(?:/\S+|[A-Z]:\\\S+|\S+[._-]test)\.[cm]?[jt]s(?: \([\d.]+ms\))?$", text)
    listed = find_groups(r"^test at (.+):\d+:\d+\n✖ (.+) \([\d.]+ms\)$", text)
    failures = [f"{path} > {_without_folder(title)}" for path, title in listed] or _tap_failures(text)
    passed = max(0, total(" pass #", summaries) - len(empty))
    return totals(passed, total(" (?:fail|cancelled) #", summaries), failures)


def _tap_failures(text: str) -> list[str]:
    """The failing tests with the titles of their suites. A suite that fails through them is left out."""
    failed: list[tuple[str, ...]] = []
    titles: list[str] = []
    for indent, kind, title in find_groups(r"^((?:    ){0,20})(# Subtest:|not ok \d+ -) (.+)", text):
        titles[len(indent) // 4 :] = [_without_folder(title)]
        if kind != "# Subtest:" and " # TODO" not in title:
            failed.append(tuple(titles))
    suites = {path[:-1] for path in failed}
    return [" > ".join(path) for path in failed if path not in suites]


def _without_folder(title: str) -> str:
    is_file = title.endswith(("js", "ts")) and (title.startswith("/") or title[1:3] == ":\\")
    return title.replace("\\", "/").rpartition("/")[2] if is_file else title
