"""Each way that `done` refuses, and that it loses nothing."""

import pytest
from projects import TESTS, Project, unit_test, work_for
from scratch import EMPTY_CHANGELOG, EMPTY_TREE


@pytest.fixture
def project(counted):
    return counted


@pytest.fixture
def task(project):
    project.add("export")
    return project.flow("next")["task"]


def test_a_red_check_spends_an_attempt_and_the_third_blocks_with_the_work_kept(project, task):
    project.solve(task, "self.fail('wrong total')")
    for attempt in (1, 2):
        assert "wrong total" in project.flow("done", status=6)["error"]
        assert f"attempts {attempt}/3; baseline 1 passing; tier: high" in project.read("TODO.md")
    project.flow("done", status=6)
    assert f"Blocked: 3 attempts failed → `{TESTS} -p test_export.py` failed" in project.read("TODO.md")
    assert "wrong total" in project.git("show", "HEAD:tests/test_export.py") and project.errors() == []

    project.add("other")
    assert project.finish()["landed"]
    project.flow("ready", task["id"])
    again = project.flow("resume", task["id"])["task"]
    assert (again["attempts"], again["baseline"]) == (0, "1 passing")
    assert project.solve(again).flow("done", "--merge")["landed"]


@pytest.mark.parametrize("body", [None, "self.skipTest('later')"])
def test_a_check_that_runs_no_test_fails(project, task, body):
    if body:
        project.solve(task, body)
    assert "ran no test" in project.flow("done", status=6)["error"]


@pytest.mark.parametrize("first", [None, unit_test("first", "self.skipTest('flaky')")])
@pytest.mark.slow
def test_fewer_tests_than_the_baseline_fail_unless_explained(project, first):
    project.commit({"tests/test_second.py": unit_test("second"), "tests/test_third.py": unit_test("third")})
    project.add("export")
    project.solve(project.flow("next")["task"]).write(
        {"tests/test_first.py": first, "tests/test_second.py": None}
    )
    assert "2 tests pass, fewer than the start's 3" in project.flow("done", status=6)["error"]
    project.flow("done", "--merge", "--fewer-tests", "they tested the old format")
    assert "Waived: they tested the old format." in project.read("CHANGELOG.md")


def test_removing_the_test_command_does_not_escape_the_regression(project):
    project.add("export")
    project.solve(project.flow("next", "--no-baseline")["task"])
    project.write({"README.md": "# Demo\n", "tests/test_first.py": unit_test("first", "self.fail()")})
    project.flow("done", status=6)


def test_lowering_the_baseline_by_hand_changes_nothing(project, task):
    project.solve(task).write(
        {"TODO.md": project.read("TODO.md").replace("1 passing", "red: test_first.Test.test_first")}
    )
    project.write({"tests/test_first.py": unit_test("first", "self.fail()")})
    project.flow("done", status=6)


@pytest.mark.parametrize("first", [None, unit_test("first", "self.fail()")])
def test_a_trees_own_breakage_never_becomes_its_baseline(project, first):
    project.commit({"tests/test_second.py": unit_test("second")})
    root = project.add("export")
    project.flow("next")
    project.write({"tests/test_first.py": first, "tests/test_second.py": None})
    project.flow("block", root, "-m", "too big")
    project.flow("ready", root)
    project.add("part", "--parent", root)
    task = project.flow("next")["task"]
    assert task["baseline"] == "2 passing"
    project.solve(task).flow("done", status=6)


def test_fewer_tests_that_were_accepted_stay_accepted_at_the_merge(project):
    project.commit({"tests/test_second.py": unit_test("second")})
    root = project.add("export")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.write({"tests/test_first.py": None, "tests/test_second.py": None})
    place.flow("done", "--fewer-tests", "obsolete")
    project.commit({"other.txt": ""})
    assert project.flow("merge", root)["passed"] == 1


@pytest.mark.parametrize("command", ["touch ran && git stash", "touch ran || true"])
def test_a_forbidden_command_is_never_run(project, task, command):
    project.write({"TODO.md": project.read("TODO.md").replace(task["commands"][0], command)})
    assert "will not be run" in project.flow("done", status=1)["error"]
    assert not (project.path / "ran").exists() and "attempts 0/3" in project.read("TODO.md")


def test_a_timeout_ends_the_whole_process_group(tmp_path):
    script = "sleep 60 &\necho $! > child.log\nwait\n"
    project = Project(tmp_path / "project").start({"slow.sh": script}, "timeout = 1\n")
    project.flow("add", "slow", "--run", "sh slow.sh")
    project.flow("next", "--no-baseline")
    assert "timed out" in project.flow("done", status=6)["error"]
    state = project.run("ps", "-o", "stat=", "-p", project.read("child.log").strip()).stdout
    assert state.strip()[:1] in ("", "Z")


def test_an_untracked_file_stops_done_before_anything_runs(project, task):
    project.solve(task).write(
        {"src/new file.py": "", "build/out.o": "", "run.log": "", "tests/build/x.py": ""}
    )
    reply = project.flow("done", status=1)
    assert "git add -- build/out.o run.log 'src/new file.py' tests/build/x.py`" in reply["hint"]
    assert "attempts 0/3" in project.read("TODO.md")
    project.flow("done", "--ignore-untracked")
    assert "src/" not in project.git("ls-files")


def test_a_folder_with_tracked_files_is_not_generated(project):
    project.commit({"build/rules.py": ""})
    project.add("export")
    project.solve(project.flow("next")["task"]).write({"build/more.py": ""})
    assert "build/more.py" in project.flow("done", status=1)["error"]


@pytest.mark.parametrize(
    "script",
    [
        "echo no secrets please; exit 1",
        "echo '# x' >> tests/test_export.py",
        "echo '# x' >> tests/test_export.py; git add tests",
    ],
)
def test_a_hook_that_refuses_or_rewrites_leaves_the_task_active(project, task, script):
    project.hook("pre-commit", f"#!/bin/sh\n{script}\n")
    refusal = project.solve(task).flow("done", "--merge", status=1)
    assert "no attempt is spent" in refusal["error"] and "`todo-flow done`" not in refusal["hint"]
    assert "[/]" in project.read("TODO.md") and "attempts 0/3" in project.read("TODO.md")
    project.hook("pre-commit", "#!/bin/sh\n")
    assert project.flow("done", "--merge")["landed"]


def test_source_that_changes_during_verification_is_not_committed(project, task):
    project.solve(task, "open('README.md', 'a').write('more')")
    assert "changed while" in project.flow("done", status=1)["error"]
    assert "more" not in project.git("show", "HEAD:README.md")


@pytest.mark.slow
def test_changes_that_are_green_apart_and_red_together_do_not_land(project):
    project.commit({"rate.txt": "1"})
    project.add("raise")
    project.add("read")
    raising, reading = (project.flow("next", "--worktree")["task"] for _ in range(2))
    project.solve(reading, "assert open('rate.txt').read() == '1'")
    project.solve(raising).write({"rate.txt": "2"})
    project.at(raising["worktree"]).flow("done", "--merge")
    project.at(reading["worktree"]).flow("done", "--merge", status=6)
    assert not (project.path / "tests/test_read.py").exists()
    assert project.solve(reading, "assert open('rate.txt').read() == '2'").flow("done", "--merge")["landed"]


@pytest.mark.slow
def test_a_source_conflict_is_resolved_in_place_and_done_again(project):
    project.commit({"rate.txt": "1\n"})
    project.install_hooks()
    project.add("left")
    project.add("right")
    left, right = (project.solve(project.flow("next", "--worktree")["task"]) for _ in range(2))
    left.write({"rate.txt": "2\n"})
    right.write({"rate.txt": "3\n"})
    left.flow("done", "--merge")
    assert "conflicts in: rate.txt" in right.flow("done", "--merge", status=3)["error"]
    assert "<<<<<<<" not in right.read("TODO.md")
    assert "rate.txt" in right.flow("done", "--merge", status=3)["error"]
    right.write({"rate.txt": "5\n"})
    right.flow("done", "--merge")
    assert project.read("rate.txt") == "5\n" and project.errors("--base", "HEAD~4") == []


@pytest.mark.slow
def test_a_red_baseline_excuses_its_own_failures_and_no_other(project):
    red = {"tests/test_old.py": unit_test("old", "self.fail()"), "tests/test_second.py": unit_test("second")}
    project.commit(red)
    project.add("export")
    reply = project.flow("next")
    assert reply["task"]["baseline"].startswith("red: ") and "already fails" in reply["notes"][0]
    project.solve(reply["task"]).write({"tests/test_first.py": unit_test("first", "self.fail()")})
    project.flow("done", status=6)
    project.write({"tests/test_first.py": None, "tests/test_second.py": None})
    assert "fewer" in project.flow("done", status=6)["error"]
    project.git("checkout", "HEAD", "tests/test_first.py", "tests/test_second.py")
    assert project.flow("done", "--merge")["evidence"]["excused"] == ["tests/test_old.py::Test::test_old"]


def test_a_plain_lack_of_network_blocks_at_once(project):
    project.commit({"fetch.sh": "echo 'curl: (6) Could not resolve host: example.com'\nexit 6\n"})
    project.flow("add", "fetch", "--run", "sh fetch.sh")
    project.flow("next")
    project.flow("done", status=6)
    assert "Blocked: no network → `sh fetch.sh`" in project.read("TODO.md")


def test_real_pytest_is_counted_and_its_baseline_reused(project):
    log = project.path.parent / "runs"
    conftest = f"open({str(log)!r}, 'a').write('.')\n"
    project.commit({"README.md": "Tests: `python -m pytest -q`\n", "tests/conftest.py": conftest})
    project.add("one")
    project.add("two")
    assert project.finish()["passed"] == 2
    assert project.flow("next")["task"]["baseline"] == "2 passing" and log.read_text() == ".."


@pytest.mark.parametrize("ours", [b"\0ours", None])
@pytest.mark.slow
def test_a_conflict_without_markers_needs_a_choice(project, ours):
    project.commit({"logo.bin": b"\0old"})
    project.add("left")
    project.add("right")
    left, right = (project.solve(project.flow("next", "--worktree")["task"]) for _ in range(2))
    left.write({"logo.bin": b"\0theirs"})
    right.write({"logo.bin": ours})
    left.flow("done", "--merge")
    right.flow("done", "--merge", status=3)
    assert "git add" in right.flow("done", "--merge", status=3)["hint"]
    right.git("add", "logo.bin")
    assert right.flow("done", "--merge")["landed"]


@pytest.mark.slow
def test_tests_that_the_base_gained_cannot_be_lost_in_a_conflict(project):
    project.add("left")
    project.add("right")
    left, right = (project.solve(project.flow("next", "--worktree")["task"]) for _ in range(2))
    left.write(
        {
            "tests/test_first.py": unit_test("first", "pass\n" + "\n    def test_{}(self): pass" * 2).format(
                1, 2
            )
        }
    )
    right.write({"tests/test_first.py": unit_test("first", "assert True")})
    left.flow("done", "--merge")
    right.flow("done", "--merge", status=3)
    right.git("checkout", "--ours", "tests/test_first.py")
    assert "3 tests pass, fewer than the start's 4" in right.flow("done", "--merge", status=6)["error"]


def test_a_check_that_the_base_changed_is_run_before_landing(project):
    project.add("export")
    place = project.solve(project.flow("next", "--worktree")["task"])
    project.commit({"TODO.md": project.read("TODO.md").replace("test_export", "test_stricter")})
    assert "test_stricter" in place.flow("done", "--merge", status=6)["error"]


@pytest.mark.slow
def test_a_child_that_the_base_added_reopens_the_root(project):
    root = project.add("export")
    place = project.solve(project.flow("next", "--worktree")["task"])
    late = f"  - [ ] **{root}.1** · low · late\n    - Done when: ok; `{TESTS} -p test_late.py`\n"
    project.commit({"TODO.md": project.read("TODO.md") + late})
    assert f"waits for {root}.1" in place.flow("done", "--merge", status=3)["error"]
    assert place.finish()["task"]["id"] == f"{root}.1" and place.finish()["landed"]


def test_a_child_ticked_by_hand_is_verified_with_its_root(project):
    project.add("skipped", "--parent", project.add("export"))
    project.flow("next")
    project.commit({"TODO.md": project.read("TODO.md").replace("[/]", "[x]")})
    project.git("switch", "-q", "todo/FEAT-001-export")
    project.git("merge", "-q", "-")
    task = project.flow("next")["task"]
    assert "test_skipped" in project.solve(task).flow("done", "--merge", status=6)["error"]


@pytest.mark.parametrize("is_remote", [False, True])
@pytest.mark.slow
def test_a_failure_that_the_base_has_since_fixed_is_no_longer_excused(project, is_remote):
    waiting = work_for("left", "assert open('rate.txt').read() == '1'") | work_for("right")
    project.commit({path: text for path, text in waiting.items() if path.startswith("tests/")})
    project.commit({"rate.txt": "1", ".todo-lint.toml": 'remote = "origin"\n' * is_remote})
    server = project.publish()
    project.add("left")
    project.add("right")
    other = project.clone(server.path, "other") if is_remote else project
    left = project.solve(project.flow("next", "--worktree")["task"], "assert open('rate.txt').read() == '1'")
    right = other.solve(other.flow("next", "--worktree")["task"])
    right.write({"rate.txt": "2"})
    left.flow("done", "--merge")
    assert "test_left" in right.flow("done", "--merge", status=6)["error"].partition("\n")[0]


def test_fewer_tests_that_one_child_was_granted_hold_for_the_next(project):
    project.commit({"tests/test_second.py": unit_test("second")})
    root = project.add("root")
    project.add("one", "--parent", root)
    project.add("two", "--parent", root)
    project.solve(project.flow("next")["task"]).write(
        {"tests/test_first.py": None, "tests/test_second.py": None}
    )
    project.flow("done", "--fewer-tests", "obsolete")
    project.commit({"notes.txt": ""})
    assert project.flow("next")["task"]["baseline"] == "1 passing"


def test_a_file_that_pytest_could_not_import_before_is_excused(project):
    project.commit({"README.md": "Tests: `python -m pytest -q`\n", "tests/test_later.py": "import later\n"})
    project.add("one")
    assert project.finish()["passed"] == 2


def test_a_readme_that_cannot_be_read_does_not_switch_the_regression_off(project):
    project.add("one", "--commit")
    project.commit({"README.md": b"# Caf\xe9\n\nTests: `false`\n"})
    assert "README.md" in project.flow("next", status=1)["error"]


def test_without_git_a_block_does_not_reset_the_baseline(tmp_path):
    folder = Project(tmp_path / "plain")
    folder.write({"README.md": f"Tests: `{TESTS}`\n", "tests/test_first.py": unit_test("first")})
    root = folder.add("one")
    folder.flow("next")
    folder.flow("block", root, "-m", "stuck")
    folder.write({"tests/test_first.py": None})
    folder.flow("ready", root)
    assert folder.flow("next")["task"]["baseline"] == "1 passing"


def test_a_root_drained_by_hand_is_verified_by_merge(project):
    project.add("child", "--parent", project.add("root"))
    project.finish()
    entry = f"\n### Added\n\n- **FEAT-001** (feat): root. Validated: `{TESTS}`. Includes: FEAT-001.1.\n"
    project.commit({"TODO.md": EMPTY_TREE, "CHANGELOG.md": EMPTY_CHANGELOG + entry})
    assert "test_root.py" in project.flow("merge", status=6)["error"]


def test_a_staged_change_that_was_undone_on_disk_does_not_stop_done(project, task):
    project.solve(task).commit({"extra.txt": ""})
    project.write({"extra.txt": "staged\n"})
    project.git("add", "extra.txt")
    project.write({"extra.txt": ""})
    assert project.flow("done", "--merge")["landed"]
