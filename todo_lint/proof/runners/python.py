"""Python's test runners, and the probes that every Python of a run is given for them."""

import shlex
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

from todo_lint.formats.text import Pattern
from todo_lint.proof.results import Outcome
from todo_lint.proof.runners import shim
from todo_lint.proof.runners.launch import PROBES, STARTUP, Launch
from todo_lint.proof.runners.report import (
    Report,
    Runner,
    message_of,
    outcome_of,
    parse_xml,
    read_events,
    totals,
)
from todo_lint.proof.runners.text import find, find_groups, total

# pytest expands the variable only inside a test, which gives the report of a nested run another name.
_JUNIT = "pytest$PYTEST_CURRENT_TEST"
_STOPPED = (
    r"^!+ (?:stopping after|Interrupted|KeyboardInterrupt|_pytest\.outcomes\.Exit|xdist\.)|^INTERNALERROR"
)
_FIXTURES = ("setUpClass", "tearDownClass", "setUpModule", "tearDownModule")
_METADATA = "Metadata-Version: 2.1\nName: todo-lint-probe\nVersion: 1\n"
# Found by entry point and not named with -p: a Python that loses the folder must still start.
_ENTRY_POINTS = "[pytest11]\ntodo_lint_pytest = todo_lint_pytest\n[tox]\ntodo_lint_tox = todo_lint_tox\n"
_OWN_PATH = Pattern(r"(?:^|(?<=[\s;&(]))PYTHONPATH=(?=\S)")
_STARTER = STARTUP / "isolated.py"
_ISOLATED = Pattern(r"(\bpython[\d.]* +-I)(?:(m)| +(?=-[mc] |[^\s-]))")


class Pytest(Runner):
    """pytest: read by a plugin, or from its JUnit XML where the plugin cannot load."""

    PROGRAMS = ("pytest",)

    def prepare(self, launch: Launch) -> None:
        _install_probes(launch)
        report = launch.reports / f"{_JUNIT}.xml"
        launch.chores.append(lambda: _set_aside(report))
        options = shlex.join([f"--junitxml={report}", "--continue-on-collection-errors", "--maxfail=0"])
        launch.environment.pop("PYTEST_CURRENT_TEST", None)
        launch.environment["TODO_LINT_PYTEST_ADDOPTS"] = options  # for the plugin to take out again
        launch.extend("PYTEST_ADDOPTS", options)

    def read_reports(self, launch: Launch, text: str) -> list[Report]:
        from_xml = [self._read_junit(launch, path, text) for path in launch.found(f"{_JUNIT}*.xml")]
        reports = read_events(launch, self.name, "::")
        for report in reports:
            if not report.tests and not report.finished:
                report.unloaded.update(
                    map(launch.relative, find(r"^\w+ while loading conftest '(.+)'", text))
                )
        return reports + from_xml

    def read_text(self, launch: Launch, text: str) -> Report | None:
        outcomes = "x?passed|x?failed|skipped|deselected|errors?|tests? collected"
        summaries = find(
            rf"^(?:=+ )?((?:[\d/]+ (?:{outcomes})|no tests (?:ran|collected))\b.*) in [\d.]+ ?s", text
        )
        if summaries:
            passed, failed = total("# passed", summaries), total("# (?:failed|error)", summaries)
        elif marks := "".join(find(r"^(?:\S+\.py )?([.sxXFEuR,-]+) +\[ *\d+%\]$", text)):
            # Under -qq, and with some plugins, only the progress marks are left.
            passed, failed = marks.count("."), marks.count("F") + marks.count("E")
        else:
            return None
        listed = find(r"^(?:FAILED|ERROR|SUBFAILED\S+) ([^\s\[(]+(?:::[^\s\[]+)?(?:\[.*?\])?)(?: - |$)", text)
        # An -r option can turn the list off, which leaves the headings of the tracebacks.
        failures = listed or find(r"^_+ (?:ERROR (?:at \w+ of|collecting) )?([^\s_].*) _+$", text)
        unloaded = set(find(r"^_+ ERROR collecting (.+?) _+$", text) if failed else [])
        failures = [name for name in failures if failed and name not in unloaded]
        subtests = len(find(r"^SUBFAILED", text))  # counted beside the test that holds them
        report = totals(
            passed, max(failed - subtests - len(unloaded), len(set(failures))), failures, unloaded
        )
        report.finished = not find(_STOPPED, text)
        return report

    def _read_junit(self, launch: Launch, path: Path, text: str) -> Report:
        root = parse_xml(path)
        if root is None:
            return Report(is_counted=False)
        # The XML does not say whether a failure cut the run short. The text does, unless it was redirected.
        has_failure = any(outcome_of(case) is Outcome.FAILED for case in root.iter("testcase"))
        report = Report(
            finished=not find(_STOPPED, text) and not (has_failure and not self.read_text(launch, text))
        )
        for case in root.iter("testcase"):
            owner, name = case.get("classname", ""), case.get("name", "")
            file, classes = _file_and_classes(launch, owner or name)
            if owner:
                test = "::".join([file, *classes, launch.portable(name)])
                report.add(test, outcome_of(case), file, test.partition("[")[0], message_of(case))
            elif case.find("error") is not None:
                report.unloaded.add(file)
                report.messages[file] = message_of(case)
        return report


def _set_aside(report: Path) -> None:
    """Rename the XML, which pytest's next start would overwrite."""
    with suppress(OSError):  # not written yet, or on Windows still open
        report.rename(report.with_stem(f"{report.stem}-{time.monotonic_ns()}"))


def _file_and_classes(launch: Launch, dotted: str) -> tuple[str, list[str]]:
    """The file and the classes that a name such as tests.test_tax.TestRates stands for."""
    parts = dotted.split(".")
    for count in range(len(parts), 0, -1):
        file = "/".join(parts[:count]) + ".py"
        if (launch.folder / file).is_file():
            return file, parts[count:]
    return dotted, []


class Unittest(Runner):
    """unittest, and what is built on its text runner, such as Django's: read by a probe that Python loads."""

    PROGRAMS = ("unittest", "manage.py test", "django test", "django-admin test")

    def prepare(self, launch: Launch) -> None:
        _install_probes(launch)

    def read_reports(self, launch: Launch, text: str) -> list[Report]:
        return read_events(launch, self.name, "::")

    def read_text(self, launch: Launch, text: str) -> Report | None:
        runs = find_groups(r"^Ran (\d{1,9}) tests? in [\d.]+s\n+(?:OK|FAILED|NO TESTS RAN)(.*)", text)
        if not runs:
            return None
        verdicts = [verdict for _, verdict in runs]
        headings = find_groups(r"^={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \(([^)\n]+)\)", text)
        failures = {f"{owner.removesuffix(f'.{name}')}.{name}" for name, owner in headings}
        # The verdict counts each subtest, and fixtures that are no tests, so the names are the better count.
        failed = len(failures) or total("(?<!expected )(?:failures|errors|successes)=#", verdicts)
        fixtures = sum(name.endswith(_FIXTURES) for name in failures)
        skipped = total("(?:skipped|expected failures)=#", verdicts)
        passed = sum(int(ran) for ran, _ in runs) - skipped - failed + fixtures
        return totals(max(0, passed), failed, list(failures))


def _install_probes(launch: Launch) -> None:
    """Put the probes first on PYTHONPATH, also where the command sets that variable itself."""
    folder = launch.reports / "python"
    if folder.exists():
        return
    distribution = folder / "todo_lint_probe-1.dist-info"
    distribution.mkdir(parents=True)
    (distribution / "METADATA").write_text(_METADATA, encoding="utf-8")
    (distribution / "entry_points.txt").write_text(_ENTRY_POINTS, encoding="utf-8")
    for probe in PROBES.glob("*.py"):
        shutil.copyfile(probe, folder / probe.name)
    launch.put_first("PYTHONPATH", folder)
    if str(STARTUP) in launch.environment["PYTHONPATH"]:  # imports are being redirected
        launch.line = with_imports_redirected(launch.line)
        _redirect_in_scripts(launch)
    launch.line = _with_first_on_path(launch.line, folder)


def with_imports_redirected(line: str) -> str:
    """Return a command line that reaches a Python which it starts with -I, or with its own PYTHONPATH."""
    if shlex.quote(str(_STARTER)) == str(_STARTER):  # the place in the line may be inside quotes
        line = _ISOLATED.sub(lambda found: f"{found[1]} {_STARTER} {'-m' if found[2] else ''}", line)
    return _with_first_on_path(line, STARTUP)


def _with_first_on_path(line: str, folder: Path) -> str:
    is_plain = sys.platform != "win32" and shlex.quote(str(folder)) == str(folder)
    return _OWN_PATH.sub(lambda found: f"{found[0]}{folder}:", line) if is_plain else line


def _redirect_in_scripts(launch: Launch) -> None:
    """Do the same for a script that finds Python on PATH."""
    starter = shlex.quote(str(_STARTER))
    on_path = f'export PYTHONPATH={shlex.quote(str(STARTUP))}"${{PYTHONPATH:+:$PYTHONPATH}}"'
    isolated = (
        f'case "$1 $2" in "-Im "*) shift; set -- -I {starter} -m "$@";; '
        f'"-I "-[mc] | "-I "[!-]*) shift; set -- -I {starter} "$@";; esac'
    )
    for program in ("python", "python3", "pytest", "coverage") if launch.may_start(()) else ():
        shim.run_after(launch, program, [on_path, isolated])
