"""Rust's test runners."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from todo_lint.formats.command.calls import Call
from todo_lint.formats.text import Pattern
from todo_lint.proof.results import Outcome, Summary
from todo_lint.proof.runners import shim
from todo_lint.proof.runners.launch import Launch
from todo_lint.proof.runners.report import Report, Runner, message_of, outcome_of, parse_xml, totals
from todo_lint.proof.runners.text import find, find_groups, plain, total

_TARGET = Pattern(
    r" {5}Running (?:unittests \S+|(\S+)) \(.*?([^/\\]+)-[0-9a-f]{16}(?:\.\w+)?\)$| {3}Doc-tests \S+$"
)
_START = Pattern(r"running (\d{1,9}) tests?$")
_END = Pattern(
    r"test result: (ok|FAILED)\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored; (\d{1,9}) m"
)
_TEST = r"\btest (\S+|\S+ - .*?\(line \d+\))(?: - [a-z ]+)? \.\.\.(?: (ok|FAILED|ignored))?"
_LINE = Pattern(r" \(line \d+\)")
_NEXTEST_SUMMARY = r"^ +Summary \[.*?\] ([\d/]+ tests? run: .*)"
_STOP_EARLY = ["--fail-fast", "--ff", "--no-fail-fast", "--nff"]


@dataclass
class _Block:
    """What one test binary printed, from "running 3 tests" to its totals."""

    target: str
    file: str
    size: int = -1  # until it says
    lines: list[str] = field(default_factory=list)
    passed: int = 0
    failed: int = 0
    has_ended: bool = False

    def full_name(self, test: str) -> str:
        return (self.target and f"{self.target}::") + _LINE.sub("", test)


class Cargo(Runner):
    """`cargo test`: read from its lines, which are checked against each target's totals."""

    PROGRAMS = ("cargo test", "cargo t", "cross test")

    def prepare(self, launch: Launch) -> None:
        has_shim = launch.may_start(self.PROGRAMS) and shim.install(launch, "cargo", self.name)
        for step in launch.steps_with(("cargo test",)):
            if not (has_shim and step.call.typed == "cargo") and not step.call.option("--no-fail-fast"):
                launch.add_options(step, ["--no-fail-fast"], "test")

    def intercept(self, args: list[str], stem: str) -> shim.Plan | None:
        call = Call("cargo", args)
        if not set(call.names) & set(self.PROGRAMS) or call.option("-h --help"):
            return None
        # With --quiet, cargo prints a dot for each test.
        index = call.operand_indexes()[0] + 1
        return shim.Plan(
            shim.with_options(args, index, ["--no-fail-fast"], ["--no-fail-fast", "-q", "--quiet"])
        )

    def read_reports(self, launch: Launch, text: str) -> list[Report]:
        reports = []
        for transcript in shim.transcripts(launch, self.name):
            report = _read_blocks(
                launch, _in_order(transcript), Path(transcript.folder), has_failed=transcript.status != 0
            )
            report.finished &= transcript.status is not None
            reports.append(report)
        return reports

    def read_text(self, launch: Launch, text: str) -> Report | None:
        if not find(r"^(?:running \d+ tests?$|error: could not compile `)", text):
            return None
        has_failed = bool(find(r"^error: ", text))
        report = _read_blocks(launch, text, launch.folder, has_failed)
        report.finished &= not has_failed or "--no-fail-fast" in launch.line
        return report


def _in_order(transcript: shim.Transcript) -> str:
    """The text, with each target's heading before its tests also where those went to different streams."""
    errors = plain(transcript.errors).split("\n")
    headings = iter([line for line in errors if _TARGET.match(line)])
    lines = [line for line in errors if not _TARGET.match(line)]
    for line in plain(transcript.output).split("\n"):
        lines += [next(headings, ""), line] if _START.match(line) else [line]
    return "\n".join(lines)


def _unbuilt(launch: Launch, text: str, folder: Path) -> set[str]:
    """The integration tests and the crates that did not compile."""
    targets = find_groups(r'^error: could not compile `(.+?)`(?: \(test "(.+?)"\))?', text)
    return {_existing(launch, folder / "tests" / f"{test}.rs") or test or crate for crate, test in targets}


def _existing(launch: Launch, path: Path) -> str:
    return launch.relative(path) if path.is_file() else ""


def _read_blocks(launch: Launch, text: str, folder: Path, has_failed: bool) -> Report:
    blocks = list(_blocks(text))
    report = Report(unloaded=set() if blocks else _unbuilt(launch, text, folder))
    # A target with a harness of its own prints no totals, which says nothing while all is well.
    ended = [block.has_ended or (block.size < 0 and not has_failed) for block in blocks]
    report.finished = all(ended) and (bool(blocks) or not has_failed)
    passed = failed = 0
    failures = []
    for block in blocks:
        tests = _tests(block)
        counts = Counter(outcome for _, outcome in tests)
        is_whole = (counts[Outcome.PASSED], counts[Outcome.FAILED]) == (block.passed, block.failed)
        if block.size >= 0 and (is_whole or not block.has_ended):
            report.is_counted &= block.has_ended
            file, messages = block.file and _existing(launch, folder / block.file), _messages(block)
            for name, outcome in tests:
                report.add(name, outcome, file, message=messages.get(name))
        else:
            report.is_counted = False
            passed, failed = passed + block.passed, failed + block.failed
            failures += [name for name, outcome in tests if outcome is Outcome.FAILED]
    if passed or failed:
        report.summary = Summary(passed, failed, tuple(failures))
    return report


def _blocks(text: str) -> Iterator[_Block]:
    block = None
    for line in text.split("\n"):
        is_open = block is not None and block.size >= 0 and not block.has_ended
        if target := _TARGET.match(line):
            yield from filter(None, [block])
            block = _Block(target[2] or "", target[1] or "")
        elif (start := _START.match(line)) and not is_open:
            if block is None or block.has_ended:  # doctests come in two blocks, and --quiet hides the targets
                yield from filter(None, [block])
                block = _Block("", "")
            block.size = int(start[1])
        elif block and block.size >= 0:
            block.lines.append(line)
            end = _END.match(line)
            # What a test prints may hold totals too, so the last ones that fit are taken.
            if end and sum(map(int, end.groups()[1:])) == block.size:
                block.passed, block.failed = int(end[2]), int(end[3])
                block.has_ended = end[1] == "FAILED" or "failures:" not in block.lines
    yield from filter(None, [block])


def _tests(block: _Block) -> list[tuple[str, Outcome]]:
    """Each test of a block. What a test prints can part a name from its "ok", so the last list is asked."""
    text = "\n".join(block.lines)
    progress = re.split(r"(?m)^(?:failures|successes):$", text)[0]
    last_list = text.rpartition("\nfailures:\n")[2].partition("\n\n")[0]
    listed = find(r"^    (.+)", last_list) if block.failed else []
    verdicts = dict(re.findall(_TEST, progress))
    verdicts |= dict.fromkeys(listed, "FAILED")
    outcomes = {"ok": Outcome.PASSED, "FAILED": Outcome.FAILED, "ignored": Outcome.SKIPPED}
    unsaid = Outcome.PASSED if block.has_ended else Outcome.FAILED
    return [
        (block.full_name(name), outcomes.get(verdicts[name], unsaid))
        for name in sorted(verdicts, key=_in_order_of_lines)
    ]


def _messages(block: _Block) -> dict[str, str]:
    """The panic of each test that failed, without the hint that only the first one gets."""
    _, *parts = re.split(r"(?m)^---- (.+) stdout ----$", "\n".join(block.lines))
    panics = (re.split(r"(?m)^(?:note: |stack backtrace:|failures:$)", part)[0] for part in parts[1::2])
    return dict(zip(map(block.full_name, parts[::2]), panics, strict=True))


def _in_order_of_lines(name: str) -> tuple[int, str]:
    """Doctests of one item differ only in their lines, and end in any order."""
    return len(name), name


class Nextest(Runner):
    """cargo-nextest: read from its JUnit XML, or from its lines where the project sends that elsewhere."""

    PROGRAMS = ("cargo nextest",)

    def prepare(self, launch: Launch) -> None:
        if launch.may_start(self.PROGRAMS):
            shim.install(launch, "cargo", self.name)

    def intercept(self, args: list[str], stem: str) -> shim.Plan | None:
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

    def read_reports(self, launch: Launch, text: str) -> list[Report]:
        return [
            self._read_transcript(launch, transcript) for transcript in shim.transcripts(launch, self.name)
        ]

    def read_text(self, launch: Launch, text: str) -> Report | None:
        summaries = find(_NEXTEST_SUMMARY, text)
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

    def _read_transcript(self, launch: Launch, transcript: shim.Transcript) -> Report:
        text = transcript.text
        root = parse_xml(Path(f"{transcript.stem}.xml"))
        if root is None:
            unloaded = _unbuilt(launch, text, Path(transcript.folder))
            return self.read_text(launch, text) or Report(unloaded=unloaded, is_counted=bool(unloaded))
        report = Report(finished=_has_finished(text))
        for case in root.iter("testcase"):
            name = f"{case.get('classname')}::{case.get('name')}"
            report.add(name, outcome_of(case), message=message_of(case))
        return report


def _has_finished(text: str) -> bool:
    """A run that was cut short says "2/5 tests run"."""
    return not any("/" in summary.split()[0] for summary in find(_NEXTEST_SUMMARY, text))
