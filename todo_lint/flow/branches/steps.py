"""A task's branch name, and the commits that record each step of the work."""

from __future__ import annotations

from todo_lint.formats.tree import edit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.formats.tree.model import Task
    from todo_lint.store.transaction import Transaction
    from todo_lint.store.view import View

_FILLER = {"a", "an", "the", "to", "of", "and", "for", "with"}
_SLUG_BYTES = 60


def branch_name(view: View, task: Task) -> str:
    """The task's branch: the one that survives, else `todo/<ID>-<slug>`."""
    import unicodedata

    if task.id in view.task_branches:
        return view.task_branches[task.id]
    title = unicodedata.normalize("NFC", task.title.lower())
    words = "".join(one if unicodedata.category(one)[0] in "LMN" else " " for one in title).split()
    slug = "-".join([word for word in words if word not in _FILLER][:4])
    return f"todo/{task.id}-{slug.encode()[:_SLUG_BYTES].decode(errors='ignore').strip('-') or 'task'}"


def placed(view: View, task: Task, step: str) -> dict[str, str]:
    """The task's State with its branch and next step."""
    if not view.clone.has_git:
        return {**task.state, "no git": "", "next": step}
    upstream = branch_name(view, task.parent) if task.parent else view.base
    state = {name: value for name, value in task.state.items() if name != "no git"}
    return {**state, "branch": f"{branch_name(view, task)} from {upstream}", "next": step}


def set_task(txn: Transaction, branch: str, task_id: str, message: str, **fields: object) -> None:
    text = edit.update(txn.files(branch).tree.text, task_id, **fields)
    txn.commit(branch, {txn.settings.tree: text}, message)


def subject(verb: str, task_id: str) -> str:
    return f"chore(backlog): {verb} {task_id}"
