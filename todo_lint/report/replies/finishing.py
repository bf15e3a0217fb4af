"""The replies of the commands that prove work, review it and land it."""

import shlex
from dataclasses import asdict

from todo_lint.formats.ids import root_of
from todo_lint.proof.wording import sign_off
from todo_lint.report.replies import (
    Draft,
    ended_text,
    pull_request_command,
    reply_to,
    task_info,
    with_pull_request,
)
from todo_lint.steps import closing
from todo_lint.steps.describe import Standing, TaskInfo
from todo_lint.steps.finish import finishing, landing, supervising
from todo_lint.steps.finish.in_place import ClosedInPlace
from todo_lint.steps.finish.landing import Finished
from todo_lint.steps.finish.proving import Proof
from todo_lint.steps.teamwork import reviews
from todo_lint.store.errors import listed
from todo_lint.store.history import subject
from todo_lint.store.suggestions import FINISH, NEXT, NEXT_REVIEW, STATUS, review_of, suggest
from todo_lint.team.holds import ESCALATED


@reply_to(closing.done)
def done(result: Finished | ClosedInPlace | closing.SignedOff | closing.InReview) -> Draft:
    match result:
        case ClosedInPlace(task, proof, files):
            message = (
                f"{task['id']} is {_how(task)} and {_where(task)} in {listed(files)}, for you to commit."
            )
            command = shlex.join(["git", "add", "--", *(f":/{path}" for path in files)])
            if task["parent"] and (what := task.get("signed_off")):  # a tick has no room for the words
                words = ("-m", subject("edit", task["id"]), "-m", sign_off(what))
                command = shlex.join(["git", "commit", *words, "--", *(f":/{path}" for path in files)])
            reply: Draft = {"message": message, "task": task, "files": files, "command": command}
            return _with_proof(reply | {"landed": False}, proof)
        case closing.SignedOff(task, pull):
            reply = {
                "message": f"{task['id']} is signed off and {_where(task)}.",
                "task": task,
                "command": NEXT,
            }
            return with_pull_request(reply | {"landed": not pull and not task["parent"]}, pull)
        case closing.InReview(handed_over):
            return _handed_over(handed_over)
    return _finished(result)


@reply_to(finishing.verify)
def verify(verified: finishing.Verified) -> Draft:
    task_id = verified.task["id"]
    reply = _with_proof({"message": f"{task_id} is proved. Nothing was committed."}, verified.proof)
    if verified.reworded_on:
        changed = f"{root_of(task_id)} was changed on {verified.reworded_on}"
        reply["notes"].append(f"{changed}: `done` will stop once, to show how.")
    command = review_of(task_id) if verified.needs_review else FINISH
    return reply | {"task": verified.task, "command": command}


@reply_to(supervising.stage)
def stage(staged: supervising.Staged) -> Draft:
    return {"files": staged.new_files, "source": staged.source}


@reply_to(supervising.fail)
def fail(task: Standing) -> Draft:
    return {"task": task_info(task)}


@reply_to(landing.merge)
def merge(result: Finished | landing.AlreadyLanded) -> Draft:
    if isinstance(result, Finished):
        return _finished(result)
    return {"message": f"{result.root_id} has landed on {result.base}.", "landed": True, "command": NEXT}


@reply_to(landing.refresh)
def refresh(refreshed: landing.Refreshed) -> Draft:
    lines = [*map(ended_text, refreshed.ended)]
    lines += [f"{task['id']} is up to date with {refreshed.base}." for task in refreshed.tasks]
    if failures := refreshed.failures:
        troubles = [
            f"{root_id}: {why.message}" if root_id else why.message for root_id, why in failures.items()
        ]
        first = next(iter(failures.values()))
        first.message = "\n".join([*troubles, *lines])
        raise first
    message = "\n".join(lines) or "No branch is waiting."
    return {"message": message, "tasks": refreshed.tasks, "command": STATUS}


@reply_to(reviews.review)
def review(handed_over: Finished) -> Draft:
    return _handed_over(handed_over)


@reply_to(reviews.next_review)
def next_review(taken: reviews.ToReview) -> Draft:
    root_id, handoff = taken.task["id"], taken.handoff
    return {
        "task": taken.task,
        "note": handoff["note"],
        "files": taken.files,
        "notes": [
            f"Hand-off from {taken.worker}: {handoff['note']}",
            f"Changed: {listed(taken.files, 50) or 'nothing'}",
            *handoff.get("evidence", ()),
            suggest("reject", root_id, '-m "what to change"').within("To send it back: {}"),
        ],
        "command": suggest("approve", root_id, '-m "why"'),
    }


@reply_to(reviews.approve)
def approve(finished: Finished) -> Draft:
    reply = _finished(finished)
    return reply if finished.pull_request else reply | {"command": NEXT_REVIEW}


@reply_to(reviews.reject)
def reject(sent: reviews.SentBack) -> Draft:
    where = "is parked for a pm" if sent.stage is ESCALATED else f"went back to {sent.worker}"
    message = f"{sent.task['id']} {where} (rejection {sent.rejections} of {reviews.REJECTIONS})."
    return {"message": message, "task": sent.task, "command": NEXT_REVIEW}


def _handed_over(finished: Finished) -> Draft:
    message = f"{finished.task['id']} is {_how(finished.task)} and waits for a review."
    return _with_proof({"message": message, "task": finished.task, "command": NEXT}, finished.proof)


def _how(task: TaskInfo) -> str:
    return "signed off" if task.get("manual") else "verified"


def _where(task: TaskInfo) -> str:
    return "ticked" if task["parent"] else "archived"


def _finished(finished: Finished) -> Draft:
    task, task_id = finished.task, finished.task["id"]
    reply: Draft = {"task": task, "command": NEXT}
    if task["parent"]:
        reply["message"] = f"{task_id} is {_how(task)} and merged into {task['parent']}."
    elif task["state"] == "archived":
        where = f"landed on {finished.branch}" if finished.branch else "archived"
        reply["message"], reply["landed"] = f"{task_id} is {_how(task)} and {where}.", True
    else:
        reply["message"], reply["landed"] = (
            f"{task_id} is {_how(task)} and drained on {finished.branch}.",
            False,
        )
        reply["command"] = suggest("merge", task_id)
    if pull := finished.pull_request:
        reply["command"] = reply["pull_request"] = pull_request_command(pull, finished.proof.lines)
    return _with_proof(reply, finished.proof)


def _with_proof(reply: Draft, proof: Proof) -> Draft:
    reply["notes"], reply["passed"] = list(proof.lines), None
    if proof.evidence:
        reply["passed"], reply["evidence"] = proof.evidence.passed, asdict(proof.evidence)
    return reply
