import pytest
from scratch import EMPTY_CHANGELOG

from todo_lint.rules.samples import task, tree

BRANCH = "todo/FEAT-001-export"
CLAIM = f"State: branch {BRANCH} from main; next: build children"
OTHER_CLAIM = CLAIM.replace("export", "other")
LOG = {"CHANGELOG.md": EMPTY_CHANGELOG}
ENTRY = "- **FEAT-001** (feat): Export invoices. Validated: `pytest tests/export`. Includes: FEAT-001.1.\n"
DRAINED = tree() | {"CHANGELOG.md": f"{EMPTY_CHANGELOG}\n### Added\n\n{ENTRY}"}


def backlog(*state, more="", **child):
    return tree(task("FEAT-001", *state), task("FEAT-001.1", **child), more)


def codes(repo, *args, **env):
    return [
        f"{one['rule']} {one['severity']}"
        for one in repo.lint("tree", *args, **env)
        if one["rule"][0] in "GI"
    ]


def staged(repo, files=None):
    repo.write(files or {})
    repo.git("add", "-A")
    return codes(repo, GIT_INDEX_FILE=".git/index")


@pytest.fixture
def claimed(repo):
    repo.commit(backlog() | LOG)
    repo.commit(backlog(CLAIM), f"chore(backlog): claim FEAT-001 on {BRANCH}")
    repo.git("tag", "claimed")
    return repo


@pytest.mark.parametrize(
    ("branch", "files", "expected"),
    [
        ("main", backlog(CLAIM, marker="x"), ["G1 error"]),
        ("main", backlog(CLAIM, title="Other"), ["G2 error"]),
        ("main", backlog(OTHER_CLAIM, title="Other"), ["G4 error"]),
        ("main", backlog(title="Other"), []),
        ("main", backlog(CLAIM, more=task("FIX-002")), []),
        ("main", DRAINED, []),
        ("work", backlog(CLAIM, title="Export\n      invoices"), []),
        ("work", backlog(CLAIM, more=task("FEAT-001.2")), ["G2 error"]),
        ("work", tree(task("FEAT-001", CLAIM)), ["G2 error"]),
        ("todo/FEAT-0011-x", backlog(CLAIM, marker="/"), ["G2 error"]),
        ("todo/FEAT-001.1-x", backlog(CLAIM, marker="/"), []),
        (BRANCH, backlog(CLAIM, more=task("FIX-002")), ["G3 warning"]),
    ],
)
def test_a_commit_and_its_range_agree(claimed, branch, files, expected):
    claimed.git("checkout", "-B", branch)
    assert staged(claimed, files) == expected
    claimed.commit()
    assert codes(claimed) == expected


@pytest.mark.parametrize("subject", ["chore(backlog): release FEAT-001", "free the export"])
def test_anything_may_follow_a_release(claimed, subject):
    claimed.commit(backlog(), subject)
    claimed.commit(backlog(OTHER_CLAIM, title="Other"))
    assert codes(claimed, "--base", "claimed") == []


@pytest.mark.parametrize(("started", "expected"), [(True, []), (False, ["G2 error"])])
def test_a_detached_run_owns_what_it_starts(claimed, started, expected):
    claimed.git("checkout", "--detach")
    if started:
        claimed.commit(backlog(CLAIM, marker="/"))
    claimed.commit(backlog(CLAIM, title="Other"), "chore(backlog): start FEAT-001.1")
    assert codes(claimed) == expected


def test_a_subject_alone_releases_no_claim(claimed):
    claimed.git("checkout", "-b", "work")
    claimed.commit(backlog(CLAIM, title="Other"), "chore(backlog): release FEAT-001")
    assert codes(claimed) == ["G2 error"]


def test_a_changed_check_is_pointed_out(claimed):
    claimed.git("checkout", "-b", BRANCH)
    claimed.commit(backlog(CLAIM, marker="/"))
    assert staged(claimed, backlog(CLAIM, marker="x", done_when="less; `pytest tests/less`")) == [
        "G5 warning"
    ]


def test_merging_unfinished_work_into_the_base(claimed):
    claimed.git("checkout", "-b", BRANCH)
    claimed.commit(backlog(CLAIM, marker="x"))
    claimed.git("checkout", "main")
    claimed.git("merge", "--no-ff", "--no-commit", BRANCH)
    assert staged(claimed) == ["G1 error"]


def test_a_refresh_brings_others_claims_and_roots_in(claimed):
    claimed.git("checkout", "-b", "todo/FIX-002-round", "HEAD^")
    claimed.commit({"tax.py": ""})
    claimed.git("checkout", "main")
    claimed.commit(backlog(CLAIM, more=task("FIX-002")))
    claimed.git("checkout", "-")
    claimed.git("merge", "--no-commit", "main")
    assert staged(claimed) == []


def test_a_reverted_landing_can_be_reopened(claimed):
    claimed.commit(DRAINED)
    claimed.git("revert", "--no-commit", "HEAD")
    assert staged(claimed) == []
    claimed.commit()
    claimed.commit(backlog("State: next: redo after revert"), "chore(backlog): revert FEAT-001")
    assert codes(claimed, "--base", "claimed") == []


def test_a_hotfix_has_its_own_base(repo):
    repo.commit(tree() | LOG)
    repo.git("checkout", "-b", "release/1.x")
    claim = CLAIM.replace("main", "release/1.x")
    repo.commit(backlog(claim))
    assert staged(repo, backlog(claim, marker="/")) == ["G1 error"]
    repo.git("checkout", "-b", BRANCH)
    repo.commit()
    assert codes(repo) == []


@pytest.mark.parametrize(
    ("branch", "added", "expected"),
    [("work", "\n", "I4 error"), ("work", "", "I4 warning"), (BRANCH, "\n", "I4 warning")],
)
def test_only_a_change_that_lengthens_the_tree_is_stopped(repo, branch, added, expected):
    repo.commit(backlog() | {".todo-lint.toml": "max-lines = 6\n"})
    repo.git("checkout", "-b", branch)
    assert staged(repo, backlog(more=added, title="Other")) == [expected]


@pytest.mark.parametrize(("files", "expected"), [(backlog(title="Other"), ["G2 error"]), (DRAINED, [])])
def test_a_branch_that_began_before_the_claim(claimed, files, expected):
    claimed.git("checkout", "-b", "work", "claimed~")
    assert staged(claimed, files) == expected
    claimed.commit()
    assert codes(claimed) == expected


def test_a_root_that_only_shares_a_claimed_number_is_no_edit(repo):
    repo.commit(tree())
    repo.git("branch", "work")
    repo.commit(backlog(CLAIM))
    repo.git("checkout", "work")
    repo.commit(tree(task("FEAT-001", title="Mine")))
    assert codes(repo) == staged(repo, tree(task("FEAT-001", title="Still mine"))) == []


def test_each_commit_after_a_release_on_a_branch_passes(claimed):
    claimed.git("checkout", "-b", "work")
    for files in (backlog(), backlog(title="Other"), backlog(OTHER_CLAIM, title="Other")):
        assert staged(claimed, files) == []
        claimed.commit()
