"""Running a command: its time limit, its log and what it leaves behind."""

import os
import signal
import sys
import time

import pytest
from scratch import ENV

from todo_lint.proof.running import run

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the commands are for a POSIX shell")


@pytest.fixture
def shell(folder, tmp_path):
    def shell(command, timeout=60, **options):
        log = tmp_path / "logs" / "run.log"
        return run(command, folder.path, log=log, timeout=timeout, environment=ENV, **options)

    return shell


def has_ended(folder, pid):
    deadline = time.monotonic() + 5
    while time.monotonic() < deadline:
        if folder.run("ps", "-o", "state=", "-p", pid).stdout.strip() in ("", "Z"):
            return True
    return False


def test_a_command_gets_no_input_and_both_its_streams_are_logged(shell, tmp_path):
    said = []
    result = shell("cat; echo out; echo error >&2; exit 3", echo=said.append)
    assert (result.status, result.tests, result.finished) == (3, None, False)
    assert "".join(said) == (tmp_path / "logs/run.log").read_text() == "out\nerror\n"
    assert result.last_lines(1) == ["error"]


def test_a_command_that_runs_out_of_time_is_ended_with_its_children(shell, folder):
    beats = []
    result = shell("sleep 60 & echo $!; wait", timeout=1, heartbeat=lambda: beats.append(1))
    assert result.status is None and not result.finished and beats
    assert has_ended(folder, result.tail)


def test_an_interrupt_ends_the_command_with_its_children(shell, folder):
    said = []

    def interrupt():
        if said:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        shell("sleep 60 & echo $!; wait", echo=said.append, heartbeat=interrupt)
    assert has_ended(folder, said[0].strip())


def test_a_background_job_is_not_waited_for(shell):
    started = time.monotonic()
    result = shell("sleep 60 & echo $!")
    os.kill(int(result.tail), signal.SIGKILL)
    assert result.succeeded and time.monotonic() - started < 30


@pytest.mark.slow
def test_a_long_log_keeps_its_start_and_its_end(shell, tmp_path):
    result = shell("echo first; head -c 80000000 /dev/zero; printf '\\n\\377last\\n'")
    log = (tmp_path / "logs/run.log").read_bytes()
    assert len(log) < 1 << 20 and log.startswith(b"first\n") and log.endswith(b"last\n")
    assert result.last_lines(1) == ["\ufffdlast"] and "\0" not in result.tail


def test_only_the_newest_logs_are_kept(shell, tmp_path):
    logs = tmp_path / "logs"
    logs.mkdir()
    for age in range(205):
        (logs / f"{age}.log").touch()
        os.utime(logs / f"{age}.log", (1000 - age, 1000 - age))
    shell("true")
    assert {path.stem for path in logs.glob("*.log")} == {"run", *map(str, range(199))}


@pytest.mark.parametrize(("status", "lacks_network"), [(6, True), (0, False)])
def test_only_a_command_that_fails_lacked_a_network(shell, status, lacks_network):
    result = shell(f"echo 'curl: (6) Could not resolve host: example.com'; exit {status}")
    assert result.lacks_network == lacks_network
