"""Time todo-lint beside its peers, and print each ratio beside its target.

The tables go to standard output as Markdown; progress and paths go to standard error.
The exit status is 1 if a command failed or a target was missed. Runs on Linux and macOS.
`python3 ci/bench replay --help` describes the other measure: which commits of a real project would land.
`python3 ci/bench changelogs --help` describes a third: which real changes of a changelog would be refused.
"""

import argparse
import sys
import time
from pathlib import Path

from bench import changelogs, groups, landing, race, tools
from bench.replay import cli as replay
from bench.session import Bench
from bench.sites import Failure

# name: what makes its tables, and how many runs each median is of
GROUPS = {
    "lint": (groups.lint, 11),
    "worst": (groups.worst, 5),
    "corpus": (groups.corpus, 5),
    "idle": (groups.idle, 21),
    "runners": (groups.runners, 5),
    "api": (groups.api, 3),
    "flow": (groups.flow, 5),
    "commands": (groups.commands, 3),
    "scale": (groups.scale, 3),
    "journal": (groups.journal, 5),
    "large": (groups.large, 3),
    "race": (race.races, 1),
    "landing": (landing.landings, 1),
}


def main() -> int:
    if sys.argv[1:2] == ["replay"]:
        return replay.main(sys.argv[2:])
    if sys.argv[1:2] == ["changelogs"]:
        return changelogs.main(sys.argv[2:])
    options = _options()
    cache = options.cache.resolve()
    try:
        env = tools.install(cache, reinstall=not options.no_install)
    except Failure as failure:
        sys.exit(f"bench: {failure}")
    print(tools.describe(env), end="\n\n", flush=True)
    bench = Bench(cache, env, options.match)
    missed = failed = 0
    for name in options.groups or GROUPS:
        make_tables, runs = GROUPS[name]
        bench.runs, start = options.runs or runs, time.monotonic()
        for table in make_tables(bench):
            if table.rows:
                print(table, end="\n\n", flush=True)
            missed, failed = missed + table.missed, failed + table.failed
        print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    print(f"Rows that missed a target: {missed}. Rows that failed: {failed}.", flush=True)
    print(f"To profile, put {cache / 'product' / 'bin'} on PATH and go to:", file=sys.stderr)
    for site in bench.sites.values():
        print(f"  {site.path}", file=sys.stderr)
    return int(missed + failed > 0)


def _options() -> argparse.Namespace:
    listing = "\n".join(f"  {name:9} {make.__doc__}" for name, (make, _) in GROUPS.items())
    parser = argparse.ArgumentParser(
        prog="python3 ci/bench",
        description=__doc__,
        epilog=f"groups:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("groups", nargs="*", metavar="GROUP", help="the groups to run; all by default")
    parser.add_argument("--runs", type=int, metavar="N", help="runs of each command; 3 to 21 by default")
    parser.add_argument("--match", default="", metavar="TEXT", help="only the rows whose name holds this")
    parser.add_argument("--no-install", action="store_true", help="keep the product as last installed")
    parser.add_argument("--cache", type=Path, default=tools.CACHE, metavar="DIR", help="default: %(default)s")
    options = parser.parse_args()
    if unknown := [name for name in options.groups if name not in GROUPS]:
        parser.error(f"there is no group {unknown[0]}; choose from {', '.join(GROUPS)}")
    if options.runs is not None and options.runs < 1:
        parser.error("--runs must be at least 1")
    return options
