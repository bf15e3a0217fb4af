import json

import pytest

from todo_lint.store import publishing
from todo_lint.store.journal import VERSION, UnreadableJournal


def publish(txn):
    publishing.publish_journal(txn.clone, txn.intent())


def test_comments_keep_their_order_across_files_and_transactions(make, begin):
    project = make("clone")
    for numbers in (range(199), range(199, 403)):
        txn = begin(project)
        for number in numbers:
            txn.journal.add_comment("FEAT-001", None, "note", f"line\n{number}")
        publish(txn)
    journal = begin(project).journal
    assert journal.count("FEAT-001") == 403 and journal.count("FEAT-002") == 0
    assert [row["text"] for row in journal.comments("FEAT-001", 198)] == [
        f"line\n{number}" for number in range(198, 403)
    ]


def test_an_attachment_never_replaces_another_and_follows_a_new_number(make, begin):
    project = make("clone")
    txn = begin(project)
    names = [txn.journal.attach("FEAT-001", "log.txt", data) for data in (b"a", b"b", b"a")]
    assert names == ["log.txt", "log-2.txt", "log.txt"]
    publish(txn)
    txn = begin(project)
    txn.journal.move_talk("FEAT-001", "FEAT-200")
    publish(txn)
    journal = begin(project).journal
    moved = {name: project.git("show", blob) for name, blob in journal.attachments("FEAT-200").items()}
    assert moved == {"log.txt": "a", "log-2.txt": "b"} and journal.attachments("FEAT-001") == {}


@pytest.mark.parametrize(
    ("text", "cause"),
    [(json.dumps({"version": VERSION + 1}), "newer"), ("{", "not a journal"), ("[]", "not a")],
)
def test_a_journal_that_cannot_be_read_is_refused(make, begin, text, cause):
    project = make("clone")
    project.git("update-ref", "refs/todo/journal", project.commit({"journal.json": text}))
    with pytest.raises(UnreadableJournal, match=cause):
        begin(project)
