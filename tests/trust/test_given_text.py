"""Text that a command is given meets the user's hooks before it reaches the server."""

import pytest
from projects import PROTECTED, served

SCANNERS = {
    "pre-commit": "#!/bin/sh\n! git diff --cached | grep SECRET\n",
    "pre-push": "#!/bin/sh\nread _ tip _; ! git grep SECRET $tip\n",
}
NOT_ON_MAIN = '[ "$(git branch --show-current)" != main ] || exit 1\n'


def holds(repository, text="SECRET"):
    return text in repository.git("log", "--all", "--patch", "--text")


@pytest.mark.parametrize(("stage", "settings"), [("pre-commit", ""), ("pre-push", PROTECTED)])
def test_no_command_sends_text_that_a_hook_refuses(tmp_path, stage, settings):
    project, server = served(tmp_path, settings)
    root = project.add("one")
    project.write({"../log.txt": "key: SECRET", "../tasks.json": '{"tasks": [{"title": "SECRET"}]}'})
    project.hook(stage, SCANNERS[stage])
    for command in (
        ("add", "Rotate SECRET"),
        ("add", "Rotate it", "--note", "it is\n\tSECRET"),
        ("add", "--file", "../tasks.json"),
        ("edit", root, "--title", "SECRET"),
        ("block", root, "-m", "SECRET"),
        ("drop", root, "-m", "SECRET"),
        ("need", root, "SECRET"),
        ("comment", root, "SECRET"),
        ("attach", root, "../log.txt"),
        ("done", "--waive", "SECRET"),
    ):
        assert f"{stage} hook refuses the text" in project.flow(*command, status=1)["error"], command
    project.flow("comment", root, "in the vault")
    assert holds(server, "in the vault") and not holds(server)
    assert project.git("status", "--porcelain") == ""


def test_a_review_sends_no_text_that_a_hook_refuses(tmp_path):
    project, server = served(tmp_path)
    root, worker, reviewer = project.add("one"), project.join(), project.join("reviewer")
    place = worker.solve(worker.flow("next", "--worktree")["task"])
    project.hook("pre-commit", SCANNERS["pre-commit"])
    assert "refuses the text" in place.flow("review", root, "-m", "SECRET", status=1)["error"]
    place.flow("review", root, "-m", "please look")
    for verdict in ("approve", "reject"):
        assert "refuses the text" in reviewer.flow(verdict, root, "-m", "SECRET", status=1)["error"]
    assert not holds(server)


def test_a_hook_that_guards_the_base_judges_only_the_text(tmp_path):
    project, server = served(tmp_path)
    project.hook("pre-commit", SCANNERS["pre-commit"].replace("\n", f"\n{NOT_ON_MAIN}", 1))
    project.flow("add", "Rotate SECRET", status=1)
    assert "hook" not in str(project.flow("add", "Rotate it")["notes"]) and holds(server, "Rotate it")


def test_a_hook_that_always_fails_lets_a_task_be_filed_and_is_named(tmp_path):
    project, server = served(tmp_path)
    project.hook("pre-push", "#!/bin/sh\necho 3 tests failed; exit 1\n")
    done = project.run("todo-flow", "add", "Mend the tests")
    assert "pre-push hook fails whatever the text" in done.stdout + done.stderr
    assert done.returncode == 0 and holds(server, "Mend the tests")


def test_an_agents_reason_that_a_hook_refuses_stays_in_the_clone(tmp_path):
    project, server = served(tmp_path)
    root = project.add("one")
    project.hook("pre-commit", SCANNERS["pre-commit"])
    project.write({"../agent.sh": "echo the key SECRET is wrong > .todo-give-up\n"})
    project.run("todo-flow", "run", "--agent", f"sh {tmp_path}/agent.sh")
    assert "a hook refuses the reason" in project.task(root)["blocked"] and not holds(server)
    project.flow("ready", root)
    assert "key SECRET is wrong" in str(project.flow("claim", root, "--worktree")) + str(
        project.flow("resume", root)
    )
