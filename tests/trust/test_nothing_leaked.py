"""Every commit of work meets the user's hooks, and nothing private reaches a commit or the server."""

import time

import pytest
from projects import PROTECTED, SCRIPTS, Project, served

SCANNER = "#!/bin/sh\n! git grep -q SECRET -- '*.txt'\n"
LEAK = {"key.txt": "SECRET\n"}


def holds(repository, text="SECRET"):
    return text in repository.git("log", "--all", "--patch", "--text")


def leaking(project):
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.write(LEAK)
    place.git("add", *LEAK)
    return place


@pytest.mark.parametrize("subject", ["feat: key", "chore(backlog): key", "chore(release): 1.0.0"])
def test_refused_work_never_reaches_the_server_even_under_the_commit_that_mends_it(tmp_path, subject):
    project, server = served(tmp_path)
    project.hook("pre-push", SCANNER)
    place = leaking(project)
    assert "refused the push" in place.flow("done", "--merge", "-m", subject, status=1)["error"]
    assert place.read("key.txt") == "SECRET\n"
    place.write({"key.txt": "from the vault\n"})
    assert place.flow("done", "--merge")["landed"] and not holds(server)


@pytest.mark.parametrize("settings", ["", PROTECTED])
@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.slow
def test_no_other_command_sends_what_the_hook_refuses(tmp_path, is_committed, settings):
    project, server = served(tmp_path, settings)
    project.hook("pre-push", SCANNER)
    worker = project.join()
    place = leaking(worker)
    if is_committed:
        place.commit(message="chore(backlog): edit FEAT-001")
    worker.flow("done", "--merge", status=1)
    for command in (("block", "FEAT-001", "-m", "no"), ("ready", "FEAT-001"), ("next",), ("leave",)):
        worker.flow(*command)
    project.flow("claim", "FEAT-001")
    assert not holds(server) and place.read("key.txt") == "SECRET\n"


GUARD = """#!/bin/sh
read -r _ new ref old
[ "$ref" = refs/heads/main ] || exit 0
echo $(git diff --name-only "$old" "$new") / $(ls *.md) >> "$SEEN"
[ -n "$MAY_LAND" ] || { echo no pushes to main; exit 1; }
"""


@pytest.mark.parametrize("settings", ["", 'landing = "squash"\n'])
def test_the_push_that_lands_work_meets_the_hook_with_the_merged_files(tmp_path, settings):
    project, server = served(tmp_path, settings)
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    project.commit({"other.md": ""})
    project.git("push", "-q")
    project.hook("pre-push", GUARD.replace("$SEEN", str(tmp_path / "seen")))
    tip = server.git("rev-parse", "main")
    assert "no pushes to main" in place.flow("done", "--merge", status=1)["error"]
    place.flow("done")
    project.git("worktree", "remove", "--force", str(place.path))
    assert "no pushes to main" in project.flow("merge", "FEAT-001", status=1)["error"]
    assert server.git("rev-parse", "main") == tip
    assert project.flow("merge", "FEAT-001", MAY_LAND="1")["landed"]
    seen = [line.split(" / ") for line in (tmp_path / "seen").read_text().splitlines()]
    landed = server.git("diff", "--name-only", tip.strip(), "main").split()
    assert [(pushed.split(), "other.md" in files) for pushed, files in seen] == [(landed, True)] * 3


def test_a_merge_that_was_changed_by_hand_is_work(tmp_path):
    project, server = served(tmp_path)
    project.hook("pre-push", SCANNER)
    project.add("one")
    place = project.at(project.flow("next", "--worktree")["task"]["worktree"])
    project.commit({"other.md": ""})
    project.git("push", "-q")
    place.git("merge", "-q", "--no-commit", "main")
    place.commit(LEAK)
    place.flow("block", "FEAT-001", "-m", "no")
    assert not holds(server)


def test_work_that_was_drained_without_the_remote_meets_the_hook_before_it_lands(project):
    place = leaking(project)
    server = project.publish()
    project.hook("pre-push", SCANNER)
    place.flow("done")
    project.flow("merge", "FEAT-001", "--remote", "origin", status=1)
    assert not holds(server)


@pytest.mark.parametrize("stage", ["pre-commit", "pre-push"])
@pytest.mark.parametrize("is_late", [False, True])
def test_hooks_that_git_ignores_run_in_a_worktree(tmp_path, stage, is_late):
    """Laid out as husky does it, with its scripts ignored too."""
    project, server = served(tmp_path)
    place = leaking(project) if is_late else None
    stub = '#!/bin/sh\nscript="$(dirname "$0")/../$(basename "$0")"\n[ ! -f "$script" ] || sh "$script"\n'
    project.write({".git/info/exclude": ".husky\n", f".husky/_/{stage}": stub, f".husky/{stage}": SCANNER})
    (project.path / ".husky/_" / stage).chmod(0o755)
    project.git("config", "core.hooksPath", ".husky/_")
    place = place or leaking(project)
    assert is_late or stage == "pre-push" or place.run("git", "commit", "-m", "by hand").returncode
    assert "refused" in place.flow("done", "--merge", status=1)["error"] and not holds(server)
    place.git("rm", "-qf", *LEAK)
    assert place.flow("done", "--merge")["landed"] and not place.path.exists()


@pytest.mark.parametrize("locale", [{}, {"LC_ALL": "C.UTF-8", "LANGUAGE": "de"}])
def test_hooks_get_the_users_locale_and_their_background_jobs_are_left_running(tmp_path, locale):
    project, _ = served(tmp_path)
    project.env = {name: value for name, value in project.env.items() if name not in ("LC_ALL", "LANGUAGE")}
    project.env |= locale
    stages = ("post-checkout", "pre-commit", "post-commit", "pre-push")
    job = f"for _ in $(seq 600); do [ -f {tmp_path}/over ] && break; sleep 0.2; done; touch {tmp_path}/ended"
    for stage in stages:
        seen = f'echo "${{LC_ALL-none}} ${{LANGUAGE-none}}" > {tmp_path}/{stage}'
        project.hook(stage, f"#!/bin/sh\n{seen}\n({job}) &\n")
    project.add("one")
    project.finish("--worktree")
    assert not (tmp_path / "ended").exists()
    (tmp_path / "over").touch()
    assert {(tmp_path / stage).read_text() for stage in stages} == {
        "C.UTF-8 de\n" if locale else "none none\n"
    }


@pytest.mark.parametrize("command", [("add", "two"), ("next",), ("done", "--merge"), ("release", "--yes")])
def test_the_users_unpushed_commits_are_not_pushed(tmp_path, command):
    project, server = served(tmp_path)
    for word in ("landed", "one", "free"):
        project.add(word)
    project.finish()
    place = project.solve(project.flow("next", "--worktree")["task"])
    project.commit(LEAK, "chore(backlog): mine")
    assert "git push" in (place if "done" in command else project).flow(*command, status=3)["hint"]
    project.flow("comment", "FEAT-002", "this needs no base")
    assert not holds(server) and project.read("key.txt") == "SECRET\n"


def test_a_commit_of_the_backlog_alone_goes_along(tmp_path):
    project, server = served(tmp_path)
    project.commit({"TODO.md": project.read("TODO.md") + "\n<!-- typed -->\n"})
    project.add("one")
    assert holds(server, "<!-- typed -->")


@pytest.mark.parametrize(
    ("stage", "is_committed"), [("pre-commit", False), ("pre-push", False), ("pre-push", True)]
)
def test_text_typed_into_the_backlog_meets_the_hooks_before_it_is_pushed(tmp_path, stage, is_committed):
    project, server = served(tmp_path)
    project.add("one")
    staged, pushed = "! git diff --cached | grep SECRET", "read _ tip _; ! git grep SECRET $tip"
    project.hook(
        stage, f"#!/bin/sh\necho >> {tmp_path}/asked\n{staged if stage == 'pre-commit' else pushed}\n"
    )
    project.flow("claim", "FEAT-001", "--worktree")
    assert not (tmp_path / "asked").exists()  # the helper's own words wait for no hook
    project.add("two")
    clean = project.read("TODO.md")
    (project.commit if is_committed else project.write)(
        {"TODO.md": clean.replace("· two", "· two, key SECRET")}
    )
    assert "two, key" in project.flow("next", "--worktree", status=1)["error"]
    assert not holds(server) and "SECRET" in project.read("TODO.md")
    project.git("reset", "-q", "origin/main")
    (project.commit if is_committed else project.write)(
        {"TODO.md": clean.replace("· two", "· two, in the vault")}
    )
    project.flow("next", "--worktree")
    assert holds(server, "in the vault") and not holds(server)


@pytest.mark.parametrize("stage", ["pre-commit", "pre-push"])
def test_a_hook_on_typed_text_finds_no_unstaged_edits_to_take_out_of_the_files(tmp_path, stage):
    project, _ = served(tmp_path)
    project.commit({"staged.txt": "old\n", "unstaged.txt": "old\n"})
    project.git("push", "-q")
    project.add("one")
    scratch = "(git init -q ../scratch && cd ../scratch && touch f && git add f)"  # as a test suite may
    look = f"git diff --cached --name-only > {tmp_path}/shown && git diff --exit-code"
    project.hook(stage, f"#!/bin/sh\n{scratch} && {look}\n")
    typed = project.read("TODO.md") + "- [ ] Call the bank\n"
    project.write({"TODO.md": typed, "staged.txt": "new\n", "unstaged.txt": "new\n"})
    project.git("add", "staged.txt")
    project.flow("add", "two")
    assert project.git("status", "-s") == "M  staged.txt\n M unstaged.txt"
    assert stage == "pre-push" or (tmp_path / "shown").read_text() == "TODO.md\n"


def test_typed_text_is_pushed_as_a_hook_that_passes_has_rewritten_it(tmp_path):
    project, server = served(tmp_path)
    project.add("one")
    project.hook("pre-commit", "#!/bin/sh\nsed -i s/SECRET/hidden/ TODO.md && git add TODO.md\n")
    project.write({"TODO.md": project.read("TODO.md") + "- [ ] Change SECRET\n"})
    project.flow("add", "two")
    assert holds(server, "Change hidden") and not holds(server) and not project.git("status", "-s")


def test_a_plan_is_committed_only_if_it_is_tracked_or_named(project):
    project.commit({"docs/plans/tracked.md": "old\n"})
    names = ("tracked", "PROJECT", "named", "named later", "mine", "FEAT-001-notes")
    project.write({f"docs/plans/{name}.md": "new\n" for name in names})
    project.add("one", "--ref", "./docs/plans/named.md#new")
    project.add("two", "--ref", "[plan](docs/plans/named%20later.md)", "--commit")
    project.flow("next", "--worktree")
    assert project.git("status", "-s").split("\n") == [
        "?? docs/plans/FEAT-001-notes.md",
        "?? docs/plans/mine.md",
    ]


def test_a_blocked_task_names_the_failing_tests_and_holds_no_output(tmp_path):
    project, server = served(tmp_path, kind=Project)
    root = project.add("one")
    body = "print('\\0\\033[31m', __import__('os').environ['PASSWORD'], 'x' * 3_000_000); self.fail()"
    place = project.solve(project.flow("next")["task"], body)
    for _ in range(3):
        place.flow("done", status=6, PASSWORD="SECRET")
    blocked = project.task(root)["blocked"]
    assert "exit 1" in blocked and "test_one" in blocked and not holds(server)
    log = project.path / ".git/todo/logs" / blocked.partition("log: ")[2].partition(")")[0]
    assert 0 < log.stat().st_size < 2_000_000


def test_an_approval_that_fails_puts_no_output_in_the_journal(project):
    worker, reviewer = project.join(), project.join("reviewer")
    root = worker.add("one")
    worker.solve(worker.flow("next")["task"])
    worker.flow("review", root, "-m", "look")
    project.commit(
        {"README.md": "Tests: `sh all.sh`\n", "all.sh": f"{SCRIPTS}\necho $KEY\n! ls tests/test_one.sh"}
    )
    assert "SECRET" in reviewer.flow("approve", root, "-m", "fine", status=6, KEY="SECRET")["error"]
    assert "exit 1" in project.task(root)["comments"][-1]["text"] and not holds(project)


def test_a_server_without_atomic_pushes_is_named(tmp_path):
    project, server = served(tmp_path)
    server.git("config", "receive.advertiseAtomic", "false")
    assert "atomic" in project.flow("add", "one", status=1)["error"] and "one" not in project.read("TODO.md")


def test_a_stalled_push_lets_go_of_the_lock(tmp_path, monkeypatch):
    project, server = served(tmp_path)
    wait = f"for _ in $(seq 600); do [ -f {tmp_path}/over ] && break; sleep 0.2; done"
    server.hook("pre-receive", f'#!/bin/sh\nrm "$0"\n{wait}\nexit 1\n')
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda clock=time.monotonic: clock() * 20)  # the limit is a minute
        assert "no answer" in project.flow("add", "one", status=5)["error"]
    (tmp_path / "over").touch()
    time.sleep(0.3)
    assert project.add("one") == "FEAT-001"


def test_a_commit_that_the_server_dropped_stays_away_where_git_keeps_no_reflogs(tmp_path):
    project, server = served(tmp_path)
    project.git("config", "core.logAllRefUpdates", "false")
    project.run("rm", "-r", ".git/logs")
    project.add("one")
    project.add("regretted")
    server.git("branch", "-f", "main", "main~")
    project.flow("next", status=3)
    assert "regretted" not in server.git("show", "main:TODO.md")


@pytest.mark.parametrize("stage", ["pre-commit", "pre-push"])
def test_a_plan_that_a_hook_refuses_is_not_carried(tmp_path, stage):
    project, server = served(tmp_path)
    project.commit({"docs/plans/deploy.md": "Steps\n"})
    project.git("push", "-q")
    staged, pushed = "! git diff --cached | grep -q SECRET", "read _ tip _; ! git grep -q SECRET $tip"
    project.hook(stage, f"#!/bin/sh\n{staged if stage == 'pre-commit' else pushed}\n")
    project.write({"docs/plans/deploy.md": "SECRET\n"})
    assert "docs/plans/deploy.md" in project.flow("add", "one")["notes"][0]
    assert not holds(server) and project.git("status", "-s") == "M docs/plans/deploy.md"
    project.write({"docs/plans/deploy.md": "From the vault\n"})
    project.add("two")
    assert holds(server, "From the vault") and server.branches() == ["main"]


@pytest.mark.parametrize("first", ["a hook rewrites", "a merge conflicts"])
def test_a_refusal_also_undoes_the_commit_of_an_earlier_call(tmp_path, first):
    project, server = served(tmp_path)
    project.hook("pre-push", SCANNER)
    place = leaking(project)
    if first == "a hook rewrites":
        project.hook("pre-commit", '#!/bin/sh\nrm "$0"; echo tidy >> key.txt; git add key.txt\n')
        place.flow("done", status=1)
    else:
        place.write({"key.txt": "work\n"})
        project.commit({"key.txt": "base\n"})
        project.git("push", "-q")
        place.flow("done", status=3)
        place.write(LEAK)
    assert "refused the push" in place.flow("done", status=1)["error"]
    place.write({"key.txt": "from the vault\n"})
    assert place.flow("done", "--merge")["landed"] and not holds(server)


@pytest.mark.parametrize("where", ["the main checkout", "the user's worktree"])
def test_a_worktree_gets_the_newest_hooks_of_whichever_checkout_has_them(project, tmp_path, where):
    mine = project
    if where == "the user's worktree":
        project.git("worktree", "add", "-q", "--detach", tmp_path / "mine")
        mine = project.at(tmp_path / "mine")
    project.git("config", "core.hooksPath", ".hooks")
    mine.write({".hooks/.gitignore": "*\n"})
    mine.hook("pre-commit", "#!/bin/sh\n")
    place = leaking(project)
    mine.hook("pre-commit", SCANNER)
    assert "refused" in place.flow("done", "--merge", status=1)["error"]


def test_setting_work_aside_says_what_stays_behind(project):
    project.hook("pre-commit", SCANNER)
    place = leaking(project)
    place.write({"new.py": ""})
    refused, untracked = place.flow("block", "FEAT-001", "-m", "stuck")["notes"][:2]
    assert str(place.path) in refused and untracked.endswith("new.py")


@pytest.mark.slow
def test_an_approval_meets_the_hook_and_so_does_a_base_that_moved_while_it_ran(tmp_path):
    project, server = served(tmp_path)
    worker, reviewer = project.join(), project.join("reviewer")
    root = worker.add("one")
    worker.solve(worker.flow("next")["task"])
    worker.flow("review", root, "-m", "look")
    other = project.clone(server.path, "other")
    other.git("pull", "-q")
    other.commit({"other.md": ""})
    overtake = f"env -u GIT_DIR git -C {other.path} push -q 2>/dev/null; exit 0\n"
    project.hook("pre-push", GUARD.replace("$SEEN", str(tmp_path / "seen")) + overtake)
    reviewer.flow("next", "--review")
    other.git("pull", "-q", "--rebase")
    assert reviewer.flow("approve", root, "-m", "fine", MAY_LAND="1")["landed"]
    assert ["other.md" in line for line in (tmp_path / "seen").read_text().splitlines()] == [False, True]
