"""D1 to D9, and the M rules."""

import pytest
from changelogs import LOG, OLD, Judge, entry, log, task, tree
from scratch import Scratch, brief

TREE = "TODO.md"
IN_COMMIT = {"GIT_INDEX_FILE": ".git/index"}
CLAIMED = task("FEAT-001", state="branch todo/FEAT-001-build from main; next: build children")
FAMILY = CLAIMED + task("FEAT-001.1", "x") + task("FEAT-001.2") + task("FEAT-001.2.1")
OPEN, CHORE = task("FIX-002"), task("TASK-003")
ALL = " Includes: FEAT-001.1, FEAT-001.2, FEAT-001.2.1."
TWO = entry("FIX-002", kind="fix").rstrip() + entry("FEAT-001", ALL).removeprefix("-")
EARLIER = "### Security\n\n" + entry("FEAT-008") + "- **FEAT-007** From before the hooks.\n"
SHIPPED = OLD + entry("FEAT-009")
BEFORE = {TREE: tree(FAMILY, OPEN, CHORE), LOG: log(EARLIER, SHIPPED)}


def drained(line, heading="Added", left=(OPEN, CHORE)):
    return {TREE: tree(*left), LOG: log(f"### {heading}", line, EARLIER, SHIPPED)}


def chore(line, heading="Changed"):
    return drained(line, heading, (FAMILY, OPEN))


CHANGES = {
    "a drain": (drained(entry("FEAT-001", ALL)), []),
    "wrapped": (drained(entry("FEAT-001", ALL).replace(" ", "\n  ").replace("-\n  ", "* ")), []),
    "a dropped subtree": (drained(entry("FEAT-001", " Dropped: FEAT-001.2. Includes: FEAT-001.1.")), []),
    "a verified child left out": (drained(entry("FEAT-001", ALL.replace("FEAT-001.1, ", ""))), ["D4:7"]),
    "another tree's ID": (drained(entry("FEAT-001", ALL[:-1] + ", FIX-002."), left=[CHORE]), ["D4:7"]),
    "a child in the lead": (drained(entry("FEAT-001.1")), ["D2:7"]),
    "a child that never was": (drained(entry("FEAT-001", ALL[:-1] + ", FEAT-001.9.")), ["D8:7"]),
    "no title": (chore("- **TASK-003** (chore): Validated: `pytest tests/a`."), ["D2:7"]),
    "parts out of order": (chore(entry("TASK-003", " Ref: a.md.", "chore")), ["D2:7"]),
    "a part quoted": (
        chore("- **TASK-003** (ci): Read `Docs: x`. Ref: a.md. Validated: `pytest tests/a`."),
        [],
    ),
    "a part's name in prose": (
        chore("- **TASK-003** (ci): Read From: lines. Validated: `pytest tests/a`."),
        [],
    ),
    "a breaking removal": (chore(entry("TASK-003", kind="refactor!"), "Removed"), []),
    "the wrong type": (chore(entry("TASK-003")), ["D3:7"]),
    "no heading": (
        {TREE: tree(FAMILY, OPEN), LOG: log(entry("TASK-003", kind="ci"), EARLIER, SHIPPED)},
        ["D3:5"],
    ),
    "validated in prose": (chore("- **TASK-003** (chore): Tidy. Validated: by hand."), ["D5:7"]),
    "other commands": (chore("- **TASK-003** (chore): Tidy. Validated: `make`."), ["D5:7"]),
    "a corrected check": (chore("- **TASK-003** (ci): Tidy. Validated: `make`. Waived: a typo."), []),
    "a further check": (chore("- **TASK-003** (ci): Tidy. Validated: `make`, `pytest tests/a`."), []),
    "two in a bullet": (drained(TWO, left=[CHORE]), []),
    "two in a bullet under the lesser heading": (drained(TWO, "Fixed", [CHORE]), ["D3:7"]),
    "archived under Unreleased already": (drained(entry("FEAT-008"), left=(FAMILY, OPEN, CHORE)), ["D6:11"]),
    "released already": (drained(entry("FEAT-009"), left=(FAMILY, OPEN, CHORE)), ["D6:7"]),
    "a backport": (
        {LOG: log(EARLIER, "## [1.0.1] - 2026-02-01\n\n### Added", entry("FEAT-009"), SHIPPED)},
        [],
    ),
    "a release": ({LOG: log("## [1.1.0] - 2026-02-01", EARLIER, SHIPPED)}, []),
    "an old oddity reworded": ({LOG: log(EARLIER.replace("hooks", "checks"), SHIPPED)}, []),
    "an entry gone": ({LOG: log(EARLIER.replace(entry("FEAT-008"), ""), SHIPPED)}, ["D7:7"]),
    "an entry reverted": (
        {TREE: BEFORE[TREE] + task("FEAT-008"), LOG: log(EARLIER.replace(entry("FEAT-008"), ""), SHIPPED)},
        [],
    ),
    "an invented ID": (drained(entry("FEAT-044"), left=(FAMILY, OPEN, CHORE)), ["D8:7"]),
    "an open subtree gone": ({TREE: tree(CLAIMED, task("FEAT-001.1", "x"), OPEN, CHORE)}, ["D8:10"]),
    "a verified child gone": ({TREE: BEFORE[TREE].replace(task("FEAT-001.1", "x"), "")}, ["D1:8"]),
    "started and open work gone": ({TREE: tree(CHORE)}, ["D1:5"]),
    "commented out": ({TREE: tree(FAMILY, f"<!--\n{OPEN}-->\n", CHORE)}, ["D8:14"]),
    "a mistyped heading": ({TREE: BEFORE[TREE].replace("# Active", "# Open")}, []),
    "renumbered out of a clash": (
        {TREE: tree(FAMILY, task("FEAT-002"), CHORE, task("FIX-010", title="Build fix-002"))},
        [],
    ),
    "renumbered for no reason": (
        {TREE: tree(FAMILY, CHORE, task("FIX-010", title="Build fix-002"))},
        ["D8:14"],
    ),
    "a damaged tree": ({TREE: "<<<<<<< ours\n=======\n>>>>>>> theirs\n"}, []),
}


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    with Judge(Scratch(tmp_path_factory.mktemp("drains")).init(), BEFORE) as judge:
        yield judge


@pytest.mark.parametrize("name", CHANGES)
def test_change(judge, name):
    files, expected = CHANGES[name]
    assert judge.found(files) == expected


def test_the_heading_is_fixed(judge):
    line = entry("TASK-003", kind="ci")
    assert judge.fixed(chore(line, "Fixed")) == chore(line)


def test_a_deleted_changelog_is_one_finding(repo):
    repo.commit(BEFORE)
    repo.commit({LOG: None})
    assert brief(repo.lint("changelog")) == ["C1:1"]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("chore(backlog): drop FEAT-001 - not wanted", []),
        ("Tidy (#12)\n\n* chore(backlog): drop FEAT-001 - not wanted", []),
        ("chore(backlog): drop FIX-002 - FEAT-001 does it", ["D1:5"]),
        ("chore(backlog): drop FEAT-0011 - not wanted", ["D1:5"]),
        ('Revert "chore(backlog): drop FEAT-001 - not wanted"', ["D1:5"]),
    ],
)
def test_a_commit_in_the_range_may_drop_a_tree(repo, message, expected):
    repo.commit(BEFORE)
    repo.git("checkout", "-q", "-b", "work")
    repo.commit({TREE: tree(OPEN, CHORE)}, message)
    repo.commit({"a.py": ""})
    assert brief(repo.lint("changelog")) == expected


def test_a_tree_planned_and_drained_on_one_branch(repo):
    repo.commit({TREE: tree(CLAIMED, task("FEAT-001.1")), LOG: log()})
    repo.git("checkout", "-q", "-b", "todo/FEAT-001-build")
    repo.commit({TREE: tree(CLAIMED, task("FEAT-001.2"))}, "chore(backlog): drop FEAT-001.1 - too big")
    repo.commit({TREE: tree(), LOG: log("### Added", entry("FEAT-001", " Includes: FEAT-001.2."))})
    assert repo.lint() == []
    for _ in range(31):
        repo.git("commit", "-q", "--allow-empty", "-m", "chore: wait")
    assert repo.lint() == []


def news(*lines):
    return {LOG: log("### Added", "".join(lines))}


FORK = {TREE: tree(OPEN)} | news("- Old news.\n")
MERGES = {
    "a task lost": ({TREE: tree(OPEN, CHORE, task("TASK-003.1"))}, {}, {}, ["D9"]),
    "an entry lost": (
        news("- Add PDF.\n", "- Old news.\n"),
        news("- Add ODS.\n", "- Old news.\n"),
        {},
        ["D9"],
    ),
    "an archive entry lost": (news(entry("FEAT-005"), "- Old news.\n"), {}, {}, ["D9"]),
    "a task overwritten": (
        {TREE: tree(OPEN, CHORE)},
        {TREE: tree(OPEN, task("TASK-003", title="B"))},
        {},
        ["D9"],
    ),
    "a task renumbered": (
        {TREE: tree(OPEN, CHORE)},
        {TREE: tree(OPEN, task("TASK-003", title="B"), task("TASK-003.1", title="C"))},
        {TREE: tree(OPEN, CHORE, task("TASK-004", title="B"), task("TASK-004.1", title="C"))},
        [],
    ),
    "one of two new titles chosen": (
        {TREE: tree(task("FIX-002", title="A"))},
        {TREE: tree(task("FIX-002", title="B"))},
        {},
        [],
    ),
    "one of two rewordings chosen": (news("- Older news.\n"), news("- Old good news.\n"), {}, []),
    "an entry reworded in the merge": (
        news("- Add PDF.\n", "- Old news.\n"),
        {},
        news("- Add PDFs.\n", "- Old news.\n"),
        [],
    ),
    "a task that one side removed": ({TREE: tree()}, {}, {TREE: tree()}, []),
    "a task that neither removed": ({}, {}, {TREE: tree()}, ["D8"]),
    "one ID archived by both": (
        {TREE: tree()} | news(entry("FIX-002", kind="fix").replace("Build", "Mend")),
        {TREE: tree(), LOG: log("### Fixed", entry("FIX-002", kind="fix"))},
        {
            LOG: log(
                "### Added",
                entry("FIX-002", kind="fix").replace("Build", "Mend"),
                "### Fixed",
                entry("FIX-002", kind="fix"),
            )
        },
        ["D6"],
    ),
}


@pytest.mark.parametrize("name", MERGES)
def test_merge(repo, name):
    """The result is our side's files with `result` over them. It is judged alike in the commit and later."""
    theirs, ours, result, expected = MERGES[name]
    repo.commit(FORK)
    repo.git("branch", "work")
    repo.commit(theirs)
    repo.git("checkout", "-q", "work")
    repo.commit(ours | {"a.py": ""})
    repo.git("merge", "-q", "--no-commit", "-s", "ours", "main")
    repo.write(result)
    repo.git("add", "-A")
    assert [one["rule"] for one in repo.lint("changelog", **IN_COMMIT)] == expected
    repo.commit()
    assert [one["rule"] for one in repo.lint("changelog")] == expected
    repo.commit({"b.py": ""})
    if name != "a task overwritten":  # deeper in a range, that is a new title and no more
        assert [one["rule"] for one in repo.lint("changelog")] == expected


def test_a_loss_that_a_later_commit_mends_passes(repo):
    repo.commit(FORK)
    repo.git("branch", "work")
    repo.commit({TREE: tree(OPEN, CHORE, task("FEAT-004"))})
    repo.git("checkout", "-q", "work")
    repo.commit({"a.py": ""})
    repo.git("merge", "-q", "-s", "ours", "main")
    repo.commit({TREE: tree(OPEN, CHORE)})
    (finding,) = repo.lint()
    assert finding["rule"] == "D9" and "FEAT-004" in finding["message"]
    repo.commit({TREE: tree(OPEN, CHORE, task("FEAT-004"))})
    assert repo.lint() == []


def test_a_push_does_not_answer_for_what_was_pushed_before(repo):
    repo.commit(BEFORE)
    repo.git("checkout", "-q", "-b", "work")
    old = repo.commit({TREE: tree(OPEN, CHORE, task("FEAT-010", "/", state="next: build"))})
    tip = repo.commit({TREE: tree(OPEN, CHORE)})
    said = repo.run("todo-lint", "push", stdin=f"refs/heads/work {tip} refs/heads/work {old}\n").stdout
    assert "D1 FEAT-010" in said and "FEAT-001" not in said


@pytest.mark.parametrize(
    ("branch", "files", "message", "expected"),
    [
        ("work", {TREE: tree(OPEN, CHORE)}, "Tidy\n\nDrops FEAT-001.", ["M1:1"]),
        ("work", {TREE: tree(OPEN, CHORE)}, "Forget feat-001", []),
        ("work", {TREE: tree(OPEN, CHORE)}, "Forget FEAT-001.1", ["M1:1"]),
        ("work", {TREE: tree(FAMILY)}, "Forget FIX-002", ["M1:1"]),
        ("work", drained(entry("FEAT-001", " Dropped: FEAT-001.2. Includes: FEAT-001.1.")), "Finish", []),
        ("todo/FIX-002-a", {}, "\nfix(tax)!: round it", []),
        ("todo/FIX-002-a", {}, "fixup! Round it", []),
        ("todo/FIX-002-a", {}, 'Revert "Round it"', []),
        ("todo/FIX-002-a", {}, "Merge main into FIX-002", []),
        ("todo/FIX-002-a", {}, "FIX-002: round it", ["M2:1"]),
        ("todo/FIX-002-a", {}, "fix:", ["M2:1"]),
        ("work", {}, "Round it\n\nRefs: FEAT-001.1, FEAT-009, #12, JIRA-7", []),
        ("work", {}, "Round it\n\nRefs: FIX-020", ["M3:3"]),
        ("work", {TREE: tree(FAMILY, CHORE)}, "Drop FIX-002\n\nRefs: FIX-002", []),
    ],
)
def test_message(repo, branch, files, message, expected):
    repo.commit(BEFORE)
    repo.git("checkout", "-q", "-b", branch)
    repo.write(files | {".git/COMMIT_EDITMSG": message})
    repo.git("add", "-A")
    assert brief(repo.lint("message", ".git/COMMIT_EDITMSG", **IN_COMMIT)) == expected


def test_a_merge_deep_in_a_branch_that_lost_the_branchs_own_entry(repo):
    repo.commit({"TODO.md": tree(), LOG: log("### Added", "- Old.")})
    repo.git("branch", "work")
    repo.commit({LOG: log("### Added", "- Old.\n- Print receipts.")})
    repo.git("checkout", "work")
    repo.commit({LOG: log("### Added", "- Old.\n- Send by mail.")})
    repo.git("merge", "-X", "theirs", "main")
    repo.commit({"notes.txt": "later\n"})
    assert brief(repo.lint()) == ["D9:3"]


def test_deleting_both_files_is_two_faults(repo):
    repo.commit({"TODO.md": tree(task("FEAT-001")), LOG: log()})
    repo.commit({"TODO.md": None, LOG: None})
    assert brief(repo.lint()) == ["D1:1", "C1:1"]


def test_a_finding_is_on_the_messages_own_line(repo):
    repo.commit({"TODO.md": tree()})
    repo.write({"draft": "# a comment\n\nfeat: send\n\n# another\nRefs: FEAT-404\n"})
    assert [(one["path"], one["line"]) for one in repo.lint("message", "draft")] == [("draft", 6)]


def test_naming_the_parent_does_not_cover_a_removed_child(repo):
    repo.commit({"TODO.md": tree(task("FEAT-001"), task("FEAT-001.1"))})
    repo.write({"TODO.md": tree(task("FEAT-001")), ".git/draft": "chore: tidy FEAT-001\n"})
    repo.git("add", "-A")
    assert brief(repo.lint("message", ".git/draft")) == ["M1:1"]
