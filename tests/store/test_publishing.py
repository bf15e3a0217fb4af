"""A transaction happens whole or not at all, through races and kills."""

import pytest

from todo_lint.store import publishing
from todo_lint.store.errors import Conflict, LostRace
from todo_lint.store.notes import Receipt


def reword(txn, title):
    """Stage a commit on the base and a comment in the journal, and return their intent."""
    txn.set_task("main", "FEAT-001", "chore(todo): edit FEAT-001", title=title)
    txn.journal.add_comment("FEAT-001", None, "note", title)
    return txn.intent()


def outcome(txn):
    return txn.files.tree.by_id["FEAT-001"].title, [row["text"] for row in txn.journal.comments("FEAT-001")]


@pytest.mark.parametrize("kind", ["clone", "remote"])
def test_of_two_that_read_the_same_state_the_second_changes_nothing(make, begin, kind):
    project = make(kind)
    other = project.clone(project.server.path, "other") if project.server else project
    first, second = begin(project), begin(other)
    intents = reword(first, "first"), reword(second, "second")
    publishing.publish(first.clone, intents[0], "caller")
    with pytest.raises((LostRace, Conflict)):
        publishing.publish(second.clone, intents[1], "caller")
    assert outcome(begin(other)) == ("first", ["first"]) and second.clone.notes.intent.get() is None
    assert "second" not in other.read("TODO.md")


def test_an_intent_that_was_left_is_finished_and_its_reply_given_once(make, begin):
    project = make("clone")
    txn = begin(project)
    intent = reword(txn, "new")
    intent["receipt"] = Receipt("caller", "edit", {"message": "edited"})
    txn.clone.notes.intent.put(intent)
    with publishing.lock(txn.clone):
        assert outcome(begin(project)) == ("new", ["new"]) and project.git("status", "--porcelain") == ""
    asked = [("another", "edit"), ("caller", "drop"), ("caller", "edit"), ("caller", "edit")]
    replies = [publishing.take_receipt(txn.clone, *words) for words in asked]
    assert replies == [None, None, {"message": "edited"}, None]


@pytest.mark.parametrize("kind", ["clone", "remote"])
def test_an_intent_is_dropped_if_a_person_moved_on_or_the_server_never_got_it(make, begin, kind):
    project = make(kind)
    txn = begin(project)
    intent = reword(txn, "new")
    intent["receipt"] = Receipt("caller", "edit", {})
    txn.clone.notes.intent.put(intent)
    tip = project.commit({"notes.txt": "mine\n"}) if kind == "clone" else project.git("rev-parse", "HEAD")
    with publishing.lock(txn.clone):
        assert outcome(begin(project)) == ("one", []) and project.git("rev-parse", "HEAD") == tip
    assert publishing.take_receipt(txn.clone, "caller", "edit") is None


def test_what_is_typed_while_a_step_runs_is_kept(make, begin):
    project = make("clone")
    intent = reword(txn := begin(project), "new")
    project.write({"TODO.md": project.read("TODO.md") + "\n<!-- typed -->\n"})
    with pytest.raises(Conflict, match="cannot update"):
        publishing.publish(txn.clone, intent, "caller")
    txn = begin(project)
    assert outcome(txn) == ("one", [])
    publishing.publish(txn.clone, reword(txn, "new"), "caller")
    assert "· new\n" in project.read("TODO.md") and "<!-- typed -->" in project.read("TODO.md")
