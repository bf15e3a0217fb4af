"""What keeps a sign-off from being a way round proof."""

from todo_lint.formats import matrix
from todo_lint.formats.tree.model import Task
from todo_lint.repo.snapshot import Snapshot
from todo_lint.steps.finish.job import Job
from todo_lint.steps.start_commit import start_of, verified_part
from todo_lint.store import objects
from todo_lint.store.errors import Refusal, listed
from todo_lint.store.suggestions import FINISH, new_check_for, sign_off_of, suggest
from todo_lint.store.transaction import Transaction


def require_sign_off(task: Task, signed_off: str | None, *bases: Snapshot) -> None:
    """Refuse a manual task without a sign-off, and a sign-off for a task that has a command, or had one."""
    if signed_off and task.commands:
        raise Refusal(
            f"{task.id} has a command, so it cannot be signed off",
            suggest("done", task.id).within("prove it with {}"),
        )
    for member in (member for member in task.subtree() if member.is_manual):
        for planned in filter(None, (files.tree.by_id.get(member.id) for files in bases)):
            if planned.has_check:
                raise Refusal(
                    f"{member.id} has a command on the base, so it cannot be signed off",
                    (
                        f"put `{planned.commands[0]}` back in its Done when",
                        FINISH.within(", and prove it with {}"),
                    ),
                )
    if not signed_off and not task.commands:
        raise Refusal(
            f"{task.id} is manual, and has no command to prove it",
            (sign_off_of(task.id), new_check_for(task.id).within(", or {}")),
        )


def require_no_source(txn: Transaction, job: Job, tree: str, tip: str) -> None:
    """Refuse work on a manual task's branch that none of its children proved."""
    task, clone = job.task, txn.clone
    has_proved_work = any(member.has_check for member in task.subtree())
    if job.is_drained and has_proved_work:  # a rebase may have lost the merges that tell the two apart
        return
    proved = verified_part(txn, task, tip) if has_proved_work else start_of(txn, task, tip)
    if objects.source_id(clone, proved) == objects.source_id(clone, tree):
        return
    filled = matrix.locate(txn.files.text) if job.is_drained else None
    changed = clone.ask("diff-tree", "-r", "-z", "--name-only", proved, tree).split("\0")[:-1]
    if paths := [path for path in changed if path != filled and not objects.is_backlog(clone, path)]:
        raise Refusal(
            f"a sign-off lands no source, and the branch of {task.id} changes: {listed(paths)}",
            ("move that to another branch", new_check_for(task.id).within(", or prove it: {}")),
        )
