"""What a reply says to run next is not refused."""

import ast
import re

import pytest
from scratch import PROJECT


def follow(place, reply):
    done = place.run("sh", "-ec", reply["command"].replace("todo-flow", "todo-flow --json"))
    assert done.returncode == 0, reply["command"] + done.stderr
    return reply["command"]


@pytest.mark.parametrize("as_agent", [False, True])
def test_next_is_suggested_only_where_it_has_a_task_to_give(project, as_agent):
    caller, idle = (project.join(), "todo-flow wait") if as_agent else (project, "todo-flow status")
    root = caller.add("one")
    assert caller.flow("block", root, "-m", "why")["command"] == idle
    assert follow(caller, caller.flow("ready", root)) == "todo-flow next"
    place = caller.solve(caller.task(root))
    added = caller.flow("add", "later", "--run", caller.check("later"))
    assert follow(place, added) == ("todo-flow next" if as_agent else "todo-flow done --merge")
    if as_agent:
        caller.flow("done", "--merge")
    assert caller.finish()["command"] == idle


@pytest.mark.parametrize("as_agent", [False, True])
def test_done_is_never_suggested_for_a_root_that_needs_a_review(project, as_agent):
    project.commit({".todo-lint.toml": "require-review = true\n"})
    root = project.add("one")
    caller = project.join() if as_agent else project
    started = caller.flow("next")
    place = caller.solve(started["task"])
    place.write({"tests/test_one.sh": "true\n"})
    hints = [place.flow("verify", status=6)["hint"], place.flow("done", status=1)["hint"]]
    caller.solve(started["task"])
    replies = [started, place.flow("edit", root, "--hyp", "rounding"), place.flow("verify")]

    assert all(f"todo-flow review {root}" in hint and "todo-flow done" not in hint for hint in hints)
    assert all(("todo-flow join" in hint) != as_agent for hint in hints)
    expected = f'todo-flow review {root} -m "what to look at"' if as_agent else "todo-flow join"
    assert all(reply["command"].endswith(expected) for reply in replies)
    if not as_agent:
        caller = project.join()
        resume = re.search(r"`(todo-flow resume \S+) --as HANDLE`", started["notes"][-1])[1]
        started = caller.flow(*resume.split()[1:])
    follow(caller, started)
    assert project.task(root)["stage"] == "review"


def test_a_tree_whose_holder_has_left_is_not_to_be_had_by_that_handle(project):
    root, agent = project.add("one"), project.join()
    agent.solve(agent.flow("next")["task"]).flow("done")
    agent.flow("leave")
    assert f"todo-flow unclaim {root}" in project.flow("resume", root, status=3)["hint"]
    project.flow("unclaim", root)


def test_next_is_fitted_to_a_checkout_with_changes_and_to_an_empty_backlog(project):
    assert project.flow("done", status=1)["hint"] == "run `todo-flow status`"
    project.commit({"notes.txt": "old\n"})
    project.write({"notes.txt": "new\n"})
    added = project.flow("add", "one", "--run", project.check("one"))
    assert project.flow("done", status=1)["hint"] == "run `todo-flow next --worktree`"
    assert follow(project, added) == "todo-flow next --worktree"


def test_no_step_spells_a_command_out_where_it_could_not_be_fitted_to_the_caller():
    spelled = []
    for package in ("steps", "team", "store"):
        for path in (PROJECT / "todo_lint" / package).rglob("*.py"):
            nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            texts = (
                str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings
            )
            # `doctor` is the same for every caller.
            spelled += [(path.name, text) for text in texts if re.search("`todo-flow (?!doctor)", text)]
    assert spelled == []
