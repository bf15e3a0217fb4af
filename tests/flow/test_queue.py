"""The landing queue: trees land in turn, each proved on top of those ahead, and none pays for another."""

import json
import subprocess
import time

import pytest
from filelock import FileLock
from projects import REMOTE, SQUASH, ShellProject, together
from scratch import THOROUGH, slow

from todo_lint.store import objects
from todo_lint.store.clone import Clone

# It logs the source that it sees. While `gate` exists, it stops in the first tree's checkout on the new base.
REGRESSION = """
echo $(ls *.src) >> {folder}/runs
while [ -e {folder}/gate ] && [ "${{PWD##*/}}" = FEAT-001 ] && [ -e moved.src ]; do sleep 0.02; done
for test in tests/test_*.sh; do sh "$test" || exit 1; done
"""


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Line:
    """Solved trees on a base that has moved, so that the first is proved again and can be held up there."""

    def __init__(self, folder, bodies, *, clones=False, settings="", files=None):
        self.folder, self.processes = folder, []
        regression = {"tests/all.sh": REGRESSION.format(folder=folder)}
        project = self.project = ShellProject(folder / "project")
        project.start(regression | (files or {}), REMOTE * clones + settings)
        self.server = project.publish() if clones else project
        for word in bodies:
            project.add(word, "--commit")
        self.places = {}
        for word, body in bodies.items():
            clone = project.clone(self.server.path, word) if clones else project
            self.places[word] = clone.solve(clone.flow("next", "--worktree")["task"], body)
        if clones:
            project.flow("sync")
        project.commit({"moved.src": ""})
        if clones:
            project.git("push", "-q")
        project.write({"../runs": "", "../gate": ""})

    def enter(self, word, seen, *words):
        """Start `done --merge` or another command, and return once the regression has seen these files."""
        place, pipes = self.places[word], {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = ["todo-flow", "--json", *(words or ("done", "--merge"))]
        self.processes.append(subprocess.Popen(command, cwd=place.path, env=place.env, text=True, **pipes))
        until(lambda: seen in self.runs() or self.processes[-1].poll() is not None)

    def runs(self):
        return self.project.read("../runs").replace(".src", "").splitlines()

    def finish(self):
        """Open the gate, and return each command's status, reply and standard error."""
        (self.folder / "gate").unlink(missing_ok=True)
        ends = [process.communicate(timeout=120) for process in self.processes]
        return [
            (process.returncode, json.loads(output or "{}"), errors)
            for process, (output, errors) in zip(self.processes, ends, strict=True)
        ]

    def landed(self):
        names = self.server.git("ls-tree", "--name-only", "main").split()
        return " ".join(name.removesuffix(".src") for name in names if name.endswith(".src"))


@pytest.fixture
def line(tmp_path):
    lines = []
    yield lambda *args, **options: lines.append(Line(tmp_path, *args, **options)) or lines[0]
    (tmp_path / "gate").unlink(missing_ok=True)
    for process in lines[0].processes if lines else ():
        process.kill()
        process.communicate()


MATRIX = "| Req | Requirement | Tasks | Verification |\n|---|---|---|---|\n| R1 | It works | FEAT-001 | |\n"


@pytest.mark.parametrize(
    ("options", "runs"),
    [({"settings": SQUASH}, 7), slow({"clones": True}, 9), slow({"files": {"docs/RTM.md": MATRIX}}, 8)],
    ids=["one clone", "three clones", "with a matrix"],
)
def test_trees_are_proved_side_by_side_and_land_in_turn(line, options, runs):
    line = line({"one": "", "two": "", "three": ""}, **options)
    line.enter("one", "moved one")
    line.enter("two", "moved one two")
    line.enter("three", "moved one three two")
    last = line.places["three"]
    assert last.flow("status")["queue"] == ["FEAT-001", "FEAT-002", "FEAT-003"]
    assert "Landing, in this order: FEAT-001, FEAT-002, FEAT-003" in last.flow("status")["message"]
    assert not last.git("log", "--oneline", "--", "one.src", "two.src")

    ends = line.finish()
    assert [reply["landed"] for _, reply, _ in ends] == [True] * 3
    assert ends[0][2] == "" and "is number 3 in the queue for main, behind FEAT-001, FEAT-002." in ends[2][2]
    assert line.landed() == "moved one three two" and line.runs().count("moved one three two") == 1
    # Each ran alone and in its place, and the moved base once. A start that no run here saw costs one more.
    assert len(line.runs()) == runs, line.runs()
    assert "queue" not in line.server.git("show", "refs/todo/journal:journal.json")
    assert line.project.git("status", "--porcelain") == "" and line.project.errors() == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bodies", "red", "landed"),
    [
        ({"one": "[ ! -e moved.src ]", "two": "", "three": ""}, 0, "moved three two"),
        ({"one": "", "two": "[ ! -e one.src ]", "three": ""}, 1, "moved one three"),
    ],
    ids=["on the base", "on top of the first"],
)
def test_a_red_tree_is_taken_out_and_costs_the_others_nothing(line, bodies, red, landed):
    line = line(bodies)
    for word in bodies:
        # Its check would end the proof before the regression logs it.
        place = line.places[word]
        place.write(
            {f"tests/test_{word}.sh": f"[ -e {word}.src ]\n", f"tests/test_{word}_too.sh": bodies[word]}
        )
        place.git("add", "tests")
    line.enter("one", "moved one")
    line.enter("two", "moved one two")
    line.enter("three", "moved one three")
    ends = line.finish()
    assert [status for status, _, _ in ends] == [6 * (number == red) for number in range(3)]
    assert "after merging main" in ends[red][1]["error"] and "attempt 1/3" in ends[red][1]["hint"]
    assert line.landed() == landed and landed in line.runs()
    assert line.project.flow("status")["queue"] == []


@pytest.mark.slow
@pytest.mark.parametrize("clones", [False, True], ids=["at once in its clone", "by its silence in another"])
def test_a_dead_tree_is_taken_out_and_lands_when_its_command_is_repeated(line, clones):
    line = line({"one": "", "two": ""}, clones=clones, settings="lease-minutes = 0.1\n" * clones)
    line.enter("one", "moved one")
    line.enter("two", "moved one two")
    if clones:  # a slow one is not taken for dead
        until(lambda: '"beats": 5' in line.server.git("show", "refs/todo/journal:journal.json"))
        assert line.landed() == "moved"
    line.processes[0].kill()
    assert line.processes[1].wait(120) == 0 and line.landed() == "moved two" and "moved two" in line.runs()
    line.finish()
    assert line.places["one"].flow("done", "--merge")["landed"] and line.landed() == "moved one two"


@pytest.mark.slow
def test_a_landing_that_has_moved_only_the_journal_ends_no_proof(line):
    line = line({"one": "", "two": ""})
    line.enter("one", "moved one")
    line.enter("two", "moved one two")
    project, journal = line.project, "refs/todo/journal"
    with FileLock(project.path / ".git/todo/lock"):
        whole = project.git("rev-parse", journal).strip()
        state = json.loads(project.git("show", f"{journal}:journal.json"))
        del state["queue"][0]
        clone = Clone(str(project.path))
        with clone.git:
            tree = objects.write_files(clone, whole, {"journal.json": json.dumps(state)})
        project.git("update-ref", journal, objects.write_commit(clone, tree, [whole], "half"))
        time.sleep(0.5)
        project.git("update-ref", journal, whole)
    assert [reply["landed"] for _, reply, _ in line.finish()] == [True] * 2
    assert "moved two" not in line.runs() and line.runs().count("moved one two") == 1


@pytest.mark.slow
def test_a_tree_that_conflicts_with_one_ahead_hears_of_it_only_once_that_has_landed(line):
    line = line({"one": "", "two": "", "three": ""})
    for word in ("one", "two"):
        line.places[word].commit({"both.txt": word})
    line.enter("one", "moved one")
    line.enter("two", "two")
    until(lambda: len(line.project.flow("status")["queue"]) == 2)
    line.enter("three", "moved one three")
    assert line.places["two"].read("both.txt") == "two"
    assert [status for status, _, _ in line.finish()] == [0, 3, 0]
    assert line.landed() == "moved one three" and "<<<<<<<" in line.places["two"].read("both.txt")


@pytest.mark.slow
def test_merge_and_approve_take_their_turn_too(line):
    line = line({"one": "", "two": ""}, settings=SQUASH)
    project = line.project
    worker, line.places["three"] = project.join(), project.join("reviewer")
    worker.add("child", "--parent", root := worker.add("three"))
    worker.solve(worker.flow("next")["task"])
    worker.flow("done")
    worker.solve(worker.flow("next")["task"])
    worker.flow("review", root, "-m", "look")
    line.places["two"].flow("done")
    line.enter("one", "moved one")
    line.enter("two", "moved one two", "merge")
    line.enter("three", "child moved one three two", "approve", root, "-m", "fine")
    assert project.flow("status")["queue"] == ["FEAT-001", "FEAT-002", root]
    assert [reply["landed"] for _, reply, _ in line.finish()] == [True] * 3
    assert line.runs().count(line.landed()) == line.runs().count("moved one two") == 1


@pytest.mark.slow
def test_what_the_helpers_worktree_lacks_is_not_waived_and_the_checkout_decides(line):
    files = {".gitignore": "local\n", "tests/test_first.sh": "[ -e local ] || [ ! -e two.src ]\n"}
    line = line({"one": "", "two": ""}, files=files)
    line.places["two"].write({"local": ""})
    line.enter("one", "moved one")
    line.enter("two", "moved one two")
    (_, _, _), (status, reply, _) = line.finish()
    assert status == 0 and reply["evidence"]["waived"] == [] and line.landed() == "moved one two"


@pytest.mark.slow
@pytest.mark.parametrize("clones", [1, *[4, 16] * THOROUGH])
def test_sixteen_agents_all_land_their_work_with_few_runs(tmp_path, clones):
    regression = {"tests/all.sh": f"echo >> {tmp_path}/runs; sleep 1\n"}
    project = ShellProject(tmp_path / "project").start(regression, REMOTE * (clones > 1) + SQUASH)
    server = project.publish() if clones > 1 else project
    tasks = [{"title": f"part{number}", "run": project.check(f"part{number}")} for number in range(16)]
    project.write({"../tasks.json": json.dumps({"tasks": tasks})})
    project.flow("add", "--file", "../tasks.json", "--commit")
    homes = [project, *(project.clone(server.path, f"clone{number}") for number in range(1, clones))]
    agents = [homes[number % clones] for number in range(16)]
    places = [agent.solve(agent.flow("next", "--worktree")["task"]) for agent in agents]
    project.write({"../runs": ""})
    replies = together(*(lambda place=place: place.flow("done", "--merge") for place in places))
    assert all(reply["landed"] for reply in replies)
    assert server.git("show", "main:CHANGELOG.md").count("**FEAT-") == 16
    assert len(project.read("../runs")) <= 16 * (2.5 if clones == 1 else 3.5)
