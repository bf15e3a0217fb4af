"""unittest, and what is built on its text runner, such as Django's: read by a probe that Python loads."""

from __future__ import annotations

from todo_lint.proof.runners.events import read_events
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.output import find_groups, total
from todo_lint.proof.runners.python import install_probes
from todo_lint.proof.runners.report import Report, totals

PROGRAMS = ("unittest", "manage.py test", "django test", "django-admin test")

_FIXTURES = ("setUpClass", "tearDownClass", "setUpModule", "tearDownModule")


def prepare(launch: Launch) -> None:
    install_probes(launch)


def read_reports(launch: Launch, text: str) -> list[Report]:
    return read_events(launch, "unittest", "::")


def read_text(launch: Launch, text: str) -> Report | None:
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
