"""Has unittest's text runner report each test to todo-lint, and go on after a failure."""

from __future__ import annotations

import os
import re
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from typing import Any

from todo_lint_events import Events, are_wanted


class RunnerFinder:
    """Waits for unittest to be imported, as importing it into every Python would slow them all."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "unittest.runner" else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = RunnerLoader(name, spec.loader.path)
        return spec


class RunnerLoader(SourceFileLoader):
    def exec_module(self, module: Any) -> None:
        super().exec_module(module)
        plain_run = module.TextTestRunner.run

        def run(runner: Any, suite: Any) -> Any:
            return run_and_report(plain_run, runner, suite) if are_wanted() else plain_run(runner, suite)

        module.TextTestRunner.run = run


def run_and_report(run: Any, runner: Any, suite: Any) -> Any:
    events = Events("unittest")
    started = []
    make_result = runner._makeResult

    def make_watched_result() -> Any:
        result = make_result()
        start = result.startTest

        def start_and_note(test: Any) -> None:
            started.append(test)
            start(test)

        result.startTest = start_and_note
        return result

    runner._makeResult, runner.failfast = make_watched_result, False
    try:
        result = run(runner, suite)
    finally:
        del runner._makeResult
    traces = {id(getattr(test, "test_case", test)): trace for test, trace in result.failures + result.errors}
    for test, outcome in outcomes(started, result):
        unindented = re.sub(r"(?m)^ .*", "", str(traces.get(id(test), "")))  # the error, without its frames
        events.write(**describe(test, outcome), message=unindented)
    events.close(finished=not result.shouldStop)
    return result


def outcomes(started: list[Any], result: Any) -> list[tuple[Any, str]]:
    """Each test with its outcome. A failed subtest fails its test, and a skipped one does not skip it."""
    skipped = [test for test, _ in result.skipped + result.expectedFailures if not hasattr(test, "test_case")]
    failed = [getattr(test, "test_case", test) for test, _ in result.failures + result.errors]
    groups = [(started, "passed"), (skipped, "skipped"), (failed + result.unexpectedSuccesses, "failed")]
    return list({id(test): (test, outcome) for tests, outcome in groups for test in tests}.values())


def describe(test: Any, outcome: str) -> dict[str, str]:
    kind = type(test)
    if kind.__name__ == "_FailedTest":
        return {"unloaded": file_of(test._testMethodName)}
    if kind.__module__.split(".")[0] in ("unittest", "doctest"):  # a doctest, or a class's failed fixture
        return {"title": re.sub(r"^(\w+) \((.+)\)$", r"\2.\1", test.id()), "outcome": outcome}
    title = test.id().replace(f"{kind.__module__}.", "", 1).replace(".", "::", 1)
    return {"file": file_of(kind.__module__), "title": title, "outcome": outcome}


def file_of(module: str) -> str:
    """The path of a module, also of one that could not be imported."""
    loaded = getattr(sys.modules.get(module), "__file__", None)
    name = module.replace(".", os.sep) + ".py"
    paths = [loaded] if loaded else [os.path.join(folder, name) for folder in sys.path]
    return os.path.abspath(next(filter(os.path.isfile, paths), name))
