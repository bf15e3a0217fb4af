"""Maven, Gradle and dotnet, which leave their reports in the project, beside those of earlier runs."""

import fnmatch
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from xml.etree import ElementTree

from todo_lint.formats.command.calls import Call
from todo_lint.proof.results import Outcome
from todo_lint.proof.runners.launch import PROBES, Launch
from todo_lint.proof.runners.report import Report, Runner, message_of, outcome_of, parse_xml, totals, worst
from todo_lint.proof.runners.text import find, find_groups, total

_HOLD_NO_MODULE = ("target", "build", "bin", "obj", "node_modules")
_LEVEL = r"^(?:\[\w+\] )?"
_FAILED = r"^\[ERROR\] Failed to execute goal"
_CUT_SHORT = (
    r"^\[INFO\] .* SKIPPED$|forked VM terminated|timeout or other error in the fork|COMPILATION ERROR"
)
_TEST_TASK = (
    r"^(?:> Task )?((?::[\w.-]+)*):((?!compile|clean|lint|ksp)[a-zA-Z]*[tT]est)(?: ([A-Z-]+)$|$|(?=[A-Z]{2}))"
)
_TRX_OUTCOMES = {"Passed": Outcome.PASSED, "NotExecuted": Outcome.SKIPPED, "Inconclusive": Outcome.SKIPPED}
_ABORTED = r"^(?:The active test run was aborted|Test Run Aborted)"


@dataclass(frozen=True)
class Layout:
    """Where a build tool keeps things. The patterns start from the folder of a module."""

    programs: tuple[str, ...]
    build_file: str
    reports: str

    def is_used(self, launch: Launch) -> bool:
        """Whether the command names the tool, or is a script in a project that has its build file."""
        if launch.steps_with(self.programs):
            return True
        return launch.may_start(self.programs) and bool(fnmatch.filter(launch.upper_files, self.build_file))

    def find(self, launch: Launch) -> list[Path]:
        """Every report in the project, new or old."""
        return self._reports_in(self._modules(launch.folder)) if self.is_used(launch) else []

    def watch(self, launch: Launch) -> None:
        """Note the old reports, and copy new ones as they come: the tool's next start may delete them."""
        if not self.is_used(launch):
            return
        modules = list(self._modules(launch.folder))
        launch.known |= {path: _stamp(path) for path in self._reports_in(modules)}
        due = 0.0

        def look() -> None:
            nonlocal due
            if (started := time.monotonic()) >= due:
                self._copy_new(launch, self._reports_in(modules))
                due = started + 20 * (time.monotonic() - started)  # a large project is looked at less often

        launch.chores.append(look)

    def collect(self, launch: Launch) -> list[list[Path]]:
        """For each report that this run wrote, the copies of it, oldest first."""
        self._copy_new(launch, self.find(launch))
        return [sorted(folder.iterdir()) for folder in launch.found(f"{self.programs[0]}/*")]

    def _copy_new(self, launch: Launch, paths: list[Path]) -> None:
        for path in paths:
            with suppress(OSError):  # it is being replaced
                stamp = _stamp(path)
                if launch.known.get(path) != stamp:
                    folder = launch.reports / self.programs[0] / sha256(bytes(path)).hexdigest()[:16]
                    folder.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, folder / f"{stamp[0]}.xml")
                    launch.known[path] = stamp

    def _reports_in(self, modules: Iterable[Path]) -> list[Path]:
        paths: list[Path] = []
        for module in modules:
            with suppress(OSError):
                paths += module.glob(self.reports)
        return paths

    def _modules(self, top: Path) -> Iterator[Path]:
        for name, folders, files in os.walk(top):
            folder = Path(name)
            if ".git" in files and folder != top and _is_worktree(folder):
                folders.clear()
                continue
            if self.reports.partition("/")[0] in folders or fnmatch.filter(files, self.build_file):
                yield folder
            folders[:] = [each for each in folders if each not in _HOLD_NO_MODULE and each[0] != "."]


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def _is_worktree(folder: Path) -> bool:
    """Whether this is another checkout, where someone else may be running tests, and not a submodule."""
    return Path(os.fsdecode((folder / ".git").read_bytes().strip())).parent.name == "worktrees"


class Maven(Runner):
    """Maven: read from the JUnit XML of Surefire and Failsafe."""

    PROGRAMS = ("mvn",)
    _LAYOUT = Layout(PROGRAMS, "pom.xml", "target/*-reports/TEST-*.xml")

    def prepare(self, launch: Launch) -> None:
        self._LAYOUT.watch(launch)
        for step in launch.steps_with(self.PROGRAMS):
            if not step.call.option("-fae --fail-at-end -fn --fail-never -ff --fail-fast"):
                launch.add_options(step, ["--fail-at-end"])

    def read_reports(self, launch: Launch, text: str) -> list[Report]:
        files = self._LAYOUT.collect(launch)
        if not files:
            return []
        report = _read_classes(launch, files)
        if find(_FAILED, text):
            report.unloaded = _unbuilt_by_maven(launch, text)
            report.finished &= not find(_CUT_SHORT, text)
        if Outcome.FAILED in report.tests.values():
            report.finished &= _shows_every_module(text)
        return [report]

    def read_text(self, launch: Launch, text: str) -> Report | None:
        summaries = find(
            rf"{_LEVEL}Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+(?:, Flakes: \d+)?$", text
        )
        if not summaries:
            if unloaded := _unbuilt_by_maven(launch, text):
                return Report(unloaded=unloaded)
            has_none = find(r"^\[INFO\] (?:No tests to run|Tests are skipped)\.$", text)
            return Report(finished=True) if has_none else None
        failures, owner = [], ""
        lines = (
            rf"{_LEVEL}(?:Tests run: .* in (\S+)$|(?!Tests run)(\S.*?)(?:  | -- )Time elapsed: [^<\n]+<<< )"
        )
        for test_class, test in find_groups(lines, text):
            owner = test_class or owner
            if test:
                failures.append(f"{owner}.{test.removeprefix(f'{owner}.').removesuffix(f'({owner})')}")
        failed = total("(?:Failures|Errors): #", summaries)
        passed = total("run: #", summaries) - failed - total("Skipped: #", summaries)
        return totals(passed, failed, failures if failed else [])

    def ends_with_the_tests(self, call: Call) -> bool:
        return call.operands()[-1:] == ["test"]


def _shows_every_module(text: str) -> bool:
    """Whether Maven's output would tell of a module that a failure held back. --quiet hides those."""
    has_modules = bool(find(r"mvn <\w+> -rf ", text))
    return "Reactor Summary" in text or (bool(find(_FAILED, text)) and not has_modules)


def _unbuilt_by_maven(launch: Launch, text: str) -> set[str]:
    return set(map(launch.relative, find(r"^\[ERROR\] (\S.*?\.(?:java|kt)):\[\d", text)))


class Gradle(Runner):
    """Gradle: read from the JUnit XML of its test tasks."""

    PROGRAMS = ("gradle",)
    _LAYOUT = Layout(PROGRAMS, "*.gradle*", "build/test-results/*/TEST-*.xml")

    def prepare(self, launch: Launch) -> None:
        self._LAYOUT.watch(launch)
        steps = launch.steps_with(self.PROGRAMS)
        goes_on = (
            [] if any(step.call.option("--continue --no-continue") for step in steps) else ["--continue"]
        )
        for step in steps:
            launch.add_options(step, [*goes_on, "--init-script", str(PROBES / "init.gradle")])

    def read_reports(self, launch: Launch, text: str) -> list[Report]:
        files = self._LAYOUT.collect(launch) + [[path] for path in _still_valid(launch, text)]
        if not files:
            return []
        report = _read_classes(launch, files)
        report.unloaded = _unbuilt_by_gradle(launch, text)
        if Outcome.FAILED in report.tests.values() or report.unloaded:
            failed_tasks = len(find(r"^Execution failed for task ", text))
            only_tests_failed = 0 < failed_tasks == len(find(r"^> There were failing tests", text))
            report.finished &= (
                only_tests_failed and "--continue" in launch.line and "--fail-fast" not in launch.line
            )
        return [report]

    def read_text(self, launch: Launch, text: str) -> Report | None:
        if summaries := find(r"^\d+ tests? completed, \d+ failed.*", text):
            passed = total("# test", summaries) - total("# (?:failed|skipped)", summaries)
            failures = find_groups(r"^(?!> )(\S[^>\n]*) > (.+?)(?:\(\))? FAILED$", text)
            return totals(passed, total("# failed", summaries), map(".".join, failures))
        if unloaded := _unbuilt_by_gradle(launch, text):
            return Report(unloaded=unloaded)
        states = {state for _, _, state in find_groups(_TEST_TASK, text)}
        if not states or "BUILD SUCCESSFUL" not in text:
            return None
        return Report(is_counted=states <= {"NO-SOURCE", "SKIPPED"}, finished=True)


def _still_valid(launch: Launch, text: str) -> list[Path]:
    """The earlier reports of the tasks that Gradle found up to date."""
    return [
        path
        for project, task, state in find_groups(_TEST_TASK, text)
        if state == "UP-TO-DATE"
        for path in launch.folder.joinpath(*project.split(":"), "build/test-results", task).glob("TEST-*.xml")
    ]


def _unbuilt_by_gradle(launch: Launch, text: str) -> set[str]:
    if "FAILURE: Build" not in text:
        return set()
    errors = find_groups(r"^(?::\w+)*(\S.*\.java):\d+: error:|^e: (?:file://)?(\S.*?\.kt):", text)
    return {launch.relative(java or kotlin) for java, kotlin in errors}


def _read_classes(launch: Launch, files: list[list[Path]]) -> Report:
    """The tests in the reports of Maven or Gradle. Of the versions of one file, a later one corrects."""
    report = Report(finished=True)
    for versions in files:
        roots = [parse_xml(path) for path in versions]
        if not roots or roots[-1] is None:
            report.is_counted = report.finished = False
        tests: dict[str, Outcome] = {}
        for version in (_read_class(launch, root) for root in roots if root is not None):
            tests |= version.tests
            report.origins |= version.origins
            report.messages |= version.messages
        report.tests |= {name: worst(report.tests.get(name), outcome) for name, outcome in tests.items()}
    return report


def _read_class(launch: Launch, root: ElementTree.Element) -> Report:
    report = Report()
    for case in root.iter("testcase"):
        owner, name = case.get("classname", ""), launch.portable(case.get("name", "")).removesuffix("()")
        method = re.split(r"[(\[{]", name)[0]
        report.add(
            f"{owner}.{name}", outcome_of(case), function=f"{owner}.{method}", message=message_of(case)
        )
    return report


class Dotnet(Runner):
    """`dotnet test`: read from the TRX files of VSTest."""

    PROGRAMS = ("dotnet test",)
    _LAYOUT = Layout(PROGRAMS, "*.??proj", "TestResults/todo-lint-*.trx")

    def prepare(self, launch: Launch) -> None:
        if not self._LAYOUT.is_used(launch):
            return
        # The files go where the project has its results: another folder would move its coverage reports too.
        logger = f"trx;LogFilePrefix={launch.reports.name}"
        # MSBuild takes properties from variables, and reads a semicolon as the end of one logger.
        own = launch.environment.get("VSTestLogger")
        launch.environment["VSTestLogger"] = ";".join(filter(None, [own, logger.replace(";", "%3B")]))
        for step in launch.steps_with(self.PROGRAMS):
            # A logger on the command line replaces the property, and an assembly is run without MSBuild.
            if any(arg.startswith(("-l", "--logger")) or arg.endswith(".dll") for arg in step.call.args):
                launch.add_options(step, ["--logger", logger], "test")

    def read_reports(self, launch: Launch, text: str) -> list[Report]:
        announced = map(Path, find(r"^ *Results File: (.+)", text))
        paths = sorted(
            path for path in {*self._LAYOUT.find(launch), *announced} if launch.reports.name in path.name
        )
        if not paths:
            return []
        report = Report(unloaded=_unbuilt_by_dotnet(launch, text))
        report.finished = not report.unloaded and not find(_ABORTED, text)
        for path in paths:
            _add_trx(launch, report, path)
            with suppress(OSError):
                path.unlink()
                if path.parent.name == "TestResults":
                    path.parent.rmdir()
        report.is_counted &= bool(report.finished or report.tests)
        return [report]

    def read_text(self, launch: Launch, text: str) -> Report | None:
        summaries = find(
            r"^(?:(?:Passed|Failed|Skipped)! +- Failed:.*|Test summary: total:.*"
            r"|(?:Total tests|Test run summary): .*(?:\n+ +\S.*)*)",
            text,
        )
        unloaded = _unbuilt_by_dotnet(launch, text)
        if not summaries:
            has_none = find(r"^No test (?:is available in|matches the given testcase filter) ", text)
            return Report(unloaded=unloaded, finished=not unloaded) if has_none or unloaded else None
        failures = find(r"^(?:  Failed|failed) (.+) [\[(][<\d][^\[(\n]*s[\])]$", text)
        passed, failed = total("(?:Passed|succeeded): +#", summaries), total("[Ff]ailed: +#", summaries)
        return totals(passed, failed, failures, unloaded)


def _add_trx(launch: Launch, report: Report, path: Path) -> None:
    root = parse_xml(path)
    if root is None:
        report.is_counted = report.finished = False
        return
    owners = {
        test.get("id"): method.get("className", "").partition(",")[0]
        for test in root.iterfind(".//{*}UnitTest")
        for method in test.iterfind("{*}TestMethod")
    }
    for result in root.iterfind("{*}Results/{*}UnitTestResult"):
        # xUnit puts the class in a test's name; MSTest and NUnit do not.
        owner = owners.get(result.get("testId"), "")
        name = f"{owner}.{launch.portable(result.get('testName', '')).removeprefix(f'{owner}.')}"
        outcome = _TRX_OUTCOMES.get(result.get("outcome", ""), Outcome.FAILED)
        message = result.findtext(".//{*}ErrorInfo/{*}Message", "")
        report.add(name, outcome, function=name.partition("(")[0].rstrip(), message=message)
    notes = [note.text or "" for note in root.iterfind(".//{*}RunInfo/{*}Text")]
    report.finished &= not find(_ABORTED, "\n".join(notes))


def _unbuilt_by_dotnet(launch: Launch, text: str) -> set[str]:
    return set(map(launch.relative, find(r"^ *(\S.*?\.(?:cs|fs|vb))\([\d,]+\): error .*\[.*proj", text)))
