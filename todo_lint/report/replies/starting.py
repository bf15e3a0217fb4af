"""The replies of `next`, `claim` and `resume`: a task, and what to do about it."""

from todo_lint.report.replies import Draft, Note, reasons_text, reply_to
from todo_lint.steps.board import Cause
from todo_lint.steps.start import picking
from todo_lint.steps.start.starting import Handout, Outlook
from todo_lint.store.errors import listed
from todo_lint.store.suggestions import FINISH, LAND, NEXT, Suggestion, review_of, suggest


@reply_to(picking.next_task)
def next_task(handout: Handout) -> Draft:
    return _hand_out(handout)


@reply_to(picking.claim)
def claim(handout: Handout) -> Draft:
    return _hand_out(handout)


@reply_to(picking.resume)
def resume(handout: Handout) -> Draft:
    return _hand_out(handout)


def _hand_out(handout: Handout) -> Draft:
    if handout.outlook is Outlook.WOULD_MERGE:
        return {"message": "A verified task waits to be merged.", "command": handout.for_real}
    note, command = _advice(handout)
    notes = [note, _red_start_text(handout)]
    if handout.skipped:
        skipped = f"Skipped, as claimed: {listed(handout.skipped, 5)}."
        notes.append(suggest("resume", "ID").within(f"{skipped} If one is yours, run {{}}."))
    reply: Draft = {"task": handout.task, "command": command, "notes": list(filter(None, notes))}
    if handout.context:
        reply["context"] = handout.context
    if handout.outlook is Outlook.WORK_FOR_REVIEW:
        reply["needs_review"] = True
    return reply


def _advice(handout: Handout) -> tuple[Note | None, Suggestion]:
    """Return a note, and the command to run next."""
    task_id, drained = handout.task["id"], "It is drained and waits to land."
    if stuck := handout.stuck:
        command = suggest("ready", stuck[0].names[0]) if stuck[0].cause is Cause.BLOCKED else NEXT
        return f"Nothing in it can start: {reasons_text(stuck)}", command
    return {
        Outlook.WORK: (None, LAND),
        Outlook.WORK_FOR_REVIEW: (None, review_of(task_id)),
        Outlook.MEASURE: (None, suggest("resume", task_id)),
        Outlook.SPLIT: (
            NEXT.within("Split this task into children first, then run {}."),
            suggest("add", '"TITLE"', "--parent", task_id, '--run "COMMAND"'),
        ),
        Outlook.MERGE: (drained, suggest("merge", task_id)),
        Outlook.PULL_REQUEST: (drained, FINISH),
        Outlook.WOULD_START: ("Nothing was claimed.", handout.for_real),
    }[handout.outlook]


def _red_start_text(handout: Handout) -> Note | None:
    red = handout.red_start
    if not red:
        return None
    if red.stranded:
        from todo_lint.proof import wording  # only a start that ran something has loaded proof/

        trouble = f"{wording.found(red.stranded)}. That is never excused: {wording.mend(red.stranded)}"
        return suggest("resume", handout.task["id"]).within(f"{trouble}; then run {{}}.")
    if red.is_excused:
        return "The regression already fails. Those failures will not count against this task."
    return "The regression already fails, and may hide more. `done` needs it to pass."
