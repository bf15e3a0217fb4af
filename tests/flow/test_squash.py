"""`landing = "squash"`: a root is its claim and one commit, which has the evidence and has met the hooks."""

import pytest
from projects import SQUASH, ShellProject, served

EVIDENCE = "Uncounted, and judged by exit status: "


@pytest.fixture
def project(tmp_path):
    return ShellProject(tmp_path / "project").start(settings=SQUASH)


def message(project):
    return project.git("log", "-1", "--format=%B", "main")


def test_init_chooses_it_only_for_a_project_that_it_gives_its_task_tree(repo, tmp_path):
    repo.flow("init")
    assert SQUASH in repo.read(".todo-lint.toml")
    old = ShellProject(tmp_path / "old").start()
    old.flow("init")
    assert not (old.path / ".todo-lint.toml").exists()


def test_a_tree_lands_as_one_commit_that_keeps_what_its_commits_said(project):
    project.install_hooks()
    root = project.add("whole")
    project.add("one", "--parent", root)
    unwanted = project.add("unwanted", "--parent", root, "--commit")
    start = project.git("rev-parse", "main")
    place = project.solve(project.flow("next")["task"])
    place.flow(
        "done", "-m", "feat(api)!: take one\n\nIt is simpler.\n\nSigned-off-by: Test <test@example.com>"
    )
    project.flow("drop", unwanted, "-m", "no")
    project.add("two", "--parent", root)
    project.solve(project.flow("next")["task"])
    project.git("commit", "-qm", "fix: add two", "--author", "Other <other@example.com>")
    project.flow("done")
    reply = project.solve(project.flow("next")["task"]).flow("done", "--merge")

    assert project.subjects(f"{start}..main") == [
        "feat!: whole",
        f"chore(backlog): claim {root} on todo/{root}-whole",
    ]
    body = message(project).split("\n\n")
    assert body[1:4] == ["* feat(api)!: take one", "It is simpler.", "* fix: add two"]
    assert body[4].split() == " ".join(reply["notes"]).split() and len(body) == 6
    assert body[5].split("\n") == [
        "Signed-off-by: Test <test@example.com>",
        "Co-authored-by: Other <other@example.com>",
        f"Refs: {root}",
    ]
    assert f"{root}.3 (checked by `sh tests/test_two.sh`)." in project.read("CHANGELOG.md")
    assert project.branches() == ["main"] and project.git("status", "--porcelain") == ""
    assert project.lint("--base", start) == [] == project.lint("verify", "--base", start)

    # No commit names the child that was added on the branch, and yet its number stays taken.
    project.git("revert", "--no-edit", "HEAD")
    project.flow("revert", root)
    assert project.add("three", "--parent", root) == f"{root}.4"


def test_a_commit_is_work_or_bookkeeping_by_its_diff_and_not_by_its_subject(project):
    root = project.add("one")
    place = project.solve(project.flow("next")["task"])
    place.flow("ready", root)  # which sets the work aside
    place.flow("next")
    place.commit({"README.md": place.read("README.md") + "\nMore.\n"}, "chore(wip): tell more")
    place.commit({"TODO.md": place.read("TODO.md") + "\n<!-- a note -->\n"}, "docs: take a note")
    place.flow("done", "--merge")
    assert message(project).startswith("chore(wip): tell more\n\n* chore(wip): one\n\n")
    assert not any(words in message(project) for words in ("take a note", "Unfinished", "backlog"))


@pytest.mark.parametrize(
    ("own", "given", "subject"),
    [
        ("fix(core): mend it", (), "fix(core): mend it"),
        ("Did things", (), "feat: one"),
        ("fix(core): mend it", ("-m", "feat: say it better"), "feat: say it better"),
    ],
)
def test_the_subject_is_the_callers_or_the_works_or_else_the_title(project, own, given, subject):
    project.add("one")
    project.solve(project.flow("next")["task"]).git("commit", "-qm", own)
    reply = project.flow("done", "--merge", *given)
    assert project.subjects("-1") == [subject] and not any("-m" in note for note in reply["notes"])
    assert (f"* {own}" in message(project)) == (own != subject)


def test_the_commit_meets_the_hooks_whatever_the_works_commits_did(project):
    root = project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.commit({"secret": ""}, "feat: slip past")
    place.commit({"more.txt": ""}, "feat: more")
    project.hook(
        "pre-commit",
        "#!/bin/sh\necho $(git branch --show-current; git diff --cached --name-only) >> ../../seen\n"
        "! git diff --cached --name-only | grep secret\n",
    )
    project.hook("commit-msg", '#!/bin/sh\n! grep "^feat: " "$1" && echo "Change-Id: I1" >> "$1"\n')
    tip = project.git("rev-parse", "main")
    assert "pre-commit hook refused" in place.flow("done", "--merge", status=1)["error"]
    assert project.read("../seen") == f"todo/{root}-one more.txt one.src secret tests/test_one.sh\n"
    place.commit({"secret": None}, "fix: take it out")
    refusal = place.flow("done", "--merge", status=1)
    assert "commit-msg hook refused" in refusal["error"] and "-m" in refusal["hint"]
    assert project.git("rev-parse", "main") == tip and project.task(root)["attempts"] == 0
    assert place.git("status", "--porcelain") == "" == project.git("for-each-ref", "refs/todo")

    place.flow("done", "--merge", "-m", "feat(core): one")
    assert message(project).startswith("feat(core): one\n")
    assert message(project).endswith(f"Refs: {root}\nChange-Id: I1")


def test_the_pre_commit_hook_sees_a_single_commit_once_and_merge_borrows_a_checkout_for_it(project):
    project.hook("pre-commit", f"#!/bin/sh\necho >> {project.path.parent}/seen\n")
    project.add("one")
    project.finish()
    assert project.read("../seen") == "\n"
    root = project.add("two")
    project.solve(project.flow("next")["task"]).flow("done", "-m", "feat: the second")
    project.git("switch", "-q", "main")
    assert project.flow("merge", root)["landed"] and project.read("../seen") == "\n" * 3
    assert project.subjects("-1") == ["feat: the second"] and message(project).count(EVIDENCE) == 1
    assert project.git("branch", "--show-current") == "main" and project.worktrees() == []


def test_an_approved_tree_is_its_workers_and_goes_back_if_a_hook_refuses_it(project):
    worker, reviewer = project.join(), project.join("reviewer")
    root = worker.add("one")
    worker.solve(worker.flow("next")["task"])
    worker.flow("review", root, "-m", "look", GIT_AUTHOR_NAME="Worker")
    project.hook("commit-msg", "#!/bin/sh\necho hunter2; exit 1\n")
    assert "went back" in reviewer.flow("approve", root, "-m", "fine", status=1)["hint"]
    assert "hunter2" not in str(project.task(root))
    project.hook("commit-msg", "#!/bin/sh\n")
    worker.flow("next")
    worker.flow("review", root, "-m", "again")
    reviewer.flow("approve", root, "-m", "fine")
    assert project.git("log", "-1", "--format=%an, %cn", "main") == "Worker, Test"


def test_ci_proves_a_squashed_tree_against_its_parent_and_by_its_corrected_checks(tmp_path):
    project, server = served(tmp_path, SQUASH)
    project.commit({"tests/test_old.sh": ""})
    project.git("push", "-q")
    before = project.git("rev-parse", "main")
    project.commit({"README.md": project.read("README.md").replace("all.sh", "all.sh x")})
    project.git("push", "-q")
    root = project.add("whole")
    child = project.flow("add", "one", "--parent", root, "--run", "sh tests/mistyped.sh")["task"]["id"]
    task = project.flow("next")["task"]
    project.flow("edit", child, "--run", project.check("one"))
    project.solve(task).flow("done")
    project.finish()
    assert message(server).endswith(f"Refs: {root}")
    ci = project.clone(server.path, "ci")
    assert [finding["rule"] for finding in ci.lint("verify", "--base", before)] == ["V2"]


def test_the_commit_has_nothing_of_what_a_rewritten_base_lost(project):
    project.write({"key": "SECRET"})
    project.git("add", "key")
    project.git("commit", "-qm", "fix!: use SECRET", "--author", "Other <other@example.com>")
    leak = project.git("rev-parse", "main")
    project.add("tax")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.commit(message="feat: tax")
    project.git("rebase", "-q", "--onto", f"{leak}~", leak)
    project.hook("pre-commit", "#!/bin/sh\n! git diff --cached | grep -q SECRET\n")
    place.flow("done", "--merge")
    history = project.git("log", "--patch", "main")
    assert "SECRET" not in history and "Other" not in history and project.subjects("-1") == ["feat: tax"]


def test_words_of_the_users_are_kept_although_they_look_like_the_helpers(project):
    project.add("tax")
    place = project.solve(project.flow("next")["task"])
    place.commit(message=f"feat: tax\n\nThe reason.\n{EVIDENCE}my own script")
    place.commit({"rate.src": "20"}, "chore(backlog): move the rate\n\nBREAKING CHANGE: it is a file now")
    place.flow("done", "--merge")
    assert all(words in message(project) for words in ("The reason.", "move the rate", "it is a file now"))
    assert message(project).startswith("feat!: tax\n")


def test_verify_runs_the_check_of_a_child_that_the_base_never_had(project):
    root = project.flow("add", "whole", "--run", project.regression, "--commit")["task"]["id"]
    project.flow("edit", root, "--next", "decompose")
    project.flow("next")
    start, check = project.git("rev-parse", "main"), f"sh tests/extra.sh {'x' * 120} 'a  b'"
    project.flow("add", "part", "--parent", root, "--run", check)
    project.flow("next")
    project.commit({"tests/extra.sh": 'test -e part.src && test "$2" = "a  b"\n', "part.src": "1"})
    project.flow("done")
    project.flow("next")
    project.flow("done", "--merge")
    assert max(map(len, message(project).split("\n"))) <= 100
    assert (passed := project.run("todo-lint", "verify", "--base", start)).returncode == 0, passed.stdout

    project.git("mv", "part.src", "other.src")
    project.git("commit", "-q", "--amend", "--no-edit")
    assert "sh tests/extra.sh" in project.run("todo-lint", "verify", "--base", start).stdout
