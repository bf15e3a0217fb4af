"""Text that a command is given meets the user's hooks before it reaches the server."""

import pytest
from projects import PROTECTED, ShellProject, served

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


@pytest.mark.parametrize("stage", SCANNERS)
def test_a_check_that_fails_before_the_scanner_lets_no_text_out(tmp_path, stage):
    project, server = served(tmp_path)
    tests = "echo 3 tests failed; exit 1"
    project.hook(stage, SCANNERS[stage].replace("\n", f"\n{tests}\n", 1))
    refusal = project.flow("add", "Rotate SECRET", status=1)
    assert "on a harmless one too" in refusal["error"] and "3 tests failed" in refusal["error"]

    assert "TODO_TEXT_CHECK" in refusal["hint"]
    skipping = f'[ -n "$TODO_TEXT_CHECK" ] || {{ {tests}; }}'
    project.hook(stage, SCANNERS[stage].replace("\n", f"\n{skipping}\n", 1))
    assert "refuses the text" in project.flow("add", "Rotate SECRET", status=1)["error"]
    project.flow("add", "Mend the tests")
    assert holds(server, "Mend the tests") and not holds(server)


@pytest.mark.parametrize("hook", [SCANNERS["pre-commit"], "#!/bin/sh\nexit 1\n"], ids=["scans", "fails"])
def test_an_agents_reason_that_a_hook_refuses_stays_in_the_clone(tmp_path, hook):
    project, server = served(tmp_path)
    root = project.add("one")
    project.hook("pre-commit", hook)
    project.write({"../agent.sh": "echo the key SECRET is wrong > .todo-give-up\n"})
    project.run("todo-flow", "run", "--agent", f"sh {tmp_path}/agent.sh")
    assert "a hook refuses the reason" in project.task(root)["blocked"] and not holds(server)
    place = project.task(root)["blocked"].partition("git folder, in ")[2].split()[0]
    assert "key SECRET is wrong" in project.read(f".git/{place}")


def hook_on_files(project, pattern, command):
    """Install a pre-commit hook that runs the command on each staged file whose name matches."""
    names = f"git diff --cached --name-only | grep -E '{pattern}'"
    project.hook("pre-commit", f"#!/bin/sh\nfor file in $({names}); do {command} || exit 1; done\n")


def test_text_meets_the_hooks_that_choose_the_trees_file_and_no_others(tmp_path):
    project, server = served(tmp_path)
    hook_on_files(project, "^TODO.md$", '! grep SECRET "$file"')
    project.flow("add", "Rotate SECRET", status=1)
    assert not holds(server)
    hook_on_files(project, "[^d]$", '! grep recieve "$file"')
    project.flow("add", "Fix recieve on the login page")
    assert holds(server, "recieve")


def test_a_hook_sees_where_a_line_starts_and_how_long_it_is(tmp_path):
    project, server = served(tmp_path)
    root = project.add("one")
    project.hook("pre-commit", "#!/bin/sh\n! git diff --cached | grep -E '^[+](KEY=|.{81})'\n")
    project.flow("comment", root, "my settings:\nKEY=SECRET", status=1)
    project.flow("comment", root, "x" * 80)
    assert holds(server, "x" * 80) and not holds(server)


def test_a_hook_that_guards_only_pushes_to_the_base_sees_the_text_as_a_fast_forward(tmp_path):
    project, server = served(tmp_path)
    project.clone(server.path, "other").add("theirs")
    guard = 'read _ new ref old; [ "$ref $(git branch --show-current)" = "refs/heads/main main" ] || exit 0\n'
    scan = "git merge-base --is-ancestor $old $new && ! git log -p $old..$new | grep SECRET\n"
    project.hook("pre-push", f"#!/bin/sh\n{guard}{scan}")
    assert "refuses the text" in project.flow("add", "Rotate SECRET", status=1)["error"]
    project.flow("add", "Rotate it")
    assert holds(server, "Rotate it") and not holds(server)


@pytest.mark.parametrize("stage", SCANNERS)
@pytest.mark.parametrize("settings", ["", PROTECTED])
def test_a_scanner_counts_before_its_commit_is_pushed(tmp_path, stage, settings):
    project, server = served(tmp_path, settings)
    root = project.add("one")
    project.commit({"scan.sh": "! grep SECRET TODO.md\n"})
    project.hook(stage, "#!/bin/sh\n[ ! -f scan.sh ] || sh scan.sh\n")
    assert "refuses the text" in project.flow("comment", root, "SECRET", status=1)["error"]
    project.flow("comment", root, "in the vault")
    assert holds(server, "in the vault") and not holds(server) and not holds(server, "scan.sh")


@pytest.mark.parametrize("has_own_work", [False, True])
def test_a_stale_clone_applies_the_servers_newest_rule(tmp_path, has_own_work):
    project, server = served(tmp_path)
    root, other = project.add("one"), project.clone(server.path, "other")
    other.commit({"scan.sh": "! grep SECRE[T] TODO.md\n"})
    other.git("push", "-q")
    if has_own_work:
        project.commit({"mine.txt": "draft"})
    project.hook("pre-commit", "#!/bin/sh\n[ ! -f scan.sh ] || sh scan.sh\n")
    assert "refuses the text" in project.flow("comment", root, "SECRET", status=1)["error"]
    assert not holds(server)


def test_text_is_judged_though_the_base_moves_while_the_commit_hook_runs(tmp_path):
    project, server = served(tmp_path)
    root, other = project.add("one"), project.clone(server.path, "other")
    other.commit({"theirs.txt": "new"})
    project.hook("pre-commit", f"#!/bin/sh\nunset GIT_INDEX_FILE; git -C {other.path} push -q\n")
    project.hook("pre-push", SCANNERS["pre-push"])
    assert "pre-push hook refuses the text" in project.flow("comment", root, "SECRET", status=1)["error"]
    assert holds(server, "theirs.txt") and not holds(server)


def test_a_rule_for_branch_names_leaves_the_text_judged(tmp_path):
    project, server = served(tmp_path)
    rule = "git branch --show-current | grep -qE '^(main$|todo/[A-Z]+-[0-9]+-)' || exit 1"
    project.hook("pre-commit", SCANNERS["pre-commit"].replace("\n", f"\n{rule}\n", 1))
    project.flow("add", "Rotate SECRET", status=1)
    assert not holds(server)


def test_an_attachment_meets_the_hooks_under_its_own_name(tmp_path):
    project, server = served(tmp_path)
    root = project.add("one")
    hook_on_files(project, "[.](env|p12)$", "false")
    project.write({"../prod.env": "SECRET", "../key.p12": "\0SECRET", "../notes.txt": "in the vault"})
    project.write({"../.env": "SECRET"})
    project.flow("attach", root, "../.env", status=1)
    project.flow("attach", root, "../prod.env", status=1)
    project.flow("attach", root, "../notes.txt", "../key.p12", status=1)
    project.flow("attach", root, "../notes.txt")
    assert holds(server, "in the vault") and not holds(server)


@pytest.mark.parametrize("ending", ['git add "$file"', 'git diff --quiet "$file"'], ids=["stages", "fails"])
def test_a_hook_may_mend_the_form_of_a_text_but_not_its_words(tmp_path, ending):
    project, server = served(tmp_path)
    root = project.add("one")
    hook_on_files(project, ".", f'sed -i "s/’/\'/; s/SECRET/REDACTED/" "$file"; {ending}')
    assert "replaces: secret" in project.flow("comment", root, "It’s SECRET", status=1)["error"]
    assert "hook" not in str(project.flow("comment", root, "It’s ready")["notes"])
    assert holds(server, "s ready") and not holds(server)


@pytest.mark.parametrize("settings", ["", PROTECTED])
def test_our_own_hooks_pass_any_text(tmp_path, settings):
    project, _ = served(tmp_path, settings)
    root = project.add("one")
    project.install_hooks()
    lines = [
        "- [x] **FEAT-009** a --> b <!-- c",
        "<<<<<<< ours",
        "=======",
        "```",
        "# Heading",
        "<!-->",
        "a--",
    ]
    assert "hook" not in str(project.flow("comment", root, "--", "\n".join(lines * 30))["notes"])


def test_our_own_hook_runs_no_tests_for_a_text(tmp_path):
    project, server = served(tmp_path)
    project.commit({"tests/test_red.sh": "exit 1\n"})
    project.git("push", "-q")
    project.hook("pre-push", '#!/bin/sh\nexec todo-lint tests "$@"\n')
    assert project.run("git", "push", "origin", "main:other").returncode == 1
    project.flow("add", "Mend the tests")
    assert holds(server, "Mend the tests")


def test_an_attachment_is_stored_and_pushed_as_the_fixers_leave_it(tmp_path):
    project, server = served(tmp_path)
    root = project.add("one")
    fixers = (f'sed -i {edit} "$file"; git diff --quiet' for edit in ("s/19.90/19.9/", "s/SECRET/REDACTED/"))
    hook_on_files(project, "sh$", " || exit 1; ".join([*fixers, '[ -x "$file" ]']))
    project.hook("pre-push", SCANNERS["pre-push"])
    project.write({"../repro.sh": "#!/bin/sh\npay 19.90 SECRET\n"})
    assert "rewrote the attached copy of repro.sh" in str(
        project.flow("attach", root, "../repro.sh")["notes"]
    )
    assert holds(server, "pay 19.9 REDACTED") and not holds(server)
    assert "19.90 SECRET" in project.read("../repro.sh")


@pytest.mark.parametrize("has_journal", [False, True], ids=["first", "beside another"])
@pytest.mark.parametrize("command", [("comment", "SECRET"), ("attach", "../log.txt")])
def test_what_was_stored_without_a_remote_meets_the_hooks_before_its_first_push(
    tmp_path, command, has_journal
):
    project = ShellProject(tmp_path / "project").start()
    root = project.add("one", "--commit")
    server = project.publish()
    if has_journal:
        project.clone(server.path, "other").flow("comment", root, "hello", "--remote", "origin")
    project.write({"../log.txt": "SECRET"})
    project.flow(command[0], root, command[1])
    project.hook("pre-commit", SCANNERS["pre-commit"])
    refusal = project.flow("comment", root, "in the vault", "--remote", "origin", status=1)
    assert "stored without a remote" in refusal["error"]
    project.run("sh", "-c", refusal["hint"].split("`")[1])
    project.flow("comment", root, "in the vault", "--remote", "origin")
    assert holds(server, "in the vault") and not holds(server) and holds(project)


def test_a_task_committed_without_a_remote_meets_the_commit_hook_before_its_first_push(tmp_path):
    project = ShellProject(tmp_path / "project").start()
    server, start = project.publish(), project.git("rev-parse", "HEAD")
    project.hook("pre-commit", SCANNERS["pre-commit"])
    root = project.flow("add", "Rotate SECRET", "--commit")["task"]["id"]
    project.flow("edit", root, "--title", "Rotate it", "--commit")
    assert "unpushed commits" in project.flow("add", "Two", "--remote", "origin", status=1)["error"]
    project.git("reset", "-q", "--hard", start)
    project.flow("add", "Rotate it", "--commit")
    project.flow("add", "Two", "--remote", "origin")
    assert holds(server, "Rotate it") and not holds(server)
