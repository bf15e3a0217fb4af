"""Replay the history of real changelogs: each change through `todo-lint push`, each merge through the driver.

A push is a commit of the first-parent line that changes the file. A merge counts if both its sides changed
the file. The repositories are only read. The `todo-lint` and `todo-flow` on PATH are the ones that run.
The tables go to standard output; every finding and every other result of a merge goes to --details.
"""

import argparse
import difflib
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from bench import tools
from bench.sites import Failure
from bench.tables import Table

PUSHES = PASSED, CORRECTED, REFUSED = "Pass", "Pass with C6", "Refused"
MERGES = SAME, REORDERED, OTHER, CONFLICT = "As committed", "Same lines", "Other lines", "Conflict"
GIT_CONFLICT = "Conflict in git"
_BASE = "replayed"  # a branch with no upstream, which would know the future


class Replay:
    """One repository, in a clone that borrows its objects."""

    def __init__(self, source: Path, path: str, folder: Path, details: TextIO) -> None:
        self.name, self.path, self.folder, self.details = str(source), path, folder, details
        self.env = tools.environment(folder, [])
        self.git("clone", "-q", "--shared", "--no-checkout", str(source), ".")
        self.git("branch", "--no-track", _BASE, "HEAD")
        (folder / ".todo-lint.toml").write_text(f'base = "{_BASE}"\nfiles.changelog = {json.dumps(path)}\n')

    def pushes(self) -> Iterator[str]:
        """Yield how each push fares."""
        for row in self.git("log", "--first-parent", "-s", "--format=%H %P", "--", self.path).splitlines():
            new, *parents = row.split()
            if not parents:
                continue
            line = f"refs/heads/{_BASE} {new} refs/heads/{_BASE} {parents[0]}\n"
            said = self.run("todo-lint", "push", "--format", "json", stdin=line, statuses=(0, 1)).stdout
            found = [finding for finding in json.loads(said)["findings"] if finding["path"] == self.path]
            shown = [
                finding for finding in found if finding["severity"] == "error" or finding["rule"] == "C6"
            ]
            is_refused = any(finding["severity"] == "error" for finding in shown)
            outcome = REFUSED if is_refused else CORRECTED if shown else PASSED
            if shown:
                notes = (
                    f"line {finding['line']}: {finding['rule']} {finding['message']}" for finding in shown
                )
                diff = self.git("diff", "--word-diff", "-U0", parents[0], new, "--", self.path)
                self.note(new, outcome, [*notes, *diff.splitlines()[4:]])
            yield outcome

    def merges(self) -> Iterator[str]:
        """Yield what the driver makes of each merge, and `GIT_CONFLICT` where git's line merge stops."""
        files = [self.folder / name for name in ("base", "ours", "theirs")]
        base, ours, theirs = map(str, files)
        for row in self.git(
            "rev-list", "--parents", "--min-parents=2", "--max-parents=2", "HEAD"
        ).splitlines():
            merge, *sides = row.split()
            if len({self.blob(side) for side in sides} - {""}) < 2:
                continue
            fork = self.run("git", "merge-base", *sides, statuses=(0, 1)).stdout.strip()
            blobs = [self.blob(commit) for commit in (fork, *sides)] if fork else []
            if len({*blobs} - {""}) < 3 or not self.blob(merge):
                continue
            for file, blob in zip(files, blobs, strict=True):
                file.write_text(self.git("cat-file", "blob", blob), "utf-8", "surrogateescape")
            if self.run("git", "merge-file", "--stdout", ours, base, theirs, statuses=range(128)).returncode:
                yield GIT_CONFLICT
            if self.run("todo-flow", "merge-file", base, ours, theirs, self.path, statuses=(0, 3)).returncode:
                self.note(merge, CONFLICT, [])
                yield CONFLICT
            else:
                yield self.compare(merge, files[1].read_text("utf-8", "surrogateescape"))

    def compare(self, merge: str, result: str) -> str:
        """Set the driver's result beside what was committed: by text, then by the lines of each release."""
        committed = self.git("cat-file", "blob", self.blob(merge))
        if result == committed:
            return SAME
        if _lines_by_release(result) == _lines_by_release(committed):
            return REORDERED
        diff = difflib.unified_diff(
            committed.split("\n"), result.split("\n"), "committed", "driver", lineterm=""
        )
        self.note(merge, OTHER, list(diff))
        return OTHER

    def blob(self, commit: str) -> str:
        name = f"{commit}:{self.path}"
        return self.run("git", "rev-parse", "-q", "--verify", name, statuses=(0, 1)).stdout.strip()

    def note(self, commit: str, outcome: str, lines: list[str]) -> None:
        subject = self.git("log", "-1", "--format=%h %s", commit).strip()
        print(f"=== {outcome}: {self.name} {subject}", *lines, sep="\n", file=self.details, flush=True)

    def git(self, *words: str) -> str:
        return self.run("git", *words).stdout

    def run(self, *words: str, stdin: str = "", statuses=(0,)) -> subprocess.CompletedProcess:
        options = {"cwd": self.folder, "env": self.env, "encoding": "utf-8", "errors": "surrogateescape"}
        done = subprocess.run(words, input=stdin, capture_output=True, **options)
        if done.returncode not in statuses:
            raise Failure(f"`{' '.join(words)}` failed for {self.name}:\n{stdin}{done.stdout}{done.stderr}")
        return done


def _lines_by_release(text: str) -> Counter[tuple[str, str]]:
    """Count the lines that are not blank, each with the `##` heading above it."""
    lines, release = Counter(), ""
    for line in filter(None, map(str.strip, text.split("\n"))):
        release = line if line.startswith("## ") else release
        lines[release, line] += 1
    return lines


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python3 ci/bench changelogs", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("repositories", nargs="+", type=Path, metavar="PATH")
    parser.add_argument("--file", default="CHANGELOG.md", help="the changelog; default: %(default)s")
    parser.add_argument("--only", choices=("pushes", "merges"))
    parser.add_argument("--details", type=Path, default=tools.CACHE / "changelogs.txt", help="%(default)s")
    options = parser.parse_args(arguments)
    options.details.parent.mkdir(parents=True, exist_ok=True)
    kinds = {"pushes": (PUSHES, ()), "merges": (MERGES, (GIT_CONFLICT,))}
    counts: dict[str, Counter[str]] = {}
    with options.details.open("w", encoding="utf-8", errors="replace") as details:
        for source in options.repositories:
            with tempfile.TemporaryDirectory() as folder:
                try:
                    replay = Replay(source.resolve(), options.file, Path(folder), details)
                    counts[str(source)] = Counter(replay.pushes() if options.only != "merges" else ())
                    counts[str(source)].update(replay.merges() if options.only != "pushes" else ())
                except Failure as failure:
                    sys.exit(f"bench: {failure}")
    counts["all"] = sum(counts.values(), Counter())
    for kind in [options.only] if options.only else kinds:
        outcomes, besides = kinds[kind]
        table = Table(f"Real {kind}", "Repository", kind.capitalize(), *outcomes, *besides)
        for name, count in counts.items():
            cells = [sum(map(count.__getitem__, outcomes)), *map(count.__getitem__, (*outcomes, *besides))]
            table.add(name, *map(str, cells))
        print(table, end="\n\n")
    print(f"The details are in {options.details}.", file=sys.stderr)
    return 0
