"""Which merge a file gets."""

from __future__ import annotations

from todo_lint.merge.tree import merge_tree
from todo_lint.repo.settings import Settings

DRIVER = "todo-flow"  # the name under which git knows these merges


def merge_backlog_file(path: str, settings: Settings, base: str, ours: str, theirs: str) -> str | None:
    """The merged text. None for a true conflict, a damaged side, or a file that has no merge of its own."""
    # Every command of the helper loads this file, and few merge anything. These would add a twentieth.
    from todo_lint.formats.matrix import locate
    from todo_lint.merge.changelog import merge_changelog
    from todo_lint.merge.matrix import merge_matrix
    from todo_lint.merge.plan import merge_plan

    merges = {settings.tree: merge_tree, settings.plan: merge_plan}
    merge = merge_changelog if settings.is_changelog(path) else merges.get(path)
    if not merge and locate({path: ours}.get):
        merge = merge_matrix
    return merge(base, ours, theirs) if merge else None
