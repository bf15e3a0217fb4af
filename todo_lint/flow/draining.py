"""A finished root leaves the tree and enters the changelog."""

from __future__ import annotations

from todo_lint.flow.claims import subject
from todo_lint.formats import matrix
from todo_lint.formats.changelog import edit as changelog
from todo_lint.formats.changelog.parse import parse_changelog
from todo_lint.formats.ids import KINDS, find_ids, prefix_of
from todo_lint.formats.plan import edit as plan
from todo_lint.formats.readme import without_backlog_lines
from todo_lint.formats.tree import edit
from todo_lint.repo.snapshot import README
from todo_lint.store import objects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from todo_lint.formats.tree.model import Task
    from todo_lint.store.transaction import Transaction

_LOOK_BACK = 2000  # commits; a drop further back is in no range that is still to be squashed


def drain(txn: Transaction, branch: str, root_id: str, trailers: Sequence[str] = ()) -> None:
    settings, files = txn.settings, txn.files(branch)
    root = files.tree.by_id[root_id]
    ids = [task.id for task in root.subtree()]
    archive = files.changelog.text or changelog.EMPTY
    # Without git, a kill can come between the two files.
    if not files.changelog.archives(root_id):
        entry = changelog.archive_text(
            root_id,
            root.title,
            ref=root.ref,
            validated=root.commands,
            origin=root.origin,
            docs=_docs_changed(txn, branch),
            dropped=_dropped(txn, branch, root),
            includes=ids[1:],
        )
        archive = changelog.add_entry(archive, KINDS[prefix_of(root_id)][0], entry)
    texts = {settings.changelog: archive}
    if text := files.text(settings.plan):
        texts[settings.plan] = plan.tick(text, ids)
    if path := matrix.locate(files.text):
        texts[path] = matrix.fill(
            files.text(path) or "", parse_changelog(archive).archives, root_id, root.commands
        )
    texts[settings.tree] = edit.remove(files.tree.text, root_id)
    txn.commit(branch, texts, "\n\n".join([subject("drain", root_id), *trailers]))


def _docs_changed(txn: Transaction, branch: str) -> list[str]:
    if not txn.clone.has_git:
        return []
    base, tip = txn.require_tip(txn.base), txn.require_tip(branch)
    listing = txn.clone.ask(
        "diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", base, tip, "--", README, "docs"
    )
    paths = [path for path in listing.split("\0") if path and not objects.is_backlog(txn.clone, path)]
    if (
        README in paths
        and len({without_backlog_lines(txn.at(one).text(README) or "") for one in (base, tip)}) == 1
    ):
        paths.remove(README)
    return paths


def _dropped(txn: Transaction, branch: str, root: Task) -> list[str]:
    """Descendants that the base knows or a commit drops. A squash merge erases those commits."""
    if not txn.clone.has_git:
        return []
    known = txn.files(txn.base).tree.by_id.get(root.id)
    ids = [task.id for task in known.subtree()] if known else []
    log = txn.clone.ask("log", f"--max-count={_LOOK_BACK}", "--format=%s", txn.require_tip(branch), "--")
    drops = (line for line in log.split("\n") if line.startswith(f"{subject('drop', root.id)}."))
    ids += [find_ids(line)[0] for line in drops]
    kept = {task.id for task in root.subtree()}
    return sorted(set(ids) - kept, key=lambda one: [int(part) for part in one.split(".")[1:]])
