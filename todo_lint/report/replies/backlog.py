"""The replies of the commands that change the backlog."""

import shlex

from todo_lint.formats.ids import root_of
from todo_lint.report.replies import Draft, Note, reply_to, unblocking_command, with_pull_request
from todo_lint.rules.rule import Finding
from todo_lint.steps import claims
from todo_lint.steps.backlog import adding, blocking, dropping, editing, releasing, reverting
from todo_lint.steps.backlog.amending import Amended
from todo_lint.store.errors import listed
from todo_lint.store.suggestions import (
    FINISH,
    NEXT,
    Suggestion,
    clause_from,
    new_check_for,
    review_of,
    sign_off_of,
    suggest,
)


@reply_to(adding.add)
def add(added: Amended) -> Draft:
    task = added.task
    if task["manual"]:
        message = f"Added {task['id']} as a manual task, which `next` does not hand out."
        reply = amended(added, message, new_check_for(task["id"]))
        reply["notes"].append(sign_off_of(task["id"]).within("If it is to stay manual, close it with {}."))
        return reply
    return amended(added, f"Added {task['id']}: {task['title']}")


@reply_to(adding.add_file)
def add_file(added: adding.AddedTrees) -> Draft:
    lines = (
        f"Added {task['id']}{' (manual)' if task['manual'] else ''}: {task['title']}" for task in added.tasks
    )
    message = "\n".join(lines) or "Added no task."
    return with_pull_request({"message": message, "tasks": added.tasks, "command": NEXT}, added.pull_request)


@reply_to(editing.edit)
def edit(changed: editing.Changed) -> Draft:
    task, command = changed.amended.task, None
    if task["state"] == "blocked":
        command = unblocking_command(task)
    elif task["state"] in ("active", "done") and changed.is_tree_active:
        command = review_of(changed.to_review) if changed.to_review else FINISH
    return amended(changed.amended, f"Edited {task['id']}.", command)


@reply_to(blocking.block)
def block(blocked: Amended) -> Draft:
    return amended(blocked, f"Blocked {blocked.task['id']}.")


@reply_to(blocking.ready)
def ready(readied: blocking.Readied) -> Draft:
    task_id = readied.amended.task["id"]
    message = f"{task_id} is already open." if readied.was_open else f"{task_id} is open again."
    return amended(
        readied.amended, message, suggest("resume", root_of(task_id)) if readied.must_resume else None
    )


@reply_to(dropping.drop)
def drop(dropped: dropping.Dropped) -> Draft:
    reply: Draft = {"message": f"Dropped {dropped.task['id']}.", "task": dropped.task, "command": NEXT}
    return with_pull_request(reply, dropped.pull_request)


@reply_to(claims.unclaim)
def unclaim(released: claims.Unclaimed) -> Draft:
    message = f"Released {released.task['id']}. Its branches are kept."
    return with_pull_request(
        {"message": message, "task": released.task, "command": NEXT}, released.pull_request
    )


@reply_to(reverting.revert)
def revert(reopened: reverting.Reopened) -> Draft:
    message, new_id = f"{reopened.old_id} is open again", reopened.amended.task["id"]
    if new_id != reopened.old_id:
        message += f" as {new_id}"
    if not reopened.to_push:
        return amended(reopened.amended, f"{message}.")
    push = shlex.join(["git", "push", "-u", reopened.remote or "origin", reopened.to_push])
    return amended(
        reopened.amended, f"{message} once {reopened.to_push} is merged into {reopened.usual_base}.", push
    )


@reply_to(releasing.release)
def release(result: releasing.Proposed | releasing.Released) -> Draft:
    version = result.version
    if isinstance(result, releasing.Proposed):
        base = ["--base", shlex.quote(result.base)] if result.base else []
        return {
            "message": f"The next version would be {version}. Nothing was written.",
            "version": version,
            "command": suggest("release", "--version", version, *base, "--yes"),
        }
    command = f"git tag -a {result.tag} -m {result.tag}" if result.tag else NEXT
    notes: list[Note] = []
    if result.stale_files:
        notes.append(f"These files still hold {result.previous}: {listed(result.stale_files)}")
    if result.pull_request:
        notes.append(f"Once it is merged, run `{command}` on {result.pull_request.base}.")
    reply: Draft = {
        "message": f"Released {version}.",
        "version": version,
        "files": result.stale_files,
        "notes": notes,
        "command": command,
    }
    return with_pull_request(reply, result.pull_request)


def amended(result: Amended, message: str, command: Suggestion | str | None = None) -> Draft:
    """Word an edit, with the checker's warnings about its task. Without a command, `next` comes next."""
    reply: Draft = {
        "message": message,
        "command": command or NEXT,
        "task": result.task,
        "notes": list(map(_warning, result.warnings)),
    }
    return with_pull_request(reply, result.pull_request)


def _warning(found: Finding) -> Note:
    lead, hint = f"warning {found.rule} {found.message}; ", clause_from(found.hint)
    return lead + hint if isinstance(hint, str) else hint.within(lead + hint.clause)
