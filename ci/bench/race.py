"""Claims per second, when clones race through one git server on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from bench.history import Shape
from bench.session import Bench
from bench.sites import Call, Failure, Site, remove
from bench.tables import FAILED, Table

_BOARD = Shape(tasks=300)
_CLAIMS = 32  # in each race, shared evenly
_SECONDS = 20  # after which no clone starts another call
_CLAIM = Call("todo-flow --json next --no-baseline --worktree --remote origin", r'\{"ok"', status=None)


@dataclass(frozen=True)
class Race:
    claims: int
    seconds: float
    refusals: int


def races(bench: Bench) -> Iterator[Table]:
    """claims per second for 2, 8 and 32 clones and one git daemon"""
    note = (
        f"The clones share {_CLAIMS} calls of `next --no-baseline --worktree --remote origin` on a board of "
        f"{_BOARD.tasks} tasks, and repeat a refused call. None starts after {_SECONDS} s. "
        "The server and all the clones run on this one machine. No tree may be given out twice."
    )
    table = Table(
        "Racing clones", "Clones", "Claims", "Time", "Claims per second", "Refused calls", note=note
    )
    for clones in (2, 8, 32):
        if not bench.wants(f"{clones} clones"):
            continue
        try:
            result = race(bench, clones, _CLAIMS)
        except Failure as failure:
            print(f"FAILED: {failure}", file=sys.stderr)
            table.add(str(clones), FAILED, "", "", "")
        else:
            rate = f"{result.claims / result.seconds:.2f}"
            table.add(str(clones), str(result.claims), f"{result.seconds:.1f} s", rate, str(result.refusals))
    yield table


def race(bench: Bench, clones: int, claims: int) -> Race:
    folder = bench.cache / "sites" / f"race-{clones}"
    remove(folder)
    server = Site(folder / "server", bench.env)
    server.restore(bench.generated(_BOARD))
    server.run("git clone --bare . ../board.git")
    with _daemon(server) as url:
        sites = [Site(folder / f"clone-{n}", bench.env) for n in range(clones)]
        for site in sites:
            site.path.mkdir(parents=True)
            site.run(f"git clone --template= {url} .")
        start = time.monotonic()
        with ThreadPoolExecutor(clones) as pool:
            turns = pool.map(lambda site: _claim(site, claims // clones, start + _SECONDS), sites)
            replies = [reply for turn in turns for reply in turn]
        seconds = time.monotonic() - start
    won = sorted(reply["task"]["id"].partition(".")[0] for reply in replies if reply["ok"])
    board = server.run("git -C ../board.git show main:TODO.md").output
    recorded = board.count("State: branch ")
    if not won or len(set(won)) != len(won) or recorded != len(won):
        raise Failure(f"{folder}: the server has {recorded} claims, and the clones were given {won}")
    for error in {reply["error"] for reply in replies if not reply["ok"]}:
        print(f"refused among {clones} clones: {error}", file=sys.stderr)
    return Race(len(won), seconds, len(replies) - len(won))


def _claim(site: Site, share: int, deadline: float) -> list[dict]:
    replies: list[dict] = []
    while sum(reply["ok"] for reply in replies) < share and time.monotonic() < deadline:
        replies.append(json.loads(site.run(_CLAIM).output.splitlines()[-1]))
    return replies


@contextmanager
def _daemon(server: Site) -> Iterator[str]:
    """Serves the one repository, to this machine only."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["git", "daemon", "--listen=127.0.0.1", f"--port={port}", f"--base-path={server.home}"]
    command += ["--export-all", "--enable=receive-pack", "--max-connections=0", "--verbose"]
    log = server.home / "daemon.log"
    with log.open("w") as errors:
        daemon = subprocess.Popen(
            [*command, server.home / "board.git"], env=server.env, stderr=errors, start_new_session=True
        )
    try:
        deadline = time.monotonic() + 10
        while "Ready to rumble" not in log.read_text():
            if daemon.poll() is not None or time.monotonic() > deadline:
                raise Failure(f"git daemon did not start: {log.read_text()}")
            time.sleep(0.02)
        yield f"git://127.0.0.1:{port}/board.git"
    finally:
        if daemon.poll() is None:
            os.killpg(daemon.pid, signal.SIGTERM)
        daemon.wait()
