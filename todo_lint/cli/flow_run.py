"""`todo-flow run`: start the loop, and sum up what landed and what needs a person."""

import os
import sys
from collections.abc import Iterator

from todo_lint import flow
from todo_lint.cli.flow_progress import Display
from todo_lint.flow import Refusal, Session, TaskInfo
from todo_lint.formats.ids import root_of
from todo_lint.repo.settings import Settings
from todo_lint.report.replies import Draft, block_text, unblocking_command
from todo_lint.steps.teamwork.triage import seconds_of
from todo_lint.store.suggestions import STATUS, sign_off_of
from todo_lint.unattended.events import Fate, Outcome
from todo_lint.unattended.loop import Loop, Options


class _Interrupted(Refusal):
    status = 130


def run(
    session: Session,
    agent: str,
    jobs: int = 1,
    lane: str | None = None,
    max_tasks: int | None = None,
    timeout: str | None = None,
) -> Draft:
    session.clone.require_git("run")
    if os.name != "posix":
        raise Refusal("run needs process groups, which this system lacks", "run it under WSL")
    if not agent.strip():
        raise Refusal("--agent is empty", "give the command that starts your coding agent")
    seconds = session.settings.timeout if timeout is None else seconds_of(timeout)
    if min(jobs, seconds, 1 if max_tasks is None else max_tasks) <= 0:
        raise Refusal("--jobs, --max-tasks and --timeout must be above 0", "see `todo-flow run --help`")
    # The run has handles of its own, and any other checkout may go when its tree lands.
    with Session(session.clone.home, remote=session.clone.remote) as home, Display(sys.stderr) as display:
        flow.status(home, lane=lane)  # refuses an unknown lane, or a backlog that cannot be read
        loop = Loop(home, Options(agent, seconds, jobs, lane and lane.lower(), max_tasks), display.show)
        try:
            loop.run()
        except KeyboardInterrupt:
            message = "\n".join(["interrupted; all work is kept", *_landed_lines(loop.outcomes)])
            raise _Interrupted(message, "repeat the command, which resumes") from None
        reply = _summary(loop.outcomes, flow.status(home, lane=lane)["tasks"], home.settings)
    if halt := loop.halt:
        raise _halted(halt, reply["message"])
    return reply


def _halted(halt: Outcome, summary: str) -> Refusal:
    if halt.fate is Fate.HALTED:
        return Refusal(f"the run was stopped: {halt.reason}\n{summary}", halt.details)
    what = "cannot start" if halt.fate is Fate.CANNOT_START else "fails at once on every task"
    message = f"the agent command {what}, so the run was stopped, with no attempt spent on that"
    return Refusal(f"{message}\n{halt.details}\n{summary}", "mend the command, then repeat")


def _summary(outcomes: list[Outcome], tasks: list[TaskInfo], settings: Settings) -> Draft:
    last = {outcome.task["id"]: outcome for outcome in outcomes if outcome.task}
    items = [item for task in tasks if (item := _need_of(task, last.get(task["id"]), settings))]
    lines = [*_landed_lines(outcomes)] or ["Nothing landed."]
    if items:
        lines.append(f"Needs a person ({len(items)}):")
        lines += [f"  {item['id']} {item['detail']}\n    → {item['command']}" for item in items]
    if others := {root_of(task["id"]) for task in tasks} - {root_of(item["id"]) for item in items}:
        lines.append(f"Other trees still open: {len(others)}.")
    reply: Draft = {"message": "\n".join(lines), "tasks": _landed(outcomes), "items": items}
    return reply | {"command": STATUS} if tasks else reply


def _landed(outcomes: list[Outcome]) -> list[TaskInfo]:
    return [outcome.task for outcome in outcomes if outcome.fate is Fate.LANDED and outcome.task]


def _landed_lines(outcomes: list[Outcome]) -> Iterator[str]:
    if landed := _landed(outcomes):
        yield f"Landed ({len(landed)}):"
        yield from (f"  {task['id']} {task['title']}" for task in landed)


def _need_of(task: TaskInfo, outcome: Outcome | None, settings: Settings) -> dict[str, str] | None:
    """Say what a person must do about a task, if anything."""
    task_id, stage = task["id"], None if task["parent"] else task.get("stage")
    if outcome and outcome.fate is Fate.STUCK:
        verb = "resume" if task["claimed"] else "claim"
        how = f" --as {task['holder']}" if task.get("holder") else ""
        kind, detail = "stuck", "could not be finished: " + outcome.reason.replace("\n", "\n    ")
        command = f"todo-flow {verb} {root_of(task_id)}{how}"
    elif task["blocked"]:
        kind, detail, command = (
            "blocked",
            f"is blocked: {block_text(task['blocked'])}",
            str(unblocking_command(task)),
        )
    elif outcome and outcome.fate is Fate.PULL_REQUEST:
        kind, detail, command = "pull request", "is proved, and needs its pull request", outcome.reason
    elif task["state"] == "drained":
        detail = "waits for its pull request to be merged" if settings.protected_base else "waits to land"
        kind, command = "drained", f"todo-flow merge {task_id}"
    elif stage == "review":
        kind, detail, command = "review", "is proved, and waits for a review", "todo-flow join reviewer"
    elif stage == "escalated":
        kind, detail, command = "escalated", "was rejected three times", "todo-flow triage"
    elif task["manual"] and task["state"] == "open" and len(task["waits_for"]) == 1:  # its sign-off
        kind, detail, command = "manual", "is a manual task", str(sign_off_of(task_id))
        if settings.require_review and not task["parent"]:
            detail, command = f"{detail}, which needs a review: with a handle, `{command}`", "todo-flow join"
    elif task["owner"] and task["state"] == "open" and not task["waits_for"]:
        kind, detail, command = "owned", f"is kept for {task['owner']}", f"todo-flow show {task_id}"
    else:
        return None
    return {"kind": kind, "id": task_id, "detail": detail, "command": command}
