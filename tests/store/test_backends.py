"""What every back end promises a step, and where each one keeps it."""

import pytest
from projects import served

from todo_lint.repo.change import JOURNAL
from todo_lint.steps.session import Session
from todo_lint.store import publishing, server
from todo_lint.store.errors import Refusal

KINDS = ["folder", "clone", "remote", "protected", "protected remote"]


def publish(txn):
    with publishing.lock(txn.clone):
        publishing.publish(txn.clone, txn.intent(), "caller")


def claim(txn):
    root = txn.files.tree.by_id["FEAT-001"]
    txn.claim(root, txn.placed(root, "resume"), in_place=False)
    txn.open_tree(txn.files.tree.by_id["FEAT-001"])


def state(txn):
    return txn.files.tree.by_id["FEAT-001"].state


@pytest.mark.parametrize("kind", KINDS)
def test_a_claim_shows_only_in_its_transaction_until_it_is_published_and_ends_with_its_release(
    make, begin, kind
):
    project = make(kind)
    assert not any(begin(project).intent().values())
    claim(txn := begin(project))
    assert state(txn)["next"] == "resume" and state(begin(project)) == {}
    publish(txn)
    txn = begin(project)
    assert state(txn)["next"] == "resume" and txn.owns_claim("FEAT-001")
    txn.release(txn.files.tree.by_id["FEAT-001"], {}, "chore(todo): unclaim FEAT-001")
    publish(txn)
    assert state(begin(project)) == {}


@pytest.mark.parametrize(
    ("kind", "on_base", "on_server"),
    [
        ("clone", True, None),
        ("remote", True, ["refs/heads/main", "refs/heads/todo/FEAT-001-one"]),
        ("protected", False, None),
        ("protected remote", False, ["refs/heads/main", "refs/heads/todo/FEAT-001-one", "refs/todo/journal"]),
    ],
)
def test_where_a_claim_is_kept(make, begin, kind, on_base, on_server):
    project = make(kind)
    claim(txn := begin(project))
    publish(txn)
    assert ("todo/FEAT-001" in project.read("TODO.md")) == on_base
    assert project.branches() == ["main", "todo/FEAT-001-one"] and project.git("status", "--porcelain") == ""
    if project.server:
        assert project.server.git("for-each-ref", "--format=%(refname)").split() == on_server
        other = begin(project.clone(project.server.path, "other"))
        assert state(other)["next"] == "resume" and not other.owns_claim("FEAT-001")


@pytest.mark.parametrize("kind", KINDS)
def test_an_edit_that_the_checker_would_refuse_is_refused(make, begin, kind):
    txn = begin(make(kind))
    text = txn.files.tree.text
    with pytest.raises(Refusal, match="would not pass todo-lint"):
        txn.edit_base({"TODO.md": text + text[text.index("- [ ]") :]}, "chore(todo): add a twin")
    assert txn.files.tree.text == text


@pytest.mark.parametrize(
    ("kind", "status", "branches"),
    [("clone", "M TODO.md", []), ("remote", "", ["main"]), ("protected", "", ["backlog"])],
)
def test_an_edit_waits_uncommitted_or_is_committed_or_is_proposed(make, begin, kind, status, branches):
    project = make(kind)
    txn = begin(project)
    txn.edit_base({"TODO.md": txn.files.tree.text.replace("P2", "P0")}, "chore(todo): edit FEAT-001")
    publish(txn)
    edited = [name for name in project.branches() if "P0" in project.git("show", f"{name}:TODO.md")]
    assert [name.partition("/")[0] for name in edited] == branches
    assert project.git("status", "--porcelain") == status and bool(txn.pull_request) == (kind == "protected")


def test_a_reader_sees_what_it_pushed_although_another_command_fetches_meanwhile(tmp_path):
    project, _ = served(tmp_path)
    project.join()
    project.join()
    pushed, tracking = project.git("rev-parse", JOURNAL), server.tracking_ref("origin", JOURNAL)
    with Session(project.path) as session:
        branches = session.read().branches
        assert branches.on_server(JOURNAL) != pushed
        project.git("fetch", "-q", "origin", f"+{JOURNAL}:{tracking}")
        assert branches.newest(JOURNAL) == pushed
