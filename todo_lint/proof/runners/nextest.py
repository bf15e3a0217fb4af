"""cargo-nextest: read from its JUnit XML, or from its lines where the project sends that elsewhere."""

from __future__ import annotations

import json
from pathlib import Path

from todo_lint.formats.command.calls import Call
from todo_lint.proof.results import Outcome
from todo_lint.proof.runners import cargo, junit, shim
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.output import find, find_groups, total
from todo_lint.proof.runners.report import Report, totals

PROGRAMS = ("cargo nextest",)

_SUMMARY = r"^ +Summary \[.*?\] ([\d/]+ tests? run: .*)"
_STOP_EARLY = ["--fail-fast", "--ff", "--no-fail-fast", "--nff"]


def prepare(launch: Launch) -> None:
    if launch.may_start(PROGRAMS):
        shim.install(launch, "cargo", "nextest")


def intercept(args: list[str], stem: str) -> shim.Plan | None:
    call = Call("cargo", args)
    if call.names[0] not in ("cargo nextest run", "cargo nextest r") or call.option("-h --help --no-run"):
        return None
    settings = Path(f"{stem}.toml")
    settings.write_text(
        f"[profile.default.junit]\npath = {json.dumps(f'{stem}.xml', ensure_ascii=False)}\n", "utf-8"
    )
    index = call.operand_indexes()[1] + 1
    options = [f"--tool-config-file=todo-lint:{settings}"]
    if call.option("--max-fail"):
        return shim.Plan(shim.with_options(args, index, options))
    return shim.Plan(shim.with_options(args, index, [*options, "--no-fail-fast"], _STOP_EARLY))


def read_reports(launch: Launch, text: str) -> list[Report]:
    return [_read(launch, transcript) for transcript in shim.transcripts(launch, "nextest")]


def _read(launch: Launch, transcript: shim.Transcript) -> Report:
    text = transcript.text
    root = junit.parse(Path(f"{transcript.stem}.xml"))
    if root is None:
        unloaded = cargo.unbuilt(launch, text, Path(transcript.folder))
        return read_text(launch, text) or Report(unloaded=unloaded, is_counted=bool(unloaded))
    report = Report(finished=_has_finished(text))
    for case in root.iter("testcase"):
        name = f"{case.get('classname')}::{case.get('name')}"
        report.add(name, junit.outcome_of(case), message=junit.message_of(case))
    return report


def _has_finished(text: str) -> bool:
    """A run that was cut short says "2/5 tests run"."""
    return not any("/" in summary.split()[0] for summary in find(_SUMMARY, text))


def read_text(launch: Launch, text: str) -> Report | None:
    summaries = find(_SUMMARY, text)
    if not summaries:
        return None
    lines = r"^ *(?:TRY \d+ )?([A-Z][A-Z+-]+) \[ *[\d.]+s\] (?:\([ \d/─]+\) )?(\S+) (.+)"
    verdicts = {f"{binary}::{test}": verdict for verdict, binary, test in find_groups(lines, text)}
    passes = [name for name, verdict in verdicts.items() if verdict in ("PASS", "LEAK")]
    failures = sorted(verdicts.keys() - passes)
    passed, failed = total("# passed", summaries), total("# (?:failed|exec failed|timed out)", summaries)
    if (len(passes), len(failures)) == (passed, failed):
        report = Report(dict.fromkeys(passes, Outcome.PASSED) | dict.fromkeys(failures, Outcome.FAILED))
    else:
        report = totals(passed, failed, failures)
    report.finished = _has_finished(text)
    return report
