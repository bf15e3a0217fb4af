"""`add`, `edit`, `block`, `ready`, `drop`, `revert`, `release` and the read-only commands."""

import json

import pytest
from in_process import environment
from projects import SCRIPTS, ShellProject

from todo_lint import flow

HOSTILE = "- [x] a · S · `b`; next: drain\n- [ ] **FEAT-999** → <!-- $(c) *d*"


def test_an_edit_on_the_base_waits_for_the_claim_to_carry_it(project):
    root = project.add("one")
    project.write({"docs/plans/notes.md": "notes\n"})
    project.flow("edit", root, "-p", "P0", "--criteria", "it exports", "--ref", "docs/plans/notes.md")
    assert len(project.subjects()) == 1
    project.flow("next", "--worktree")
    assert project.git("status", "--porcelain") == "" and "P0" in project.git("show", "main:TODO.md")


def test_a_number_is_never_reused(project):
    project.flow("drop", project.add("one"), "-m", "no")
    assert project.add("two", "--type", "fix") == "FIX-002"
    project.git("branch", "side", project.git("commit-tree", "HEAD^{tree}", "-m", "chore: drop task-007"))
    project.git("commit", "--allow-empty", "-qm", "Merge branch 'fix-1843-crash' of ann/feat-2000")
    assert project.add("three") == "FEAT-008"
    project.write({"docs/plans/PROJECT.md": "FEAT-020 and FEAT-008.4\n"})
    assert (project.add("four"), project.add("five", "--parent", "FEAT-008")) == ("FEAT-021", "FEAT-008.5")


def test_an_owner_is_given_changed_and_cleared(project):
    root = project.add("one", "--owner", "design · team")
    assert project.task(root)["owner"] == "design · team" and project.flow("next", status=4)
    owners = [project.flow("edit", root, f"--owner={name}")["task"]["owner"] for name in ("@ann", "")]
    assert owners == ["@ann", None] and "Links" not in project.read("TODO.md")


def test_text_from_a_user_stays_text(project):
    root = project.flow("add", "--run", "make test", f"--criteria={HOSTILE}", "--", HOSTILE)["task"]["id"]
    flat = " ".join(HOSTILE.split())
    project.flow("edit", root, f"--hyp={HOSTILE}")
    shown = project.task(root)
    assert (shown["title"], shown["criteria"], shown["hyp"], shown["commands"]) == (
        flat,
        flat,
        flat,
        ["make test"],
    )
    project.flow("block", root, "-m", "--why", f"--action={HOSTILE}")
    assert [task["id"] for task in project.flow("status")["tasks"]] == [root] and project.errors() == []


def test_a_task_that_is_blocked_for_want_of_a_command_is_not_ready_without_one(project):
    root = project.flow("add", "vague", "--run", "false")["task"]["id"]
    project.flow("block", root, "-m", "no command yet")
    project.flow("ready", root, status=1)
    project.flow("edit", root, "--run", "make test")
    assert project.flow("ready", root)["task"]["state"] == "open"


@pytest.mark.parametrize(
    ("options", "status"),
    [
        (("--run", "pytest || true"), 1),
        (("--run", "sudo make test"), 1),
        (("--run", "pytest\nmake"), 1),
        (("--depends", "FEAT-404"), 2),
        (("--parent", "FEAT-404"), 2),
        (("--phase", "9"), 2),
        (("-p", "P7"), 1),
        (("--lane", "Not a lane"), 1),
        (("--nonsense",), 1),
    ],
)
def test_a_bad_request_changes_nothing(project, options, status):
    done = project.run("todo-flow", "add", "one", *options)
    assert done.returncode == status and done.stdout == ""
    assert done.stderr.startswith("error: ") and "\nhint: " in done.stderr
    assert project.git("status", "--porcelain") == ""


def test_a_file_adds_trees_lanes_and_phases_or_nothing(project):
    leaf = {"title": "rows", "run": SCRIPTS, "depends": ["store"]}
    document = {
        "lanes": [{"name": "billing", "description": "invoices"}],
        "phases": [
            {"label": 1, "title": "Store", "goal": "saved"},
            {"label": 2, "title": "Export", "goal": "sent"},
        ],
        "tasks": [
            {
                "title": "export",
                "run": SCRIPTS,
                "lane": "billing",
                "phase": 2,
                "size": "S",
                "children": [leaf],
            },
            {"title": "store", "key": "store", "type": "task", "run": [SCRIPTS], "phase": 1},
        ],
    }
    for bad in (json.dumps(document).replace('["store"]', '["FEAT-001"]'), '{"tasks": [{}]}', "{"):
        assert project.run("todo-flow", "add", "--file", "-", stdin=bad).returncode == 1
    assert project.git("status", "--porcelain") == ""
    assert project.run("todo-flow", "add", "--file", "-", stdin=json.dumps(document)).returncode == 0
    assert project.task("FEAT-001.1")["depends"] == ["TASK-002"] and project.task("FEAT-001")["size"] == "L"
    assert project.lint() == [] and project.flow("next")["task"]["id"] == "TASK-002"


def test_a_root_added_on_a_trees_branch_is_committed_to_the_base(project):
    first = project.add("one")
    project.flow("next")
    found = project.add("found", "--from", first)
    assert project.subjects("main")[0] == f"chore(backlog): add {found}"
    project.git("switch", "-q", "main")
    project.flow("edit", first, "-p", "P0", status=3)


def test_a_number_that_the_base_took_first_is_changed_in_the_merge(project):
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.write(
        {
            "TODO.md": place.read("TODO.md")
            + "- [ ] **FEAT-002** · P1 · mid · mine\n  - Done when: ok; `pytest`\n"
        }
    )
    project.add("theirs", "--commit")
    place.flow("done", "--merge")
    assert [(one["id"], one["title"]) for one in project.flow("status")["tasks"]] == [
        ("FEAT-002", "theirs"),
        ("FEAT-003", "mine"),
    ]


def test_drop_refuses_while_others_depend_and_cancels_the_box(project):
    project.commit({".claude/TODO.md": "# TODO — Demo\n\n## Phase 1: One\n> Goal: one\n\n- [ ] start\n"})
    first = project.add("one", "--phase", "1")
    second = project.add("two", "--depends", first, "--from", first)
    assert second in project.flow("drop", first, "-m", "no", status=3)["error"]
    project.flow("edit", second, "--depends", "")
    project.flow("drop", first, "--duplicate-of", second)
    assert project.subjects()[0] == f"chore(backlog): drop {first} - duplicate of {second}"
    assert f"- [-] {first}" in project.read(".claude/TODO.md") and project.errors() == []


def test_dropping_a_started_tree_keeps_its_work_and_passes_the_push(project):
    project.publish()
    project.install_hooks()
    root = project.add("one")
    task = project.flow("next")["task"]
    project.git("push", "origin", "main")
    project.solve(task).flow("drop", root, "-m", "no", status=1)
    project.flow("block", root, "-m", "too hard")
    project.flow("drop", root, "-m", "too hard")
    assert project.git("branch", "--show-current") == "main"
    assert "one.src" in project.git("show", f"{task['branch']}:tests/test_one.sh")
    project.git("push", "origin", "main")


def test_revert_reopens_a_root_after_git_revert(project):
    root = project.add("root")
    project.add("child", "--parent", root)
    project.finish()
    project.finish()
    assert "git revert -m 1" in project.flow("revert", root, status=1)["hint"]
    project.git("revert", "--no-edit", "-m", "1", "HEAD")
    task = project.flow("revert", root)["task"]
    assert (task["next"], task["claimed"]) == ("redo after revert", False)
    project.finish()
    assert project.finish()["landed"] and project.read("CHANGELOG.md").count(f"**{root}**") == 1


def test_revert_reopens_a_child(project):
    root = project.add("root")
    child = project.add("child", "--parent", root)
    project.finish()
    project.git("revert", "--no-edit", "-m", "1", "HEAD")
    assert project.flow("revert", child)["task"]["next"] == "redo after revert"
    assert project.finish()["task"]["id"] == child


@pytest.mark.parametrize("kept", [("CHANGELOG.md",), ("CHANGELOG.md", "TODO.md"), ()])
def test_a_released_task_returns_under_a_new_id_and_its_entry_stays(project, kept):
    root = project.add("root")
    project.finish()
    project.flow("release", "--yes")
    released = project.read("CHANGELOG.md")
    project.run("git", "revert", "--no-commit", "-m", "1", "HEAD~1")
    project.git("checkout", "HEAD", "--", *kept) if kept else project.write(
        {"CHANGELOG.md": released.partition("\n### ")[0]}
    )
    project.commit(message='Revert "Merge FEAT-001 into main"')
    task = project.flow("revert", root)["task"]
    assert (task["id"], task["from"]) == ("FEAT-002", root)
    assert project.read("CHANGELOG.md") == released and project.errors("--base", "HEAD~2") == []


def test_release_proposes_and_writes_only_when_told(project):
    project.flow("release", status=1)
    project.add("one")
    project.finish()
    assert project.flow("release")["version"] == "0.1.0" and "0.1.0" not in project.read("CHANGELOG.md")
    project.flow("release", "--yes")
    project.commit({"version.txt": "0.1.0\n", "other.txt": "10.1.0\n"})
    project.add("two", "--type", "fix")
    project.finish()
    project.flow("release", "--version", "0.1.0", "--yes", status=1)
    reply = project.flow("release", "--yes")
    assert (reply["files"], reply["command"]) == (["version.txt"], "git tag -a v0.1.1 -m v0.1.1")
    assert (
        project.subjects()[0] == "chore(release): 0.1.1" and project.git("tag") == "" and project.lint() == []
    )


@pytest.mark.slow
def test_release_keeps_every_real_changelog_valid(project, corpus):
    for path in sorted((corpus / "changelogs").iterdir()):
        project.commit({"CHANGELOG.md": path.read_bytes()})
        word = "".join(filter(str.isalpha, path.stem))
        project.add(word)
        project.finish()
        project.flow("release", "--yes")
        assert project.lint() == [], path.name


def test_status_show_and_search_cover_branches_and_the_archive(project):
    project.add("shipped")
    project.finish()
    root = project.add("export", "--lane", "billing")
    project.add("rows", "--parent", root)
    project.add("totals", "--parent", root)
    project.flow("block", project.add("vague"), "-m", "unclear")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.flow("done", "--next")
    lines = project.run("todo-flow", "status").stdout.splitlines()
    assert "    [x] FEAT-002.1 · rows" in lines and "    [/] FEAT-002.2 · totals" in lines
    assert (
        lines[-1] == "Progress: [#####!!---] 2/4 leaves · 1 active · 1 blocked"
        " · 2 roots open · 1 archived in [Unreleased]"
    )
    assert project.flow("status", "--ready")["tasks"] == []
    assert [one["id"] for one in project.flow("search", "SHIPPED")["tasks"]] == ["FEAT-001"]
    assert project.flow("show", "feat-002.2", "-f", "title,state")["task"] == {
        "id": "FEAT-002.2",
        "title": "totals",
        "state": "active",
    }
    assert "FEAT-002" in project.flow("show", "FEAT-020", status=2)["error"]


def test_revert_is_not_fooled_by_another_tasks_revert(project):
    first, _ = project.add("one"), project.add("two")
    project.finish()
    project.finish()
    project.git("revert", "--no-edit", "-m", "1", "HEAD")
    assert "has not been reverted" in project.flow("revert", first, status=1)["error"]


def test_a_drained_root_can_be_given_up(project):
    root = project.add("one")
    project.solve(project.flow("next")["task"]).flow("done")
    project.flow("drop", root, "-m", "the pull request was closed")
    assert project.flow("status")["tasks"] == [] and len(project.branches()) == 2


def test_a_child_dropped_before_the_claim_survives_a_squash(project):
    root = project.add("root")
    start = project.flow("add", "extra", "--parent", root, "--commit") and project.git("rev-parse", "HEAD")
    project.flow("drop", f"{root}.1", "-m", "no")
    project.finish()
    project.git("reset", "--soft", start)
    project.commit(message="feat: squashed")
    assert "Dropped: FEAT-001.1." in project.read("CHANGELOG.md") and project.errors("--base", start) == []


def test_a_link_to_a_child_that_the_base_lacks_names_its_root(project):
    root = project.add("root", "--size", "L")
    project.flow("next")
    child = project.add("part", "--parent", root)
    found = project.task(project.add("found", "--from", child, "--depends", child))
    assert (found["from"], found["depends"]) == (root, [root])


def test_a_task_is_added_to_the_release_branch_in_use(project):
    project.git("branch", "release/1.x")
    project.commit(
        {"TODO.md": project.read("TODO.md") + "- [ ] **FEAT-004** · P1 · mid · a\n  - Done when: b; `make`\n"}
    )
    project.flow("next", "--base", "nope", status=2)
    project.git("switch", "-q", "release/1.x")
    reply = project.flow("add", "patch", "--run", SCRIPTS)
    task = project.flow(*reply["command"].split()[1:])["task"]
    assert task["id"] == "FEAT-005"
    project.solve(task)
    assert (
        project.flow("done", "--merge")["landed"] and project.git("branch", "--show-current") == "release/1.x"
    )


def test_edit_moves_a_box_to_another_phase(project):
    phases = "".join(f"\n## Phase {n}: P\n> Goal: g\n\n- [ ] other\n" for n in (1, 2))
    project.commit({".claude/TODO.md": f"# TODO — Demo\n{phases}"})
    project.flow("edit", project.add("one", "--phase", "1"), "--phase", "2")
    assert project.read(".claude/TODO.md") == f"# TODO — Demo\n{phases}- [ ] FEAT-001 one\n"


def test_without_git_a_dropped_number_is_not_reused(tmp_path):
    folder = ShellProject(tmp_path / "plain")
    folder.flow("drop", folder.add("one"), "-m", "no")
    assert folder.add("two") == "FEAT-002"


def test_a_finding_from_a_dropped_child_points_at_its_root(project):
    root = project.add("root")
    project.add("kept", "--parent", root)
    child = project.add("moved", "--parent", root)
    project.finish()
    found = project.add("later", "--from", child)
    project.flow("drop", child, "-m", "now a root")
    project.flow("add", "waiting", "--depends", child, status=2)
    assert project.finish()["landed"] and project.task(found)["from"] == root


def test_a_long_history_is_read_once_and_new_subjects_still_count(project):
    commit = "commit refs/heads/main\ncommitter T <t@example.com> 1 +0000\ndata <<END\nchore: {}\nEND\n"
    stream = commit.format("drop FIX-041") + "from refs/heads/main^0\n" + commit.format("more") * 600
    assert project.run("git", "fast-import", stdin=stream).returncode == 0
    project.flow("drop", project.add("one"), "-m", "no")
    assert (project.path / ".git/todo/numbers").exists() and project.add("two") == "FEAT-043"
    project.git("branch", "old", project.git("commit-tree", "HEAD^{tree}", "-m", "chore: drop TASK-077"))
    assert project.add("three") == "FEAT-078"


def test_an_edit_that_would_be_misread_is_refused(project):
    project.commit({".claude/TODO.md": "## Phase 1:\n  <!--\n- [ ]"})
    with (
        environment(project.env),
        flow.Session(project.path) as session,
        pytest.raises(flow.Refusal, match="misread"),
    ):
        flow.add(session, "one", run=SCRIPTS, phase="1")
    assert project.git("status", "--porcelain") == ""
