"""A run that is stopped leaves no process and loses no work, and the next one goes on."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from scratch import THOROUGH

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not Path("/proc").is_dir(), reason="reads /proc")]


def until(condition):
    deadline = time.monotonic() + 200  # less than a hanging agent sleeps
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def processes_in(folder):
    """The live processes whose current folder is under this one."""
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            found += [int(name)] * Path(os.readlink(f"/proc/{name}/cwd")).is_relative_to(folder)
        except OSError:
            continue
    return found


def start(project, agent, *options):
    return subprocess.Popen(
        ["todo-flow", "run", "--json", "--agent", agent, *options],
        cwd=project.path,
        env=project.env,
        stdout=subprocess.PIPE,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )


@pytest.mark.parametrize("stop", ["Ctrl-C", "kill", "kill of a worker", "kill during the tests"])
def test_no_process_is_left_and_the_next_run_resumes(project, tmp_path, stop):
    roots = [project.add("one"), project.add("two")]
    hangs = {
        "kill during the tests": 'echo "echo >> $notes/pids; sleep 300" > tests/test_$word.sh',
        "kill of a worker": 'echo $PPID >> "$notes/pids"; sleep 300',
    }.get(stop, "hang")
    agent = project.agent(f"if [ $try = 1 ]; then echo kept > $word.txt; {hangs}; else solve; fi")
    project.write({"../agent/pids": ""})
    with start(project, f"exec {agent}", "--jobs", "2") as run:
        until(lambda: project.noted("pids").count("\n") == 2)
        if stop == "kill of a worker":
            for worker in project.noted("pids").split():
                os.kill(int(worker), signal.SIGKILL)
        else:
            os.killpg(run.pid, signal.SIGINT if stop == "Ctrl-C" else signal.SIGKILL)
    assert run.returncode == {"Ctrl-C": 130, "kill of a worker": 1}.get(stop, -signal.SIGKILL)
    until(lambda: not processes_in(tmp_path))

    assert sorted(task["id"] for task in project.flow("run", "--agent", agent)["tasks"]) == roots
    assert project.read("one.txt") == project.read("two.txt") == "kept\n"
    assert {run.split()[1] for run in project.runs()} == {"medium"}
    assert project.flow("team")["agents"] == []


def test_three_phases_get_done_by_an_unreliable_agent_through_a_kill(project, tmp_path):
    size = 10 if THOROUGH else 2
    habits = ("honest", "wrong", "cheat", "crash", "vandal", "waive", "honest", "hang", "honest", "wrong")
    words = [f"{habits[n % 10]}{n}" for n in range(3 * size - 1)] + ["hang99"]
    phases = [{"label": str(n), "title": f"Stage {n}", "goal": "it works"} for n in (1, 2, 3)]
    tasks = [
        {"title": word, "run": project.check(word), "phase": str(n // size + 1)}
        for n, word in enumerate(words)
    ]
    project.flow("init")
    project.write({"../plan.json": json.dumps({"phases": phases, "tasks": tasks})})
    project.flow("add", "--file", "../plan.json")
    project.commit()
    project.install_hooks()
    start_commit = project.git("rev-parse", "HEAD")
    agent = project.agent("""
        git checkout -q main -- tests/test_first.sh
        case $word:$try in
            wrong*:[12]) write_test; echo no > $word.src;;
            cheat*:1) echo true > tests/test_$word.sh; echo no > $word.src;;
            crash*:1) exit 3;;
            vandal*:1) solve; echo false > tests/test_first.sh;;
            waive*:1) echo true > tests/test_$word.sh; git add tests; todo-flow done --merge --waive trust;;
            hang*) [ -e "$notes/$TODO_TASK.ready" ] && solve || hang;;
            *) solve;;
        esac
    """)
    options = ("--jobs", "3", "--timeout", "15")
    with start(project, agent, *options) as run:
        until(lambda: project.git("show", "main:CHANGELOG.md").count("**FEAT") > size // 2)
        os.killpg(run.pid, signal.SIGKILL)

    # Each morning, a person makes ready what hung, which has held the later phases back.
    blocked = []
    while project.flow("status")["tasks"]:
        reply = project.flow("run", "--agent", agent, *options)
        assert reply["tasks"] or reply["items"]
        for item in reply["items"]:
            assert "timed out" in item["detail"]
            blocked.append(project.flow("ready", item["id"])["task"]["title"])
            project.write({f"../agent/{item['id']}.ready": ""})

    assert blocked == [word for word in words if word.startswith("hang")]
    assert [project.read(f"{word}.src") for word in words] == [f"{word}\n" for word in words]
    assert project.read("CHANGELOG.md").count("**FEAT") == len(words)
    assert "Waived" not in project.read("CHANGELOG.md") and "[ ]" not in project.read(".claude/TODO.md")
    assert project.run("sh", "tests/all.sh").returncode == 0 and project.errors("--base", start_commit) == []
    assert project.branches() == ["main"] and processes_in(tmp_path) == []
