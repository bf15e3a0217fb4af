"""A pytest plugin that reports each test to todo-lint, and lets the run go on after a failure."""

from __future__ import annotations

import os
import shlex
from typing import Any

from todo_lint_events import Events, are_wanted

_OPTIONS = "TODO_LINT_PYTEST_ADDOPTS"


def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> None:
    """Take back the options that stand in for this plugin, so the project's own --junitxml holds."""
    ours = os.environ.get(_OPTIONS, "")
    for option in shlex.split(ours):
        if option in args:
            args.remove(option)
    if ours and "PYTEST_ADDOPTS" in os.environ:
        os.environ["PYTEST_ADDOPTS"] = os.environ["PYTEST_ADDOPTS"].replace(ours, "").strip()
    if are_wanted():
        early_config.pluginmanager.register(Reporter(early_config), "todo-lint-reporter")


def message_of(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else report.longrepr)


class Reporter:
    def __init__(self, config: Any) -> None:
        self.events = Events("pytest")
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        self.running: dict[str, str] = {}  # each test with its outcome so far
        self.messages: dict[str, str] = {}
        self.ended = 0
        self.finished = False
        config.add_cleanup(self.close)

    def pytest_cmdline_main(self, config: Any) -> None:
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        self.finished = True  # if no session follows, as with --help

    def pytest_sessionstart(self) -> None:
        self.finished = False

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.events.write(unloaded=self.file_of(report.nodeid), message=message_of(report))

    def pytest_runtest_logreport(self, report: Any) -> None:
        test = report.nodeid
        self.running.setdefault(test, "skipped")
        if report.failed or report.outcome == "rerun":
            self.running[test] = report.outcome
            self.messages.setdefault(test, message_of(report))
        elif report.when == "call" and self.running[test] != "failed":
            has_passed = report.passed and not hasattr(report, "wasxfail")
            self.running[test] = "passed" if has_passed else "skipped"
        if report.when not in ("setup", "call"):  # the teardown, or the crash of an xdist worker
            self.end(test)

    def end(self, test: str) -> None:
        title = test.partition("::")[2]
        outcome = self.running.pop(test)
        if outcome == "rerun":  # pytest-rerunfailures gives it another try
            return
        file, function, message = self.file_of(test), title.split("[")[0], self.messages.pop(test, "")
        self.events.write(file=file, title=title, function=function, outcome=outcome, message=message)
        self.ended += 1

    def file_of(self, node: str) -> str:
        return os.path.join(self.root, node.partition("::")[0])

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        ran_all = self.ended >= session.testscollected or not self.ended  # none ends under --collect-only
        self.finished = ran_all and not self.running and exitstatus in (0, 1, 5)

    def close(self) -> None:
        self.events.close(self.finished)
