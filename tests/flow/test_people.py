"""People who edit the backlog by hand: jottings, manual tasks, owners, and work on an ordinary branch."""

import re
import shlex

import pytest
from projects import PROTECTED, ShellProject, merge_pull_request, served
from scratch import EMPTY_CHANGELOG, EMPTY_TREE, brief

from todo_lint.formats.tree import edit


def manual(task_id, title="Pick a name", *fields):
    indent = "  " * task_id.count(".")
    header = f"- [ ] **{task_id}** · {'' if indent else 'P1 · '}low · {title}"
    lines = (header, "  - Done when: the team agrees; manual", *(f"  - {field}" for field in fields))
    return "".join(f"{indent}{line}\n" for line in lines)


def test_a_jotting_is_shown_and_then_numbered_after_every_number_in_use(project):
    project.flow("drop", project.add("gone"), "-m", "not wanted")
    assert project.flow("status")["tasks"] == [] and project.git("status", "--porcelain") == ""
    project.write({"TODO.md": f"{EMPTY_TREE}\n- [ ] Write the *guide*,\n  soon <!-- ask Ann -->\n"})
    assert brief(project.lint()) == ["W13:5"] and not project.errors()
    status = project.flow("status")
    assert status["jottings"] == ["Write the *guide*, soon"] and "[ ] Write the" in status["message"]
    assert project.lint("--fix") == []
    assert project.read("TODO.md").endswith(
        "- [ ] **TASK-002** · P1 · mid · Write the *guide*, soon <!-- ask Ann -->\n"
        "  - Done when: this is done; manual\n"
    )


def test_jottings_of_two_branches_merge_and_outlast_a_landing(project):
    project.add("tax", "--commit")
    task = project.flow("next", "--worktree", "--no-baseline")["task"]
    place = project.solve(task)
    place.commit({"TODO.md": place.read("TODO.md") + "- [ ] Theirs\n"})
    project.commit({"TODO.md": project.read("TODO.md") + "- [ ] Ours\n"})
    place.flow("done", "--merge")
    assert sorted(project.flow("status")["jottings"]) == ["Ours", "Theirs"]


@pytest.mark.parametrize(
    "line", ["- [ ] **FAET-001** · P1 · low · Tax", "- [ ] FEAT-1 Tax", "- [ ] Tax\n  - [ ] Rate"]
)
def test_a_mistyped_task_is_no_jotting(project, line):
    project.write({"TODO.md": f"{EMPTY_TREE}\n{line}\n"})
    assert {finding["rule"] for finding in project.lint()} == {"I3"}


def test_next_leaves_a_manual_task_until_it_has_a_command(project):
    project.commit({"TODO.md": f"{EMPTY_TREE}\n{manual('TASK-001')}"})
    assert project.lint() == [] and project.task("TASK-001")["manual"]
    assert "waits for a sign-off" in project.flow("next", status=4)["error"]
    assert "waits for a sign-off" in project.flow("claim", "TASK-001", status=4)["error"]
    project.flow("edit", "TASK-001", "--run", project.check("name"))
    project.flow("ready", "TASK-001")
    task = project.flow("next")["task"]
    assert (task["manual"], task["criteria"]) == (False, "the team agrees")


def test_an_owned_tree_goes_to_its_owner_alone(project):
    free, owned, also = (project.add(word) for word in ("free", "owned", "also"))
    ann, bob = project.join(), project.join()
    text = project.read("TODO.md")
    for word, owner in (("owned", f"@{ann.handle.upper()}"), ("also", "design")):
        text = text.replace(f"test_{word}.sh`\n", f"test_{word}.sh`\n  - Owner: {owner}\n")
    project.write({"TODO.md": text})
    assert len(project.errors()) == 2 and project.lint("--fix") == []
    assert "  - Links: Owner: design\n" in project.read("TODO.md")
    project.commit()
    assert "owned by" in bob.flow("claim", owned, status=3)["error"]
    assert ann.flow("next", "--no-baseline")["task"]["id"] == owned
    assert bob.flow("next", "--no-baseline")["task"]["id"] == free
    assert f"{also}: owned by design" in project.flow("next", status=4)["error"]
    assert project.flow("claim", also, "--no-baseline")["task"]["owner"] == "design"


# Sign-offs


def sign_off(place, task_id, *options, status=0):
    return place.flow("done", task_id, "--signed-off", "agreed at stand-up", *options, status=status)


def made_manual(place, word):
    place.write({"TODO.md": place.read("TODO.md").replace(f"`{place.check(word)}`", "manual")})


def verdict(place, since):
    return [finding["message"] for finding in place.lint("verify", "--base", since)]


def test_a_sign_off_ticks_a_child_archives_a_root_and_commits_no_source(project):
    start = project.git("rev-parse", "HEAD")
    added = project.flow("add", "Pick a name")
    root, child = added["task"]["id"], project.flow("add", "Ask", "--parent", "FEAT-001")["task"]["id"]
    assert "manual" in added["message"] and added["task"]["state"] == "open"
    project.write({"tests/test_first.sh": "exit 1\n"})
    project.git("add", "tests")
    assert "--signed-off" in project.flow("done", child, status=1)["hint"]
    assert "its children" in sign_off(project, root, status=4)["error"]
    assert sign_off(project, child.lower())["task"]["state"] == "done" and not project.errors()
    assert sign_off(project, root)["landed"] and project.branches() == ["main"]
    assert "Pick a name. Validated: signed off, agreed at stand-up. Includes:" in project.read("CHANGELOG.md")
    assert project.git("diff", "--name-only", start, "HEAD").split() == ["CHANGELOG.md"]
    assert project.task(root)["signed_off"] and project.lint("--base", start) == verdict(project, start) == []


def test_a_task_with_a_command_is_not_signed_off_wherever_it_is_made_manual(project):
    task = project.add("tax", "--commit")
    assert "has a command" in sign_off(project, task, status=1)["error"]
    for move in (("status",), ("switch", "-c", "mine")):
        project.git(*move)
        made_manual(project, "tax")
        assert "on the base" in sign_off(project, task, status=1)["error"]
    project.commit()
    assert "on the base" in sign_off(project, task, status=1)["error"]
    entry = f"\n### Added\n\n- **{task}** (feat): tax. Validated: signed off, trust me.\n"
    project.commit({"TODO.md": EMPTY_TREE, "CHANGELOG.md": EMPTY_CHANGELOG + entry, "tax.src": "tax"})
    assert verdict(project, "main") == [f"{task} is signed off, but it had a command"]
    assert [finding["rule"] for finding in project.errors("--base", "main")] == ["D5"]

    project.git("switch", "main")
    project.solve(project.flow("next")["task"])
    made_manual(project, "tax")
    project.commit()
    assert "on the base" in sign_off(project, task, "--merge", status=1)["error"]
    assert "on the base" in project.flow("done", "--merge", status=1)["error"]


def test_a_child_that_is_made_manual_does_not_slip_in_with_its_root(project):
    root = project.flow("add", "Launch")["task"]["id"]
    child = project.add("tax", "--parent", root, "--commit")
    project.git("switch", "-c", "mine")
    made_manual(project, "tax")
    project.commit({"TODO.md": project.read("TODO.md").replace(f"[ ] **{child}", f"[x] **{child}")})
    assert f"{child} has a command on the base" in sign_off(project, root, status=1)["error"]
    entry = f"\n### Added\n\n- **{root}** (feat): Launch. Validated: signed off, yes. Includes: {child}.\n"
    project.commit({"TODO.md": EMPTY_TREE, "CHANGELOG.md": EMPTY_CHANGELOG + entry})
    assert verdict(project, "main") == [f"{child} is signed off, but it had a command"]


def test_a_manual_root_lands_what_its_children_proved_and_nothing_else(project):
    start, root = project.git("rev-parse", "HEAD"), project.flow("add", "Launch")["task"]["id"]
    project.add("tax", "--parent", root)
    project.solve(project.flow("next")["task"]).flow("done")
    assert "sign-off" in project.flow("next", status=4)["error"]
    project.commit({"extra.src": "unproved"})
    assert "lands no source" in sign_off(project, root, "--merge", status=1)["error"]
    project.commit({"extra.src": None})
    project.write({"tax.src": "tax\nmore"})
    assert "tax.src" in sign_off(project, root, "--merge", status=1)["error"]
    project.git("checkout", "tax.src")
    assert "signed off and drained" in sign_off(project, root)["message"]
    assert project.flow("merge")["landed"] and project.read("tax.src") == "tax"
    assert project.task(root)["signed_off"] and verdict(project, start) == []


def test_an_agents_sign_off_is_reviewed(project):
    name, tax = project.flow("add", "Pick a name")["task"]["id"], project.add("tax")
    ask = project.flow("add", "Ask", "--parent", tax, "--commit")["task"]["id"]
    worker, reviewer = project.join(), project.join("reviewer")
    assert "waits for a review" in sign_off(worker, name, "--merge")["message"]
    assert project.task(name)["state"] == "active"
    sign_off(project, name, status=3)
    assert "stand-up" in reviewer.flow("next", "--review")["note"]
    project.commit({"other.src": "the base moves"})
    assert reviewer.flow("approve", name, "-m", "I was there")["landed"] and project.task(name)["signed_off"]

    sign_off(worker, ask)
    worker.solve(worker.flow("next")["task"])
    assert "needs a review" in worker.flow("done", "--merge", status=1)["error"]
    assert f"{ask}: Signed off: agreed at stand-up" in worker.flow("review", tax, "-m", "see")["notes"]


def test_a_sign_off_takes_the_way_that_the_base_requires(tmp_path):
    project, server = served(tmp_path, PROTECTED)
    project.commit({"TODO.md": f"{EMPTY_TREE}\n{manual('TASK-001')}"})
    project.git("push", "-q")
    other = project.clone(server.path, "other")
    reply = sign_off(project, "TASK-001")
    assert not reply["landed"] and "gh pr create" in reply["command"]
    again = [sign_off(place, "TASK-001", status=1) for place in (project, other)]
    [branch] = [name for name in server.branches() if name != "main"]
    assert all(branch in refusal["error"] for refusal in again)
    merge_pull_request(project.clone(server.path, "hub"), branch)
    project.flow("sync")
    assert project.task("TASK-001")["state"] == "archived"


def test_a_sign_off_needs_no_git(tmp_path):
    folder = ShellProject(tmp_path)
    folder.write({"TODO.md": f"{EMPTY_TREE}\n{manual('TASK-001')}{manual('TASK-001.1')}"})
    sign_off(folder, "TASK-001.1")
    sign_off(folder, "TASK-001")
    assert folder.task("TASK-001")["state"] == "archived" and folder.lint() == []


# On a branch of one's own


def test_done_proves_a_tree_against_the_merge_base_and_edits_only_the_working_files(project):
    root = project.add("tax")
    child = project.add("rate", "--parent", root, "--commit")
    project.git("switch", "-c", "mine")
    assert "its children" in project.flow("done", root, status=4)["error"]
    project.flow("done", child, status=6)
    project.commit(project.work_for("rate") | {"docs/tax.md": "Tax\n"}, "feat!: rates")
    assert project.flow("done", child)["files"] == ["TODO.md"]
    project.git("switch", "main")
    project.git("commit", "--allow-empty", "-m", "chore: move on")
    project.git("switch", "mine")
    project.write(project.work_for("tax"))
    assert "untracked" in project.flow("done", root, status=1)["error"]
    project.git("add", ".")
    refs = project.git("for-each-ref")
    assert project.flow("done", root)["task"]["state"] == "archived" and project.git("for-each-ref") == refs
    assert f"**{root}** (feat!): tax. Validated: `sh tests/test_tax.sh`. Docs:" in project.read(
        "CHANGELOG.md"
    )
    assert "archived here already" in project.flow("done", root, status=1)["error"]
    project.commit()
    assert project.lint("--base", "main") == verdict(project, "main") == []


def test_a_branch_has_no_say_in_its_own_measure(project):
    task = project.add("tax", "--commit")
    project.git("switch", "-c", "mine")
    project.commit({"tax.src": "tax", "tests/test_tax.sh": "test -f README.md\n"})
    assert "without" in project.flow("done", task, status=6)["error"]
    lenient = {".todo-lint.toml": "require-red = false\n", "README.md": "Tests: `sh tests/test_tax.sh`\n"}
    project.commit(lenient | {"tests/test_first.sh": "exit 1\n"})
    assert "tests/all.sh" in project.flow("done", task, status=6)["error"]
    project.git("reset", "--hard", "main")
    project.commit(project.work_for("easy") | {"TODO.md": project.read("TODO.md").replace("_tax", "_easy")})
    assert "test_tax.sh` was replaced" in project.flow("done", task, status=6)["error"]
    project.flow("done", task, "--waive", "it named the wrong file")
    assert "Waived: it named the wrong file" in project.read("CHANGELOG.md")


def test_done_refuses_a_task_that_is_not_free(project):
    claimed, blocked, free = map(project.add, ("claimed", "blocked", "free"))
    waiting = project.add("waiting", "--depends", free, "--commit")
    project.git("branch", "mine")
    project.flow("block", blocked, "-m", "no access")
    project.flow("claim", claimed, "--worktree", "--no-baseline")
    project.git("switch", "mine")
    for task, status, why in ((claimed, 3, "claimed"), (blocked, 1, "no access"), (waiting, 4, "waits for")):
        assert why in project.flow("done", task, status=status)["error"]
    project.git("switch", "main")
    project.commit({".todo-lint.toml": "require-review = true\n"})
    project.git("switch", "mine")
    assert "needs a review" in project.flow("done", free, status=1)["error"]


def test_the_finding_on_a_ticked_root_gives_an_entry_that_passes(project):
    root = project.add("tax")
    project.add("old", "--parent", root, "--commit")
    project.git("switch", "-c", "mine")
    project.commit(project.work_for("tax") | project.work_for("rate"))
    replanned = project.read("TODO.md").replace(f"{root}.1", f"{root}.2").replace("old", "rate")
    project.commit({"TODO.md": replanned.replace("[ ]", "[x]")})
    hint = next(finding["hint"] for finding in project.errors() if finding["rule"] == "I8")
    assert hint.endswith(f"Dropped: {root}.1. Includes: {root}.2 (checked by `sh tests/test_rate.sh`).")
    heading, entry = re.search(r"`(### \w+)` in Unreleased of CHANGELOG.md: (.+)", hint).groups()
    project.commit({"TODO.md": EMPTY_TREE, "CHANGELOG.md": f"{EMPTY_CHANGELOG}\n{heading}\n\n{entry}\n"})
    assert project.lint() == verdict(project, "main") == []


def test_a_task_is_not_closed_under_words_or_a_check_that_the_caller_has_not_seen(tmp_path):
    project, server = served(tmp_path)
    root, by_hand = project.add("tax"), project.flow("add", "Read the guide")["task"]["id"]
    other = project.clone(server.path, "other")
    other.flow("edit", by_hand, "--title", "Audit the guide")
    refusal = project.flow("done", by_hand, "--signed-off", "read it", status=3)
    assert '"Read the guide" is now "Audit the guide"' in refusal["error"]
    sign_off(project, by_hand)

    project.git("switch", "-c", "mine")
    project.commit(project.work_for("tax"))
    other.flow("edit", root, "--run", project.check("vat"))
    assert "test_vat.sh" in project.flow("done", root, status=3)["error"]
    project.git("merge", "origin/main")
    project.commit(project.work_for("vat"))
    project.flow("done", root)
    assert "test_vat.sh" in project.read("CHANGELOG.md")


def test_a_task_that_the_base_has_split_or_dropped_is_not_closed_on_an_older_branch(project):
    root = project.add("tax", "--commit")
    mine = project.at(project.path.parent / "mine")
    project.git("worktree", "add", "-b", "mine", str(mine.path))
    mine.commit(project.work_for("tax"))
    child = project.add("rate", "--parent", root, "--commit")
    assert child in mine.flow("done", root, status=3)["error"]
    project.flow("drop", root, "-m", "no")
    assert "no longer on main" in mine.flow("done", root, status=3)["error"]


def test_a_sign_off_on_ones_own_branch_keeps_its_words_and_may_leave_a_child_dropped(project):
    root = project.flow("add", "Launch")["task"]["id"]
    gone = project.add("tax", "--parent", root)
    child = project.flow("add", "Ask", "--parent", root, "--commit")["task"]["id"]
    project.git("switch", "-c", "mine")
    project.git(*shlex.split(sign_off(project, child)["command"])[1:])
    assert "Signed off: agreed at stand-up" in project.git("log", "-1", "--format=%B")
    project.write({"TODO.md": edit.remove(project.read("TODO.md"), gone)})
    sign_off(project, root)
    project.commit()
    assert f"Dropped: {gone}" in project.read("CHANGELOG.md") and verdict(project, "main") == []


def test_an_address_in_angle_brackets_is_the_same_title_however_it_was_archived(project):
    project.commit({"TODO.md": f"{EMPTY_TREE}\n{manual('TASK-001', 'Read <https://example.com/a_b>')}"})
    entry = "- **TASK-001** (chore): Read \\<https://example.com/a_b>. Validated: signed off, read.\n"
    project.write({"CHANGELOG.md": f"{EMPTY_CHANGELOG}\n### Changed\n\n{entry}"})
    assert project.lint("--fix") == [] and "TASK-001" not in project.read("TODO.md")
