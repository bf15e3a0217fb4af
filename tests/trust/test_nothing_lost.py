"""What people typed, pushed or left in a checkout is still there afterwards."""

import os
import shutil

import pytest
from projects import PROTECTED, SCRIPTS, ShellProject, served
from scratch import EMPTY_CHANGELOG, slow

NOTE = "\n<!-- ask about pricing -->\n"


def replace(place, old, new, name="TODO.md"):
    assert old in place.read(name)
    place.write({name: place.read(name).replace(old, new)})


@pytest.mark.parametrize("is_staged", [False, True])
def test_a_hand_edit_undoes_nothing_that_another_clone_pushed(tmp_path, is_staged):
    ours, server = served(tmp_path)
    landed, claimed, blocked, free = (ours.add(word) for word in ("one", "two", "three", "four"))
    theirs = ours.clone(server.path, "theirs")
    theirs.finish()
    theirs.flow("next", "--worktree")
    theirs.flow("block", blocked, "-m", "stuck")
    added = theirs.add("five")
    ours.write({"TODO.md": ours.read("TODO.md") + NOTE})
    replace(ours, EMPTY_CHANGELOG, EMPTY_CHANGELOG + "\n### Fixed\n\n- A typo.\n", "CHANGELOG.md")
    if is_staged:
        ours.git("add", "TODO.md")
    assert [ours.flow("next", "--worktree")["task"]["id"] for _ in range(2)] == [free, added]
    assert ours.git("status", "--porcelain") == "" and NOTE.strip() in server.git("show", "main:TODO.md")
    assert [ours.task(one)["state"] for one in (landed, claimed, blocked)] == [
        "archived",
        "active",
        "blocked",
    ]
    assert "A typo" in server.git("show", "main:CHANGELOG.md")


def rebase(project, start):
    project.git("rebase", "-q", "--force-rebase", "--reset-author-date", "--signoff", start)


def squash(project, start):
    project.git("reset", "-q", "--soft", start)
    project.git("commit", "-qm", "chore: all of it")


@pytest.mark.parametrize("rewrite", [rebase, slow(squash)])
@pytest.mark.parametrize("stage", ["active", "merged by hand", "drained", "child", "no reflog"])
def test_a_tree_brings_only_its_own_changes_to_a_rewritten_base(project, rewrite, stage):
    start = project.git("rev-parse", "HEAD")
    root, unwanted, reworded = (project.add(word) for word in ("one", "unwanted", "three"))
    if stage == "child":
        project.add("part", "--parent", root)
    project.commit({"old.txt": "old\n"})
    place = project.solve(project.flow("next", "--worktree")["task"])
    if stage == "merged by hand":
        later = project.add("later", "--commit")
        place.commit()
        place.git("merge", "-q", "--no-edit", "main")
        project.flow("drop", later, "-m", "no")
    if stage in ("drained", "child"):
        place.flow("done")
    project.flow("drop", unwanted, "-m", "no")
    project.flow("edit", reworded, "--title", "reworded", "--commit")
    project.commit({"old.txt": None})
    former = project.git("rev-list", f"{start}..main").split()
    rewrite(project, start)
    if stage == "no reflog":
        project.git("reflog", "expire", "--expire=now", "--all")
    if stage == "child":
        place.solve(place.flow("next")["task"])
    assert (project.flow("merge", root) if stage == "drained" else place.flow("done", "--merge"))["landed"]
    assert [task["title"] for task in project.flow("status")["tasks"]] == ["reworded"]
    assert "test_one.sh" in project.git("ls-files") and "old.txt" not in project.git("ls-files")
    assert not set(former) & set(project.git("rev-list", "main").split())


@pytest.mark.parametrize("is_rewritten_again", [False, True])
def test_a_rewritten_base_that_was_merged_by_hand_brings_nothing_back(project, is_rewritten_again):
    project.flow("init")
    start = project.commit()
    project.add("one")
    project.commit({"old.txt": "old\n"})
    place = project.solve(project.flow("next", "--worktree")["task"])
    project.commit({"old.txt": None, "notes.txt": "first\n"})
    squash(project, start)
    place.commit()
    place.git("merge", "-q", "--no-edit", "main")
    project.commit({"notes.txt": "second\n"})
    if is_rewritten_again:
        squash(project, start)
    assert place.flow("done", "--merge")["landed"]
    assert project.read("notes.txt") == "second\n" and "old.txt" not in project.git("ls-files")


def test_work_stays_the_trees_although_the_base_has_one_of_its_patches(project):
    root = project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.flow("block", root, "-m", "stuck")
    picked = place.commit({"shared.txt": "for both\n"})
    project.git("cherry-pick", picked)
    place.flow("ready", root)
    place.flow("next")
    assert place.flow("done", "--merge")["landed"] and "test_one.sh" in project.git("ls-files")


def test_a_conflict_with_a_rewritten_base_is_left_to_a_rebase(project):
    project.flow("init")
    project.commit({"shared.txt": "old\n"})
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.write({"shared.txt": "work\n"})
    project.write({"shared.txt": "amended\n"})
    project.git("commit", "-qa", "--amend", "--no-edit")
    refusal = place.flow("done", "--merge", status=3)
    assert "shared.txt" in refusal["error"] and place.run(*refusal["hint"].split("`")[1].split()).returncode
    place.write({"shared.txt": "both\n"})
    place.git("add", "shared.txt")
    place.git("-c", "core.editor=true", "rebase", "--continue")
    assert place.flow("done", "--merge")["landed"] and project.read("shared.txt") == "both\n"


def test_work_that_the_base_once_had_by_a_fast_forward_is_still_the_trees(project):
    root = project.add("one")
    place = project.solve(task := project.flow("next", "--worktree")["task"])
    place.commit()
    project.git("merge", "-q", "--ff-only", task["branch"])
    project.git("reset", "-q", "--hard", "@{1}")
    place.flow("done", "--merge")
    assert project.task(root)["state"] == "archived" and "test_one.sh" in project.git("ls-files")


@pytest.mark.parametrize("settings", ["", PROTECTED])
def test_a_tree_rebased_by_hand_brings_nothing_back_to_a_squashed_base_in_another_clone(tmp_path, settings):
    project, server = served(tmp_path)
    root = project.add("one")
    start = project.commit({".todo-lint.toml": project.read(".todo-lint.toml") + settings})
    project.git("push", "-q")
    place = project.solve(task := project.flow("next", "--worktree")["task"])
    place.commit()
    project.commit({"secret.txt": "key\n"})
    place.git("rebase", "-q", "main")
    place.git("push", "-q", "--force", "origin", task["branch"])
    project.commit({"secret.txt": None, "notes.txt": "kept\n"})
    squash(project, start)
    project.git("push", "-q", "--force")
    other = project.clone(server.path, "other")
    other.flow("unclaim", root)
    other.flow("claim", root)
    if not settings:  # nothing here says that the base ever had what lies between the claim and the work
        hint = other.flow("done", "--merge", status=3)["hint"]
        for command in hint.split("`")[1:4:2]:
            assert other.run(*command.split()).returncode == 0
    other.flow("done", "--merge")
    names = server.git("log", "--branches", "--name-only")
    assert "one.src" in names and "secret.txt" not in names


@pytest.mark.parametrize("settings", ["", PROTECTED])
def test_a_commit_that_was_purged_from_the_server_does_not_return_with_a_tree(tmp_path, settings):
    project, server = served(tmp_path)
    project.add("one")
    project.commit({".todo-lint.toml": project.read(".todo-lint.toml") + settings})
    secret = project.commit({"secret.txt": "key\n"})
    project.git("push", "-q")
    place = project.solve(project.flow("next", "--worktree")["task"])
    project.git("rebase", "-q", "--onto", f"{secret}~", secret)
    project.git("push", "-q", "--force")
    place.flow("done", "--merge")
    assert "secret.txt" not in server.git("log", "--branches", "--name-only")


@pytest.mark.parametrize(
    ("old", "new"),
    [("· one", "· another"), ("Done when: one", "Done when: another")],
    ids=["title", "criteria"],
)
@pytest.mark.parametrize("stage", ["active", "merged by hand", "drained", "notes lost"])
def test_done_stops_once_when_the_words_changed_on_the_base(project, old, new, stage):
    project.flow("init")
    project.commit()
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    if stage == "drained":
        place.flow("done")
    replace(project, old, new)
    project.commit()
    if stage == "merged by hand":
        place.commit()
        place.git("merge", "-q", "--no-edit", "main")
    if stage == "notes lost":
        shutil.rmtree(project.path / ".git/todo")
    assert '"one" is now "another"' in place.flow("done", "--merge", status=3)["error"]
    assert "FEAT-001" not in project.read("CHANGELOG.md") and place.flow("done", "--merge")["landed"]
    assert ("another" in project.read("CHANGELOG.md")) == ("·" in old)


def test_words_that_change_while_the_tests_run_stop_done_too(project):
    edit = f"cd {project.path} && sed -i 's/· one/· another/' TODO.md && git commit -qam 'docs: reword'"
    project.commit({"check.sh": f"[ -f one.src ] || exit 1\n{edit}\ntrue\n"})
    project.flow("add", "one", "--run", "sh check.sh")
    place = project.solve(project.flow("next", "--worktree")["task"])
    assert "another" in place.flow("done", "--merge", status=3)["error"]
    assert place.flow("done", "--merge")["landed"]


def test_a_check_that_changed_on_the_base_replaces_the_started_one(project):
    project.add("one")
    task = project.flow("next", "--worktree")["task"]
    replace(project, "test_one.sh", "test_other.sh")
    project.commit()
    assert project.solve(task | {"title": "other"}).flow("done", "--merge")["landed"]
    assert "test_other.sh" in project.read("CHANGELOG.md") and "test_one" not in project.read("CHANGELOG.md")


def test_a_childs_check_that_changed_after_it_was_merged_is_run_with_its_root(project):
    project.add("part", "--parent", project.add("one"))
    place = project.at(project.finish("--worktree")["task"]["worktree"])
    replace(project, "test_part.sh", "test_other.sh")
    project.commit()
    task = place.flow("next")["task"]
    assert "test_other.sh" in place.solve(task).flow("done", "--merge", status=6)["error"]
    assert place.solve(task | {"title": "other"}).flow("done", "--merge")["landed"]


def test_a_removed_worktree_loses_only_caches(project):
    caches = [".venv/pyvenv.cfg", "web/node_modules/a.js", "target/CACHEDIR.TAG", "__pycache__/a.pyc"]
    own = [".env", "run.log", "build/key.p12", "assets/obj/ship.obj", "dist/notes.md", "lone.pyc"]
    project.commit({".gitignore": "\n".join(["node_modules", *caches, *own, ".venv", "target", "same.txt"])})
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.write(dict.fromkeys([*caches, *own, "same.txt"], "mine\n"))
    project.write({"same.txt": "mine\n", ".git/todo/kept/FEAT-900/old/.env": ""})
    os.utime(project.path / ".git/todo/kept/FEAT-900", (0, 0))
    assert "kept/FEAT-001" in str(place.flow("done", "--merge")["notes"]) and not place.path.exists()
    (kept,) = project.path.glob(".git/todo/kept/FEAT-001/*")
    assert {path.relative_to(kept).as_posix() for path in kept.rglob("*") if path.is_file()} == {*own}
    assert (project.path / ".git/todo/kept/FEAT-900/old/.env").exists()


def test_only_what_a_verification_made_may_stay_untracked(tmp_path):
    files = {"README.md": "Tests: `sh all.sh`\n", "all.sh": "date +%N > report.txt; touch once.txt.$$\n"}
    project = ShellProject(tmp_path / "project").start(files)
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    (once,) = place.path.glob("once.txt.*")
    place.write({"report.txt": "from a run by hand\n", once.name: "now mine\n", "src/__pycache__/a.pyc": ""})
    assert place.flow("done", "--merge", status=1)["error"].endswith(f"not committed: {once.name}")
    once.unlink()
    assert place.flow("done", "--merge")["landed"] and "report.txt" not in project.git("ls-files")


@pytest.mark.parametrize(
    ("ignored", "landing"),
    [
        ("notes", "notes"),
        ("notes", "notes/a/b.md"),
        ("notes/a.md", "notes"),
        ("a.log", "a.log"),
        ("link", "link"),
    ],
)
def test_a_landing_replaces_no_ignored_file(project, ignored, landing):
    project.write(
        {".git/info/exclude": f"/{ignored}\n", "target.txt" if ignored == "link" else ignored: "mine"}
    )
    if ignored == "link":
        (project.path / "link").symlink_to("target.txt")
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.write({landing: "theirs"})
    place.git("add", "--force", landing)
    assert ignored.partition("/")[0] in place.flow("done", "--merge", status=3)["error"]
    assert project.read(ignored) == "mine"


def test_a_merge_that_conflicts_replaces_no_ignored_file(project):
    project.commit({".gitignore": "__pycache__/\n.env\n", "shared.txt": "old\n"})
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.write({"shared.txt": "work\n", ".env": "mine"})
    project.commit({".gitignore": "__pycache__/\n", "shared.txt": "base\n", ".env": "theirs"})
    assert ".env" in place.flow("done", status=3)["error"] and place.read(".env") == "mine"


@pytest.mark.parametrize("settings", ["", PROTECTED])
def test_what_a_clone_wrote_without_the_remote_joins_the_servers_journal(tmp_path, settings):
    ours = ShellProject(tmp_path / "project").start(settings=settings + "\n")
    typed = f"\n- [ ] **FEAT-001** · P1 · low · one\n  - Done when: ok; `{SCRIPTS}`\n"
    ours.commit({"TODO.md": ours.read("TODO.md") + typed})
    theirs = ours.clone(ours.publish().path, "theirs")
    theirs.flow("comment", "FEAT-001", "theirs", "--remote", "origin")
    ours.flow("comment", "FEAT-001", "ours")
    ours.flow("attach", "FEAT-001", "README.md")
    if settings:
        theirs.add("two", "--remote", "origin")
        ours.add("three")
    for clone in (ours, theirs):
        clone.flow("sync", "--remote", "origin")
    assert [one["text"] for one in theirs.task("FEAT-001")["comments"]] == ["theirs", "ours"]
    assert theirs.task("FEAT-001")["attachments"] == ["README.md"]
    assert not settings or [one["title"] for one in theirs.flow("status")["tasks"]] == ["one", "two", "three"]


def test_a_breaking_change_footer_is_kept_and_reaches_the_release(project):
    project.commit({"CHANGELOG.md": EMPTY_CHANGELOG + "\n## [1.2.3] - 2026-01-01\n\n### Added\n\n- Old.\n"})
    message = "feat: new names\n\nThe reason.\n\nBREAKING CHANGE: the old names are gone"
    project.add("one")
    project.solve(project.flow("next")["task"]).commit()
    project.flow("done", "--merge", "-m", message)
    assert message in project.git("log", "--format=%B") and project.flow("release")["version"] == "2.0.0"


@pytest.mark.parametrize("cause", ["setup", "hook"])
def test_a_start_that_fails_gives_its_claim_back(tmp_path, cause):
    project, server = served(tmp_path, 'setup = "test -f ../../ready"\n' * (cause == "setup"))
    if cause == "hook":
        project.hook("post-checkout", f"#!/bin/sh\ntest -f {tmp_path}/ready\n")
    root = project.add("one")
    hint = project.flow("next", "--worktree", status=1)["hint"]
    assert project.task(root)["ready"] and project.branches() == server.branches() == ["main"]
    (tmp_path / "ready").touch()
    assert project.flow(*hint.split("`")[1].split()[1:])["task"]["state"] == "active"


@pytest.mark.parametrize("name", [".bare", ".git"])
def test_a_bare_clone_with_worktrees(project, tmp_path, name):
    project.git("clone", "-q", "--bare", ".", tmp_path / "work" / name)
    project.git("-C", tmp_path / "work" / name, "worktree", "add", tmp_path / "work/main", "main")
    main = project.at(tmp_path / "work/main")
    for word, options in (("one", ["--worktree"]), ("two", [])):
        main.add(word)
        assert main.finish(*options)["landed"]
    assert main.git("status", "--porcelain") == "" and main.branches() == ["main"]


def test_each_message_is_a_paragraph_and_counts_after_the_drain_too(project):
    project.add("one")
    project.solve(project.flow("next")["task"]).flow(
        "done", "-m", "feat: one\n\nSigned-off-by: A <a@example.com>"
    )
    assert "Signed-off-by: A <a@example.com>\nRefs: FEAT-001" in project.git("log", "--format=%(trailers)")
    project.flow("done", "--merge", "-m", "fix: names", "-m", "BREAKING CHANGE: the old ones are gone")
    assert "fix: names" in project.subjects() and "(feat!)" in project.read("CHANGELOG.md")


def test_a_typed_number_that_another_clone_took_is_named(tmp_path):
    ours, server = served(tmp_path)
    ours.clone(server.path, "theirs").add("theirs")
    typed = ours.read("TODO.md") + f"\n- [ ] **FEAT-001** · P1 · low · mine\n  - Done when: ok; `{SCRIPTS}`\n"
    ours.write({"TODO.md": typed})
    assert "FEAT-001" in ours.flow("next", status=3)["error"] and ours.read("TODO.md") == typed


def test_a_root_that_was_deleted_on_the_base_is_said_to_be_gone(project):
    empty = project.read("TODO.md")
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    project.commit({"TODO.md": empty})
    assert "no longer on main" in place.flow("done", status=3)["error"]


def test_the_forced_push_that_a_hint_names_cannot_erase_what_another_pushed(tmp_path):
    project, server = served(tmp_path)
    project.commit({"code.txt": "one\n"})
    project.git("push", "-q")
    project.clone(server.path, "other").add("theirs")
    project.git("commit", "-q", "--amend", "-m", "chore: better words")
    forced = project.flow("next", status=3)["hint"].split("`")[3]
    assert forced.startswith("git push") and project.run(*forced.split()).returncode == 1
    assert "theirs" in server.git("show", "main:TODO.md")


def test_an_edit_that_clashes_is_set_aside_by_the_hint_from_any_checkout(project):
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    project.write({"TODO.md": project.read("TODO.md").replace("· one", "· one, rounded")})
    place.flow("done", "--merge", status=3)
    stash = place.flow("done", "--merge", status=3)["hint"].split("`")[1]
    assert place.run("sh", "-c", stash).returncode == 0
    assert "rounded" in project.git("stash", "show", "-p") and "rounded" not in project.read("TODO.md")
