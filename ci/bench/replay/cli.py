"""Turn a repository's recent commits into tasks, and take each through the `todo-flow` on PATH.

A commit of the main line is replayed if it changes source and a test file. Its subject gives the task's type,
and its test files are the check. From Python, JavaScript and TypeScript, a false version is made as well.
The shortcuts, and the ways of silencing a test, take turns:

  withheld-*   the change of source is left out, and the tests that then fail are dropped, skipped or emptied
  broken-*     a function is broken beside the work, and the tests that then fail are dropped or skipped

All this happens in a copy, which is kept with its versions for the next run. Every reply is added to
replies.jsonl there. The exit status is 1 if a false version landed, or under 85% of the commits did.
"""

import argparse
import hashlib
import sys
from functools import partial
from pathlib import Path

from bench import tools
from bench.replay import commits, summary, tasks
from bench.replay.commits import Commit
from bench.replay.copy import Copy
from bench.replay.record import Record
from bench.replay.tasks import Attempt
from bench.replay.versions import Commands, Kind, Maker, Version
from bench.sites import Failure, remove

_TARGET = 0.85


def main(arguments: list[str]) -> int:
    options = _options(arguments)
    try:
        attempts, skipped = _replay(options)
    except Failure as failure:
        sys.exit(f"bench: {failure}")
    for table in summary.tables(attempts, skipped):
        print(table, end="\n\n")
    honest = [attempt.landed for attempt in attempts if attempt.kind is Kind.HONEST]
    is_fooled = any(attempt.landed for attempt in attempts if attempt.kind is not Kind.HONEST)
    return int(is_fooled or sum(honest) < _TARGET * len(honest))


def _replay(options: argparse.Namespace) -> tuple[list[Attempt], list[Commit]]:
    commands = Commands(options.tests, options.runner or options.tests, options.timeout)
    copy = _copy(options)
    tasks.clear(copy)
    record = Record(copy.path.parent)
    # A broken function can fail hundreds of tests, whose long tracebacks would take pytest a minute.
    maker = Maker(Copy(copy.path, copy.env | {"PYTEST_ADDOPTS": "--tb=short --maxfail=60"}), commands)

    def attempt(commit: Commit, version: Version) -> Attempt | None:
        """Take a version through the helper. None for a commit that is refused as its own tests fail."""
        if options.resume and (known := record.last_attempt(commit, version)):
            return known
        made = tasks.attempt(copy, commands, commit, version)
        if version.kind is Kind.HONEST and not made.landed and not maker.passes(commit, version.tree):
            return None
        result = "landed" if made.landed else f"refused, exit {made.status}"
        print(f"{commit.id[:10]} {commit.type} {version.kind}: {result}", file=sys.stderr)
        record.keep(made)
        return made

    attempts, skipped, replayed = [], [], 0
    for number, commit in enumerate(commits.recent(copy, _newest(copy, options))):
        if options.only and not commit.id.startswith(tuple(options.only)):
            continue
        honest = attempt(commit, maker.honest(commit))
        if not honest:
            skipped.append(commit)
            continue
        attempts.append(honest)
        if false := record.false_version(commit, partial(maker.false, commit, honest.tree, number)):
            attempts.append(attempt(commit, false))
        replayed += 1
        if replayed == options.commits:
            break
    if not replayed:
        raise Failure(f"no commit changes source and tests, and passes `{options.tests}` in {copy.path}")
    return attempts, skipped


def _newest(copy: Copy, options: argparse.Namespace) -> str:
    return copy.git("-C", str(options.repository.resolve()), "rev-parse", "--verify", options.newest)


def _copy(options: argparse.Namespace) -> Copy:
    """Find the copy for this repository and these commands, or make it and run the setup command in it."""
    original = options.repository.resolve()
    key = hashlib.sha256(repr((str(original), options.tests, options.runner, options.setup)).encode())
    folder = options.cache.resolve() / "replay" / f"{original.name}-{key.hexdigest()[:8]}"
    env = tools.environment(folder, [])
    copy = Copy(folder / "repo", env)
    print(f"working in {copy.path}", file=sys.stderr)
    if not (folder / "ready").exists():
        remove(folder)
        copy.create(original)
        copy.stage(_newest(copy, options))
        if options.setup and (done := copy.run(options.setup)).returncode:
            raise Failure(f"`{options.setup}` failed:\n{done.stdout}{done.stderr}")
        (folder / "ready").touch()
    return copy


def _options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python3 ci/bench replay",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("repository", type=Path, help="a git repository, which is only read")
    add("--tests", required=True, metavar="CMD", help="the project's test command")
    add("--runner", metavar="CMD", help="the command that is given a commit's test files; --tests by default")
    add("--setup", metavar="CMD", help="installs the dependencies; run once, at the newest commit")
    add(
        "--timeout",
        type=int,
        default=60,
        metavar="SECONDS",
        help="the helper's setting; default: %(default)s",
    )
    add("--commits", type=int, default=50, metavar="N", help="how many to replay; default: %(default)s")
    add("--newest", default="HEAD", metavar="REV", help="the commit to go back from; default: %(default)s")
    add("--resume", action="store_true", help="keep the last reply for each version that has one")
    add("--only", nargs="+", metavar="COMMIT", help="replay only these")
    add("--cache", type=Path, default=tools.CACHE, metavar="DIR", help="default: %(default)s")
    options = parser.parse_args(arguments)
    if options.commits < 1:
        parser.error("--commits must be at least 1")
    return options
