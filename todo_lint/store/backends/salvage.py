"""What a clone wrote to its journal without the remote, added to the server's journal that replaces it."""

from todo_lint.formats.ids import find_ids, number_of, prefix_of, with_new_id
from todo_lint.formats.tree import edit
from todo_lint.store.backends import proposals
from todo_lint.store.clone import Clone
from todo_lint.store.journal import Attachment, Comment, Journal
from todo_lint.store.transaction import Transaction


def salvage(txn: Transaction, commit: str, fork: str | None) -> None:
    """Keep the roots, comments, attachments and plans made since the fork. Holds are the server's to say."""
    journal, ours, old = txn.journal, Journal(txn.clone, commit), Journal(txn.clone, fork)
    new_ids = _salvage_roots(txn, ours, old)
    for task_id, (comments, files) in talk_since(txn.clone, commit, fork).items():
        target = _renamed(task_id, new_ids)
        for comment in comments:
            journal.append(target, comment)
        for name, data in files:
            journal.attach(target, name, data)
    for root_id, record in ours.trees.items():
        for task_id, date in (
            record.get("due", {}).items() - old.trees.get(root_id, {}).get("due", {}).items()
        ):
            target = _renamed(task_id, new_ids)
            journal.record(target).setdefault("due", {}).setdefault(target, date)


def talk_since(
    clone: Clone, commit: str, fork: str | None
) -> dict[str, tuple[list[Comment], list[Attachment]]]:
    """Return each task's comments and attachments that a journal has gained since the fork."""
    ours, old, talk = Journal(clone, commit), Journal(clone, fork), {}
    paths = clone.ask("ls-tree", "-r", "-d", "--name-only", commit, "comments", "files")
    for task_id in dict.fromkeys(find_ids(paths)):
        blobs = ours.attachments(task_id).items() - old.attachments(task_id).items()
        files = [(name, clone.git.read(blob) or b"") for name, blob in sorted(blobs)]
        talk[task_id] = ours.comments(task_id, old.count(task_id)), files
    return talk


def _salvage_roots(txn: Transaction, ours: Journal, old: Journal) -> dict[str, str]:
    """Add the roots. Returns the new ID of each whose number the server has given out too."""
    journal, known = txn.journal, old.waiting_roots.by_id
    waiting, highest = ours.waiting_roots, journal.state["highest"]
    added = [root.id for root in waiting.roots if root.id not in known]
    taken = [root_id for root_id in added if number_of(root_id) <= highest.get("", 0)]
    number = max(highest.get("", 0), ours.state["highest"].get("", 0))
    new_ids = {old_id: f"{prefix_of(old_id)}-{number + step:03}" for step, old_id in enumerate(taken, 1)}
    text, offered = journal.waiting_roots.text, proposals.on_offer(journal)
    for root_id in added:
        text = edit.put(text, _renamed(edit.source(waiting.text, root_id), new_ids))
    if added:
        highest[""] = number + len(taken)
        journal.set_waiting_roots(text)
        proposals.update(txn, offered, "chore(backlog): add the tasks of another journal", {})
    return new_ids


def _renamed(text: str, new_ids: dict[str, str]) -> str:
    for old_id, new_id in new_ids.items():
        text = with_new_id(text, old_id, new_id)
    return text
