"""The base as it will be once the trees ahead in the queue have landed. It is a commit on no branch."""

from typing import NamedTuple

from todo_lint.formats import matrix
from todo_lint.formats.ids import root_of
from todo_lint.proof.results import Outcome, is_empty, is_green
from todo_lint.proof.waivers import Waiver
from todo_lint.steps.finish.judging import Judgement
from todo_lint.store import merging, objects
from todo_lint.store.journal import Place
from todo_lint.store.transaction import Transaction


class Forecast(NamedTuple):
    commit: str
    source: str  # its fingerprint
    places: list[Place]  # those whose work it has, beyond the base's


class Forecaster:
    """Works out the base that the trees ahead will leave.

    It remembers its merges by source, so a tree that lands as foreseen costs the others no new ones.
    """

    def __init__(self) -> None:
        self._landings: dict[tuple[str, str], str | None] = {}  # a base's source and a tip: the new base

    def after(self, txn: Transaction, ahead: list[Place]) -> Forecast:
        """Return the base with the trees ahead merged in.

        Leave out the trees that stand aside or conflict, as they are not likely to land.
        """
        commit = txn.branches.base_tip
        forecast = Forecast(commit, objects.source_id(txn.clone, commit), [])
        for place in ahead:
            branch = txn.branches.of_tasks.get(place["root"])
            if not branch or place["aside"]:
                continue
            key = forecast.source, txn.branches.require_tip(branch)
            if key not in self._landings:
                self._landings[key] = _landed(txn, forecast, place["root"], key[1])
            if landed := self._landings[key]:
                forecast = Forecast(landed, objects.source_id(txn.clone, landed), [*forecast.places, place])
        return forecast


def merged(txn: Transaction, tip: str, base: str) -> str | None:
    """Return the tree that a branch would have with this base merged in. None if they conflict."""
    fork = txn.clone.fork(tip, base)
    try:
        return merging.merged_tree(txn.backlog, fork, tip, base, "") if fork else None
    except merging.MergeConflict:
        return None


def holds_up(judgement: Judgement, own_source: str | None, waivers: tuple[Waiver, ...]) -> bool:
    """Say whether a proof on a forecast is as good as the one in the checkout, of this source.

    The helper's worktree may lack a file, so nothing that passed there may be excused or skipped here.
    """
    if judgement.verdict.findings or not set(judgement.record.waivers) <= set(waivers):
        return False
    if not (now := judgement.verdict.regression):
        return True
    own = judgement.site.memory.any_result(own_source, now.command) if own_source else None
    if own and own.named(Outcome.PASSED).intersection(now.tests or ()) - now.named(Outcome.PASSED):
        return False
    return is_green(now) or is_empty(now) or bool(own and not is_green(own))


def _landed(txn: Transaction, before: Forecast, root_id: str, tip: str) -> str | None:
    tree = merged(txn, tip, before.commit)
    if not tree:
        return None
    # The drain is still to come, and the requirements matrix is the one piece of source that it changes.
    files, earlier = txn.backlog.at(tree), {place["root"] for place in before.places}
    if (path := matrix.locate(files.text)) and (root := files.tree.by_id.get(root_id)):

        def is_archived(task_id: str) -> bool:
            return root_of(task_id) in earlier or files.archive.archives(task_id)

        text = matrix.fill(files.text(path) or "", is_archived, root_id, root.commands)
        tree = objects.write_files(txn.clone, tree, {path: text})
    return objects.write_commit(txn.clone, tree, [before.commit, tip], "forecast")
