"""`todo-flow run`, with shell scripts for agents."""

import errno
import io

import pytest
from projects import PROTECTED, REMOTE
from scratch import slow

from todo_lint.cli.flow_progress import Display
from todo_lint.flow import Session
from todo_lint.unattended import turn
from todo_lint.unattended.events import Fate, Orders

UNDO_ATTEMPTS = '[ $try = 1 ] || git reset -q --hard ":/start $TODO_TASK"; write_test'


def landed(reply):
    return [task["id"] for task in reply["tasks"]]


def needs(reply):
    return {item["id"]: item["kind"] for item in reply["items"]}


def test_a_tree_is_briefed_proved_and_landed(project):
    project.commit({"docs/tax.md": "# Rates\n"})
    title = "Tax $(touch ../pwned) `touch ../pwned`"
    root = project.flow(
        "add",
        title,
        "--run",
        project.check("one"),
        "--criteria",
        "totals match",
        "--ref",
        "docs/tax.md#rates",
    )["task"]["id"]
    child = project.add("one", "--parent", root, "--complexity", "low")
    project.flow("comment", root, "round half up")
    project.agent('[ $try = 1 ] && echo "echo off by one; exit 1" > tests/test_one.sh || solve')
    done = project.run("todo-flow", "run", "--agent", "../agent/main")

    assert done.returncode == 0 and done.stdout.startswith(f"Landed (1):\n  {root} Tax"), done.stderr
    assert project.runs() == [f"{child} small", f"{child} medium"]  # the parent needed no agent
    for part in ("totals match", "ref: docs/tax.md#rates", "check: sh tests/test_one.sh", "round half up"):
        assert part in project.noted(f"{child}-1")
    assert "off by one" in project.noted(f"{child}-2") and "last failure" not in project.noted(f"{child}-1")
    assert f"{child} new files staged: one.src\n" in done.stderr and "\x1b" not in done.stderr
    assert not list(project.path.parent.rglob("pwned"))
    assert project.branches() == ["main"] and project.flow("team")["agents"] == []


@pytest.mark.parametrize(
    ("script", "runs", "blocker"),
    [
        slow("true", 3, "3 attempts failed"),
        ("echo true > tests/test_hard.sh; echo 1 > hard.src", 3, "passes without the work"),
        ("write_test; echo 'the *rates* → unknown' > .todo-give-up", 1, "gave up: the *rates*"),
        slow("exit 7", 3, "failed at once, with exit 7"),
        slow("write_test; todo-flow block $TODO_TASK -m 'no key'", 1, "no key"),
        slow(UNDO_ATTEMPTS, 3, "3 attempts failed"),
        slow("git switch -qc mine", 3, "3 attempts failed"),
        slow("write_test; hang", 1, "timed out after 5 s"),
    ],
)
def test_a_task_that_ends_unproved_is_blocked_and_the_rest_go_on(project, script, runs, blocker):
    hard, easy = project.add("hard"), project.add("easy")
    limit = ["--timeout", "5"] * ("hang" in script)
    reply = project.work(f"if [ $word = easy ]; then solve; else {script}; fi", *limit)
    assert landed(reply) == [easy] and needs(reply) == {hard: "blocked"}
    assert blocker in project.task(hard)["blocked"]
    assert [run.split()[0] for run in project.runs()].count(hard) == runs
    assert ".todo-give-up" not in project.git("log", "--all", "--stat")

    # A person can go on from there.
    project.run("sh", "-ec", reply["items"][0]["command"])
    context = project.flow("next", "--worktree")["context"]
    assert ("tests/test_hard.sh" in context["files"]) == ("test" in script)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "runs"),
    [("sed -i 's|\\[/]|[x]|' TODO.md; git commit -qam tick", 1), ("git reset -q --hard main", 3)],
)
def test_an_agent_that_tampers_with_its_branch_lands_nothing_and_holds_nobody_up(project, script, runs):
    hard, easy = project.add("hard"), project.add("easy")
    reply = project.work(f"if [ $word = easy ]; then solve; else {script}; fi")
    assert landed(reply) == [easy] and needs(reply) == {hard: "stuck"} and len(project.runs()) == runs + 1


@pytest.mark.parametrize(
    ("agent", "error"), [("no-such-agent", "cannot start"), slow("echo log in; exit 1", "every task")]
)
def test_a_broken_command_stops_the_run_and_spends_nothing(project, agent, error):
    for word in "abcd":
        project.add(word)
    refusal = project.flow("run", "--agent", agent, status=1)["error"]
    assert error in refusal and ("log in" in refusal or "not found" in refusal)
    tasks = project.flow("status")["tasks"]
    assert {(task["attempts"], task["tier"], task["claimed"]) for task in tasks} == {(0, "mid", False)}
    assert tasks[3]["state"] == "open"
    assert landed(project.work("solve", "--max-tasks", "1")) == ["FEAT-001"]


def test_the_agent_can_neither_finish_nor_change_tasks_nor_commit_what_is_ignored(project):
    root, other = project.add("one"), project.add("two")
    refused = [
        *("done --merge --waive why", f"done {other} --signed-off yes", f"edit {root} --run true"),
        *(f"drop {other} -m no", "next", f"ready {root}"),
    ]
    script = "".join(f'todo-flow {words} 2>> "$notes/said"; echo $? >> "$notes/exits"\n' for words in refused)
    script += """
        echo true > tests/test_one.sh; echo 1 > one.src; todo-flow verify 2>> "$notes/hints"
        solve; todo-flow resume >> "$notes/hints"
        sed -i s/test_two/test_first/ TODO.md
        echo SECRET > .env; git add -f .env
    """
    assert landed(project.work(script, "--max-tasks", "1")) == [root]
    assert set(project.noted("exits").split()) == {"1"}
    assert project.noted("said").count("is refused") == len(refused)
    assert (
        "todo-flow done" not in project.noted("hints") and project.noted("hints").count("exit: the run") == 2
    )
    assert project.task(other)["commands"] == [project.check("two")]
    assert "SECRET" not in project.git("log", "--all", "--patch")


@pytest.mark.slow
def test_a_file_that_the_base_ignores_is_not_staged_for_an_edit_of_gitignore(project):
    root = project.add("one")
    assert needs(project.work("solve; echo SECRET > .env; : > .gitignore")) == {root: "blocked"}
    assert "SECRET" not in project.git("log", "--all", "--patch")


@pytest.mark.parametrize("idle_runs", [0, slow(1), slow(3)])
def test_a_conflict_goes_back_to_the_agent_and_counts_only_if_it_is_left(project, idle_runs):
    root = project.add("one")
    script = f"""
        if [ $try = 1 ]; then
            solve; cd {project.path}; echo theirs > one.src; git add one.src; git commit -qm 'chore: clash'
        elif [ $try -gt {1 + idle_runs} ]; then solve; fi
    """
    reply = project.work(script)
    assert "conflicts to resolve: one.src" in project.noted(f"{root}-{len(project.runs())}")
    assert [run.split()[1] for run in project.runs()] == ["medium"] * 2 + ["large"] * min(idle_runs, 2)
    assert (landed(reply), needs(reply)) == (([], {root: "blocked"}) if idle_runs == 3 else ([root], {}))


def test_work_waits_for_its_review_and_comes_back_if_it_is_rejected(project):
    project.commit({".todo-lint.toml": "require-review = true\n"})
    root, reviewer = project.add("one"), project.join("reviewer")
    for verdict in ("reject", "approve"):
        assert needs(project.work("solve")) == {root: "review"}
        reviewer.flow("next", "--review")
        reviewer.flow(verdict, root, "-m", "name it better")
    assert "name it better" in project.noted(f"{root}-2") and project.task(root)["state"] == "archived"


@pytest.mark.slow
def test_under_a_protected_base_the_summary_has_the_pull_requests(project):
    project.commit({".todo-lint.toml": REMOTE + PROTECTED})
    server, root = project.publish(), project.add("one")
    (item,) = project.work("solve")["items"]
    assert item["command"].startswith("gh pr create") and f"todo/{root}-one" in server.branches()


@pytest.mark.slow
def test_a_big_task_is_split_in_its_lane(project):
    project.add("elsewhere")
    root = project.add("part", "--lane", "api", "--size", "L")
    split = 'todo-flow add part --parent $TODO_TASK --run "sh tests/test_part.sh"'
    reply = project.work(f'if grep -q "too big" "$brief"; then {split}; else solve; fi', "--lane", "api")
    assert landed(reply) == [root] and [run.split()[0] for run in project.runs()] == [root, f"{root}.1"]


def test_what_is_for_people_is_listed_and_left_alone(project):
    tasks = (
        "\n- [ ] **TASK-001** · P1 · low · Sign the lease\n  - Done when: it is signed; manual\n"
        "- [ ] **FEAT-002** · P1 · low · Mine\n  - Done when: it works; `sh tests/test_mine.sh`\n"
        "  - Links: Owner: @Worker-1\n"
    )
    project.commit({"TODO.md": project.read("TODO.md") + tasks})
    assert needs(project.flow("run", "--agent", "false")) == {"TASK-001": "manual", "FEAT-002": "owned"}
    project.commit({".todo-lint.toml": "require-review = true\n"})
    project.run("sh", "-c", project.flow("run", "--agent", "false")["items"][0]["command"])
    assert project.flow("team")["agents"]


def test_a_manual_root_is_signed_off_from_the_base_once_a_run_has_done_its_children(project):
    root = project.flow("add", "Launch")["task"]["id"]
    project.add("one", "--parent", root)
    (item,) = project.work("solve")["items"]
    done = project.run("sh", "-c", f"{item['command']} --merge")
    assert done.returncode == 0, done.stderr
    assert project.read("one.src") and project.branches() == ["main"]


@pytest.mark.parametrize(
    "options", ["--jobs 0", "--max-tasks 0", "--timeout soon", "--lane none", "--agent="]
)
def test_bad_options_claim_nothing(project, options):
    root = project.add("one")
    assert project.attempt("run", "--agent", "true", *options.split())[0] in (1, 2)
    assert not project.task(root)["claimed"] and not project.flow("team")["agents"]


def test_a_block_says_plainly_what_happened(project):
    refused, by_hand = project.add("one"), project.add("two")
    project.flow("block", by_hand, "-m", "no key")
    project.hook("pre-commit", "#!/bin/sh\necho s3cret; exit 1\n")
    done = project.run("todo-flow", "run", "--agent", project.agent("solve"))
    said = done.stdout + done.stderr + project.flow("status")["message"]
    assert "blocked: no key → " in said and "n/a" not in said and "no attempt" not in said
    assert "a hook refused" in project.task(refused)["blocked"] and "s3cret" not in said
    assert "s3cret" in project.noted(f"{refused}-2")


@pytest.mark.parametrize("status", [0, 1])
def test_a_hook_that_formats_the_work_costs_no_attempt(project, status):
    root = project.add("one")
    formatter = f"grep -q tidy one.src || {{ printf '\\ntidy\\n' >> one.src; exit {status}; }}"
    project.hook("pre-commit", f"#!/bin/sh\n{formatter}\n")
    done = project.run("todo-flow", "run", "--agent", f"echo >> ../runs; {project.agent('solve')}")
    assert project.task(root)["state"] == "archived" and "tidy" in project.read("one.src"), done.stdout
    assert project.read("../project.todo/runs") == "\n"


def test_an_agent_that_may_not_write_to_git_can_read_and_is_told_to_exit(project, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    project.add("one")
    handle = project.flow("join")["handle"]
    project.write({f".git/todo/seats/{handle}": ""})
    monkeypatch.setattr("filelock.FileLock.acquire", refuse)
    assert project.flow("status", "--as", handle)["tasks"]
    assert "exit" in project.flow("verify", "--as", handle, status=1)["hint"]


def test_each_try_at_a_server_that_is_away_is_told(project, monkeypatch):
    project.add("one")
    handle, stream = project.flow("join")["handle"], io.StringIO()
    project.git("remote", "add", "origin", str(project.path.parent / "gone.git"))
    monkeypatch.setattr(turn, "_PAUSES", (0, 0))
    orders = Orders(str(project.path), "origin", handle, None, "true", 60, {})
    with Session(project.path, handle=handle, remote="origin") as session:
        assert turn.Turn(session, orders, Display(stream).show).take().fate is Fate.HALTED
    assert stream.getvalue().count("will try again: ") == 2
