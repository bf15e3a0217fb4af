"""Roots that wait in the journal for a protected base: their proposal, and a number that is typed by hand."""

import json

import pytest
from projects import PROTECTED, served

pytestmark = pytest.mark.slow

TYPED = "\n- [ ] **FEAT-001** · P2 · low · logo\n  - Done when: nicer; `make test`\n"


@pytest.fixture
def team(tmp_path):
    """An agent's clone, a person's, and their server."""
    agent, server = served(tmp_path, PROTECTED)
    return agent, agent.clone(server.path, "person"), server


def titles(clone):
    return {task["id"]: task["title"] for task in clone.flow("status")["tasks"]}


def proposals(server):
    return [branch for branch in server.branches() if branch.startswith("backlog/")]


def offered(server):
    (branch,) = proposals(server)
    return server.git("show", f"{branch}:TODO.md")


def push(person, text):
    person.commit({"TODO.md": text})
    person.git("push", "-q")


def merge(person, branch, how="--squash"):
    """As the hosting service does it, and only if CI passes."""
    person.git("fetch", "-q", "origin", "+refs/heads/*:refs/remotes/origin/*", "+refs/todo/*:refs/todo/*")
    person.git("switch", "-q", "--detach", f"origin/{branch}")
    assert person.errors("--base", "origin/main") == []
    person.git("switch", "-q", "main")
    person.git("merge", "-q", how, "--no-commit", f"origin/{branch}")
    person.commit(message="chore: a pull request")
    person.git("push", "-q", "origin", "main", f":{branch}")


def test_one_proposal_holds_the_roots_until_they_are_claimed_or_dropped(team):
    agent, person, server = team
    reply = agent.flow("add", "one", "--run", "make test")
    assert f"--head {proposals(server)[0]}" in reply["command"] == reply["pull_request"]
    second, third = person.add("two"), agent.add("three")
    agent.flow("edit", third, "--title", "reworded")
    assert all(f"· {word}\n" in offered(server) for word in ("one", "two", "reworded"))
    agent.flow("next", "--worktree")
    person.flow("drop", second, "-m", "no")
    assert offered(server).count("**FEAT") == 1
    agent.flow("next", "--worktree")
    assert proposals(server) == []
    agent.flow("unclaim", third)
    assert "reworded" in offered(server)


@pytest.mark.parametrize("how", ["--squash", "--no-ff"])
@pytest.mark.parametrize("then", ["nothing", "rewritten", "removed"])
def test_its_own_proposal_is_no_collision(team, how, then):
    agent, person, server = team
    before = person.read("TODO.md")
    agent.flow("drop", agent.add("never"), "-m", "no")
    root = agent.add("one", "--phase", "1")
    agent.flow("drop", agent.add("nor this"), "-m", "no")
    merge(person, proposals(server)[0], how)
    assert root in person.read(".claude/TODO.md")
    if then != "nothing":
        push(person, before + TYPED.replace("FEAT-001", root) * (then == "rewritten"))
    agent.flow("sync")
    assert titles(agent) == {"nothing": {root: "one"}, "rewritten": {root: "logo"}, "removed": {}}[then]
    assert proposals(server) == [] and agent.branches() == ["main"]


def test_what_a_reviewer_adds_to_the_proposal_stays(team):
    agent, person, server = team
    root = agent.add("one")
    person.git("fetch", "-q")
    person.git("switch", "-q", proposals(server)[0])
    push(person, person.read("TODO.md").replace("· one", "· better"))
    second = agent.add("two")
    merge(person, proposals(server)[0])
    agent.flow("sync")
    assert titles(agent) == {root: "better", second: "two"}


def test_a_root_gives_way_to_a_typed_number_with_its_comments_and_links(team):
    agent, person, server = team
    agent.add("one", "--note", "evidence", "--phase", "1")
    agent.flow("attach", "FEAT-001", "README.md")
    agent.add("two", "--depends", "FEAT-001")
    push(person, person.read("TODO.md") + TYPED)
    assert "FEAT-001 is now FEAT-003" in agent.flow("sync")["notes"][0]
    assert titles(agent) == {"FEAT-001": "logo", "FEAT-002": "two", "FEAT-003": "one"}
    moved, typed = agent.task("FEAT-003"), agent.task("FEAT-001")
    assert moved["comments"][0]["text"] == "evidence" and moved["attachments"] == ["README.md"]
    assert typed["comments"] == typed["attachments"] == [] and agent.task("FEAT-002")["depends"] == [
        "FEAT-003"
    ]
    merge(person, proposals(server)[0])
    agent.flow("sync")
    assert len(titles(agent)) == 3 and "FEAT-003" in agent.read(".claude/TODO.md")


@pytest.mark.parametrize("first", ["agent", "person"])
@pytest.mark.parametrize("stage", ["uncommitted", "committed", "child", "drained"])
def test_a_claimed_root_gives_way_with_its_branch_and_its_work(team, first, stage):
    agent, person, server = team
    worker = agent.join()
    root = worker.add("one")
    if stage == "child":
        worker.add("part", "--parent", root)
    place = worker.solve(worker.flow("next")["task"])
    if stage == "committed":
        place.commit()
    if stage == "drained":
        worker.flow("done")
    push(person, person.read("TODO.md") + TYPED)
    (person if first == "person" else agent).flow("sync")
    other = agent.flow("next", "--worktree")["task"]
    assert other["title"] == "logo" and other["worktree"] != str(place.path)
    if stage == "child":
        assert worker.flow("done")["task"]["id"] == "FEAT-002.1"
        worker.solve(worker.flow("next")["task"])
    reply = (
        worker.flow("refresh", "FEAT-002")["tasks"][0] if stage == "drained" else worker.flow("done")["task"]
    )
    assert sorted(server.branches()) == ["main", "todo/FEAT-001-logo", "todo/FEAT-002-one"]
    merge(person, reply["branch"])
    agent.flow("sync")
    assert titles(agent) == {"FEAT-001": "logo"} and "test_one.sh" in agent.git("ls-files")


def test_a_command_that_names_the_number_stops_once(team):
    agent, person, _ = team
    agent.add("one")
    push(person, person.read("TODO.md") + TYPED)
    assert "FEAT-002" in agent.flow("drop", "feat-001", "-m", "no", status=3)["hint"]
    assert titles(agent) == {"FEAT-001": "logo", "FEAT-002": "one"}


def test_the_proposal_follows_a_rewritten_base(team):
    agent, person, server = team
    person.commit({"secret.txt": "key\n"})
    person.git("push", "-q")
    agent.add("one", "--phase", "1")
    person.git("push", "-q", "--force", "origin", "main~:main")
    agent.flow("sync")
    assert "· one" in offered(server) and "secret.txt" not in server.git("log", "--branches", "--name-only")
    assert "FEAT-001" in server.git("show", f"{proposals(server)[0]}:.claude/TODO.md")


def test_a_released_root_is_proposed_as_its_branch_words_it(team):
    agent, person, server = team
    root = agent.add("one")
    place = agent.solve(agent.flow("next", "--worktree")["task"])
    place.flow("edit", root, "--criteria", "sharper")
    agent.flow("unclaim", root)
    merge(person, proposals(server)[0])
    agent.flow("claim", root)
    assert "sharper" in person.read("TODO.md") and place.flow("done")["pull_request"]


def test_status_shows_both_after_a_plain_pull(team):
    agent, person, _ = team
    agent.add("one")
    push(person, person.read("TODO.md") + TYPED)
    agent.git("pull", "-q")
    assert titles(agent) == {"FEAT-001": "logo", "FEAT-002": "one"}


def test_roots_of_a_journal_that_never_proposed_them_are_proposed(team):
    agent, person, server = team
    agent.add("one")
    server.git("branch", "-D", *proposals(server))
    person.git("fetch", "-q", "origin", "refs/todo/journal")
    person.git("switch", "-q", "--detach", "FETCH_HEAD")
    state = json.loads(person.read("journal.json"))
    del state["proposal"], state["settled"]
    person.commit({"journal.json": json.dumps(state)})
    person.git("push", "-q", "origin", "HEAD:refs/todo/journal")
    assert "gh pr create" in agent.flow("sync")["notes"][0] and "· one" in offered(server)


@pytest.mark.parametrize("is_claimed", [False, True])
@pytest.mark.parametrize("typed", ["archived", "same title", "same check"])
def test_a_task_that_is_only_alike_or_already_finished_takes_no_roots_place(team, typed, is_claimed):
    agent, person, _ = team
    agent.flow("add", "one", "--run", "make test", "--criteria", "nicer" if typed == "same check" else "ok")
    if is_claimed:
        agent.flow("next", "--worktree")
    if typed == "archived":
        entry = "\n### Added\n\n- **FEAT-001** (feat): logo. Validated: `make test`.\n"
        person.write({"CHANGELOG.md": person.read("CHANGELOG.md") + entry})
    task = {"archived": "", "same title": TYPED.replace("logo", "one"), "same check": TYPED}[typed]
    push(person, person.read("TODO.md") + task)
    agent.git("fetch", "-q")
    assert titles(agent)["FEAT-002"] == "one" and agent.task("FEAT-002")["claimed"] == is_claimed


def test_a_root_is_claimed_as_its_reviewer_worded_it_and_leaves_the_proposal(team):
    agent, person, server = team
    agent.add("one")
    person.git("fetch", "-q")
    person.git("switch", "-q", proposals(server)[0])
    push(person, person.read("TODO.md").replace("· one", "· better"))
    assert agent.flow("next", "--worktree")["task"]["title"] == "better" and proposals(server) == []


def test_a_squashed_branch_goes_although_the_base_has_changed_its_lines_since(team):
    agent, person, _ = team
    agent.add("one")
    merge(person, agent.finish("--worktree")["task"]["branch"])
    person.commit({"tests/test_one.sh": "# rewritten\n"})
    person.git("push", "-q")
    agent.flow("sync")
    assert agent.branches() == ["main"]


def test_links_on_the_base_follow_the_root_that_they_meant(team):
    agent, person, server = team
    agent.add("one")
    waits = TYPED.replace("001", "00{}").replace("logo", "{}") + "  - Links: Depends: FEAT-001\n"
    push(person, person.read("TODO.md") + waits.format(5, "before"))
    push(person, person.read("TODO.md") + TYPED + waits.format(6, "after"))
    agent.flow("sync")
    merge(person, proposals(server)[0])
    agent.flow("sync")
    assert titles(agent)["FEAT-007"] == "one"
    assert [agent.task(root)["depends"] for root in ("FEAT-005", "FEAT-006")] == [["FEAT-007"], ["FEAT-001"]]


def test_a_waiting_root_can_be_dropped_although_the_base_names_it_as_an_origin(team):
    agent, person, _ = team
    root = agent.add("one")
    found = TYPED.replace("FEAT-001", "FEAT-002") + f"  - Links: From: {root}\n"
    push(person, person.read("TODO.md") + found)
    agent.flow("drop", root, "-m", "no")
    agent.add("three")
    assert agent.flow("claim", "FEAT-002")["task"]["title"] == "logo"


def test_a_root_that_was_drained_is_not_opened_again_by_its_late_proposal(team):
    agent, person, server = team
    root = agent.add("one")
    (proposal,) = proposals(server)
    server.git("branch", "kept", proposal)
    branch = agent.finish("--worktree")["task"]["branch"]
    merge(person, "kept")
    agent.flow("refresh", root)
    merge(person, branch)
    agent.flow("sync")
    assert titles(agent) == {} and agent.task(root)["state"] == "archived"


@pytest.mark.parametrize("is_refused", [False, True])
def test_a_plan_that_a_ref_names_goes_with_the_proposal_and_the_claim(team, is_refused):
    agent, person, server = team
    agent.write({"docs/plans/one.md": "# The plan\n", "docs/plans/mine.md": "# Private\n"})
    if is_refused:
        agent.hook("pre-commit", "#!/bin/sh\n! git diff --cached | grep -q 'The plan'\n")
    agent.add("one", "--ref", "docs/plans/one.md")
    history = server.git("log", "--all", "--patch")
    assert "Private" not in history and ("The plan" in history) is not is_refused
    if not is_refused:
        (proposal,) = proposals(server)
        agent.write({"docs/plans/one.md": "# The plan, and more\n"})
        agent.flow("drop", agent.add("two", "--ref", "docs/plans/one.md"), "-m", "no")
        agent.write({"docs/plans/one.md": "# The plan\n"})
        (agent.path / "docs/plans/mine.md").unlink()
        place = agent.solve(agent.flow("next")["task"])
        branch = place.flow("done")["task"]["branch"]
        assert server.git("show", f"{branch}:docs/plans/one.md") == "# The plan"
        merge(person, branch)
        agent.flow("sync")
        assert agent.read("docs/plans/one.md") == "# The plan\n" and proposal not in proposals(server)


@pytest.mark.parametrize("order", ["box refresh work", "box work", "work box", "work sync box", "drop box"])
def test_a_proposed_box_is_closed_whichever_pull_request_is_merged_first(team, order):
    agent, person, server = team
    root = agent.add("one", "--phase", "1")
    (proposal,) = proposals(server)
    branch = None if "drop" in order else agent.finish("--worktree")["task"]["branch"]
    commands = {"refresh": ("refresh", root), "sync": ("sync",), "drop": ("drop", root, "-m", "no")}
    for step in order.split():
        if step in commands:
            agent.flow(*commands[step])
        else:
            merge(person, proposal if step == "box" else branch)
    agent.flow("sync")
    if order in ("box work", "work box"):  # no command ran in between, so the tick is proposed now
        merge(person, *proposals(server))
    assert f"[{'-' if 'drop' in order else 'x'}] {root}" in person.read(".claude/TODO.md")
    assert proposals(server) == []


def test_a_root_that_is_signed_off_stays_until_its_pull_request_is_merged(team):
    agent, person, _ = team
    root = agent.flow("add", "Read the guide")["task"]["id"]
    branch = agent.flow("done", root, "--signed-off", "read it")["task"]["branch"]
    assert person.flow("sync") and root in titles(person)
    merge(person, branch)
    agent.flow("sync")
    assert agent.task(root)["state"] == "archived"


def test_a_test_command_that_a_protected_base_lacks_so_far_still_judges_the_work(tmp_path):
    project, _ = served(tmp_path, PROTECTED)
    readme = project.read("README.md")
    project.commit({"README.md": "# Demo\n"})
    project.git("push", "-q")
    project.write({"README.md": readme})  # as `init` leaves it
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.commit({"tests/test_first.sh": "exit 1\n"})
    assert project.regression in place.flow("done", status=6)["error"]
