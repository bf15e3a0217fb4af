"""What a reply says to run next is not refused."""

import ast
import re

import pytest
from scratch import PROJECT

from todo_lint import flow
from todo_lint.report.task_brief import EXIT_WHEN_READY, advice_for_a_driven_agent
from todo_lint.store.suggestions import hint_from, hint_text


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
    assert caller.finish()["command"].endswith(idle)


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
        assert f"`todo-flow resume {root} --as HANDLE`" in started["notes"][-1]
        assert project.flow("join")["command"] == f"todo-flow resume {root} --as worker-1"
        started = project.flow("resume", root, "--as", "worker-1")
    assert place.flow("join")["command"].startswith("todo-flow wait")  # an agent holds the tree now
    follow(caller, started)
    assert project.task(root)["stage"] == "review"


def test_a_tree_whose_holder_has_left_is_not_to_be_had_by_that_handle(project):
    root, agent = project.add("one"), project.join()
    agent.solve(agent.flow("next")["task"]).flow("done")
    agent.flow("leave")
    assert f"todo-flow unclaim {root}" in project.flow("resume", root, status=3)["hint"]
    project.flow("unclaim", root)


def test_a_dry_run_suggests_the_command_that_starts_the_same_task(project):
    project.commit({"notes.txt": "old\n"})
    urgent, root = project.add("urgent", "-p", "P0"), project.add("one", "--lane", "web")
    assert project.flow("next", "--dry-run", "--lane", "web")["command"] == "todo-flow next --lane web"
    project.write({"notes.txt": "new\n"})
    reply = project.flow("next", "--dry-run", "--lane", "web", "--base", "main", "--no-baseline")
    assert follow(project, reply) == "todo-flow next --lane web --base main --worktree --no-baseline"
    assert [project.task(name)["state"] for name in (urgent, root)] == ["open", "active"]


def test_next_is_fitted_to_a_checkout_with_changes_and_to_an_empty_backlog(project):
    assert project.flow("done", status=1)["hint"] == "run `todo-flow status`"
    project.commit({"notes.txt": "old\n"})
    project.write({"notes.txt": "new\n"})
    added = project.flow("add", "one", "--run", project.check("one"))
    assert project.flow("done", status=1)["hint"] == "run `todo-flow next --worktree`"
    assert follow(project, added) == "todo-flow next --worktree"


def test_on_a_hotfix_base_next_names_that_base_or_is_not_suggested(project):
    project.git("checkout", "-qb", "rel")
    one, two = project.add("one"), project.add("two", "--commit")
    assert project.flow("block", two, "-m", "why")["command"] == "todo-flow next --base rel"
    assert project.flow("edit", two, "--title", "second")["task"]["title"] == "second"
    project.solve(project.flow("next", "--base", "rel")["task"])
    assert project.flow("done", "--merge")["command"] == "todo-flow status"
    assert follow(project, project.flow("ready", two)) == "todo-flow next --base rel"
    assert f"**{one}**" in project.git("show", "rel:CHANGELOG.md")


def test_an_agent_is_led_out_of_a_worktree_that_has_landed(project):
    project.add("one")
    agent = project.join()
    task = agent.flow("next")["task"]
    agent.solve(task)
    command = agent.at(task["worktree"]).flow("done", "--merge")["command"]
    assert command == f"cd {project.path} && todo-flow wait"


def test_a_reviewer_is_sent_to_a_review_only_if_one_waits(project):
    root, worker = project.add("one"), project.join()
    assert project.flow("join", "reviewer")["command"] == "todo-flow wait --as reviewer-2"
    worker.solve(worker.flow("next")["task"]).flow("review", root, "-m", "look")
    follow(project, project.flow("join", "reviewer"))
    rejected = project.flow("reject", root, "-m", "no", "--as", "reviewer-3")
    assert rejected["command"] == "todo-flow wait --as reviewer-3"


def test_notes_items_and_the_checkers_hints_repeat_the_callers_flags(project):
    project.publish()
    flags = ("--as", project.flow("join", "--remote", "origin")["handle"], "--remote", "origin")
    added = project.flow("add", "read it", *flags)
    assert added["notes"][-1].endswith(f'--signed-off "WHAT" {" ".join(flags)}`.')
    assert all(item["command"].endswith(" ".join(flags)) for item in project.flow("triage", *flags)["items"])
    project.add("one", *flags)
    project.write({"TODO.md": project.read("TODO.md").replace("[ ]", "[x]", 1)})
    assert "`todo-flow done --remote origin`" in project.flow("next", "--remote", "origin", status=1)["hint"]


def test_a_checkers_hint_keeps_its_words_and_loses_what_a_driven_agent_is_refused():
    text = "put `a; b` back, or correct it with `todo-flow edit ID --run COMMAND`; see `todo-flow status`"
    assert hint_text(hint_from(text)) == text
    left = hint_text(advice_for_a_driven_agent(hint_from(text)))
    assert left == f"put `a; b` back; see `todo-flow status`; {EXIT_WHEN_READY}"


def test_the_api_suggests_what_the_command_line_does(project):
    with flow.Session(project.path) as session:
        handle = flow.join(session)["handle"]
        added = flow.add(session, "one", run=project.check("one"))
        assert follow(project, added) == f"todo-flow next --as {handle}"
        with pytest.raises(flow.NotFound) as refused:
            flow.claim(session, "FEAT-009")
    assert refused.value.hint == project.flow("claim", "FEAT-009", "--as", handle, status=2)["hint"]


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
            spelled += [(path.name, text) for text in texts if re.search("`todo-flow (?!doctor)[a-z]", text)]
    assert spelled == []
