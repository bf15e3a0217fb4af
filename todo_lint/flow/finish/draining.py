"""A finished root leaves the tree and enters the changelog."""

from todo_lint.flow.branches.steps import subject
from todo_lint.flow.finish.record import Record
from todo_lint.formats import matrix
from todo_lint.formats.changelog import edit as changelog
from todo_lint.formats.changelog.model import parse_changelog
from todo_lint.formats.ids import KINDS, find_ids, prefix_of
from todo_lint.formats.plan import edit as plan
from todo_lint.formats.readme import is_same_source
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import Task
from todo_lint.repo.snapshot import README, Snapshot
from todo_lint.store import objects
from todo_lint.store.transaction import Transaction

_LOOK_BACK = 2000  # commits; a drop further back is in no range that is still to be squashed


def drain(txn: Transaction, branch: str, root_id: str, record: Record) -> None:
    settings, files = txn.settings, txn.files(branch)
    root = files.tree.by_id[root_id]
    ids = [task.id for task in root.subtree()]
    archive = files.changelog.text or changelog.EMPTY
    # Without git, a kill can come between the two files.
    if not files.changelog.archives(root_id):
        entry = changelog.archive_text(
            root_id,
            root.title,
            type=_type(txn, branch, root_id),
            ref=root.ref,
            validated=root.commands,
            origin=root.origin,
            docs=_docs_changed(txn, branch),
            dropped=_dropped(txn, branch, root),
            includes=ids[1:],
            waived=record.reasons,
        )
        archive = changelog.add_entry(archive, KINDS[prefix_of(root_id)][0], entry)
    texts = {settings.changelog: archive}
    if text := files.text(settings.plan):
        texts[settings.plan] = plan.tick(text, ids)
    texts |= _filled_matrix(files, archive, root)
    texts[settings.tree] = edit.remove(files.tree.text, root_id)
    txn.commit(branch, texts, f"{subject('drain', root_id)}\n\n{record}")


def complete_drain(txn: Transaction, branch: str, root: Task, record: Record) -> None:
    """Add what has come while a drained root waited: waivers, a breaking commit, complete matrix rows."""
    files = txn.files(branch)
    archive = changelog.add_waivers(files.changelog.text, root.id, record.reasons)
    if (kind := _type(txn, branch, root.id)).endswith("!"):
        lead = f"**{root.id}** ("
        archive = archive.replace(f"{lead}{kind[:-1]})", f"{lead}{kind})")
    texts = {txn.settings.changelog: archive, **_filled_matrix(files, archive, root)}
    if any(text != files.text(path) for path, text in texts.items()):
        txn.commit(branch, texts, f"{subject('edit', root.id)}\n\n{record}")


def _filled_matrix(files: Snapshot, archive: str, root: Task) -> dict[str, str]:
    path = matrix.locate(files.text)
    if not path:
        return {}
    return {
        path: matrix.fill(files.text(path) or "", parse_changelog(archive).archives, root.id, root.commands)
    }


def _type(txn: Transaction, branch: str, root_id: str) -> str:
    """With a `!` if one of the tree's commits is a breaking change, so that the release hears of it."""
    kind = KINDS[prefix_of(root_id)][1]
    if not txn.clone.has_git:
        return kind
    span = f"{txn.require_tip(txn.base)}..{txn.require_tip(branch)}"
    pattern = r"--grep=^([a-z]+(\([^()]*\))?!|BREAKING[ -]CHANGE): "
    return kind + "!" * bool(
        txn.clone.ask("log", "-1", "--format=%H", "--extended-regexp", pattern, span, "--")
    )


def _docs_changed(txn: Transaction, branch: str) -> list[str]:
    if not txn.clone.has_git:
        return []
    base, tip = txn.require_tip(txn.base), txn.require_tip(branch)
    listing = txn.clone.ask(
        "diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", base, tip, "--", README, "docs"
    )
    paths = [path for path in listing.split("\0") if path and not objects.is_backlog(txn.clone, path)]
    if README in paths and is_same_source(txn.at(base).text(README), txn.at(tip).text(README)):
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
