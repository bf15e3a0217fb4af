"""Merging branches: git merges the source, and the backlog files are merged by task, entry and box."""

from contextlib import suppress

from todo_lint.formats import MATRIX
from todo_lint.formats.ids import task_of_branch
from todo_lint.merge.files import DRIVER, merge_backlog_file
from todo_lint.repo.git import on_disk
from todo_lint.repo.snapshot import README
from todo_lint.repo.writing import write_atomically
from todo_lint.store import git, objects
from todo_lint.store.backlog import Backlog
from todo_lint.store.clone import Clone
from todo_lint.store.errors import Conflict
from todo_lint.store.moves import require_no_ignored_loss
from todo_lint.store.suggestions import FINISH


class MergeConflict(Conflict):
    def __init__(self, theirs: str, message: str, paths: list[str], texts: dict[str, str]) -> None:
        super().__init__(
            f"{message} conflicts in: {', '.join(paths)}",
            ("resolve them as in any git merge", FINISH.within(", then run {}")),
        )
        self.theirs, self.subject, self.paths, self.texts = theirs, message, paths, texts

    def leave_in(self, clone: Clone, checkout: str) -> None:
        """Start the same merge in the checkout, with only the true conflicts left to resolve."""
        require_no_ignored_loss(clone, checkout, "HEAD", self.theirs)
        try:
            git.run_porcelain(checkout, "merge", "--no-ff", "--no-commit", "-m", self.subject, self.theirs)
        except git.GitFailed as failure:
            if "CONFLICT" not in failure.output:
                raise Conflict(f"{self.subject} cannot start: {failure.errors}", failure.advice) from failure
        for path, text in self.texts.items():
            write_atomically(on_disk(checkout, path), text)
        if self.texts:
            git.run_porcelain(checkout, "add", "--", *self.texts)


def merge_subject(source: str, into: str) -> str:
    return f"Merge {task_of_branch(source) or source} into {task_of_branch(into) or into}"


def merge(backlog: Backlog, into: str, source: str) -> bool:
    """Stage a merge commit on `into`. False if it already has all of `source`."""
    branches, message = backlog.branches, merge_subject(source, into)
    ours, theirs = branches.require_tip(into), branches.require_tip(source)
    fork = backlog.clone.fork(ours, theirs)
    if fork == theirs:
        return False
    if fork is None:
        raise Conflict(
            f"{into} and {source} share no history here", "run `git fetch --unshallow`, then repeat"
        )
    tree = f"{theirs}^{{tree}}" if fork == ours else merged_tree(backlog, fork, ours, theirs, message)
    branches.move(into, branches.new_commit(tree, [ours, theirs], message))
    return True


def merge_by_lines(clone: Clone, ours: str, theirs: str, *config: str) -> tuple[str, set[str]]:
    """Make git's own merge without a checkout. Returns the tree, and the paths that conflict."""
    try:
        options = ("--write-tree", "--name-only", "--no-messages", "-z")
        report = git.run(clone.home, *config, "merge-tree", *options, ours, theirs)
    except git.GitFailed as failure:
        # Status 1 is a conflict or a bad ref; only a conflict comes with a tree.
        if failure.code != 1 or not failure.output:
            raise
        report = failure.output
    tree, *conflicts = filter(None, report.split("\0"))
    return tree, set(conflicts)


def merged_tree(backlog: Backlog, fork: str, ours: str, theirs: str, message: str) -> str:
    """Write the tree of both commits' changes since the fork. Raises MergeConflict."""
    # Our driver would start a Python for each file, to do what is done here. A conflict may still need it.
    with suppress(MergeConflict):
        return _merged_tree(backlog, fork, ours, theirs, message, "-c", f"merge.{DRIVER}.driver=false")
    return _merged_tree(backlog, fork, ours, theirs, message)


def _merged_tree(backlog: Backlog, fork: str, ours: str, theirs: str, message: str, *config: str) -> str:
    clone, settings = backlog.clone, backlog.settings
    tree, conflicts = merge_by_lines(clone, ours, theirs, *config)
    texts = {}
    others = [path for path in conflicts if path in (README, MATRIX) or settings.is_changelog(path)]
    for path in dict.fromkeys((*settings.files, *others)):
        blobs = {clone.git.object_id(f"{commit}:{path}") for commit in (fork, ours, theirs)}
        old, mine, other = (backlog.at(commit).text(path) for commit in (fork, ours, theirs))
        if len(blobs) < 3 or mine is None or other is None:
            continue
        merged = merge_backlog_file(path, settings, old or "", mine, other)
        if merged is None:
            conflicts.add(path)
        else:
            conflicts.discard(path)
            texts[path] = merged
    if conflicts:
        raise MergeConflict(theirs, message, sorted(conflicts), texts)
    return objects.write_files(clone, tree, texts) if texts else tree
