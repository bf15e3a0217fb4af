"""One turn: take a task, have the agent work on it until it is proved, and land it or set it aside."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from todo_lint import flow
from todo_lint.flow import Reply, Session, TaskInfo
from todo_lint.formats.ids import parent_of
from todo_lint.proof.environment import variables
from todo_lint.report.task_brief import GIVE_UP_FILE, advice_for_a_driven_agent, task_brief
from todo_lint.steps.finish.attempts import ATTEMPTS
from todo_lint.steps.site import lease_keeper
from todo_lint.store.errors import Declined, listed
from todo_lint.store.suggestions import hint_text
from todo_lint.unattended.agent import Ending, run_agent
from todo_lint.unattended.events import Failure, Fate, Orders, Outcome, Progress, Step

_AT_ONCE = 10  # seconds, within which a failure that changes nothing may be the command's own
_CANNOT_START = (126, 127)  # as the shell says so
_PAUSES = (1, 2, 5, 15, 30, 60, 120)  # seconds, before each further try while the server or a lock is away
_FREE_RETURNS = 5  # times that a task goes back to the agent for what others did, before that counts
_LONGEST_REASON = 300
_REVIEW_NOTE = "Proved in an unattended run. Nobody has read it yet."


class _Ended(Exception):
    def __init__(self, fate: Fate, reason: str = "", details: str = "") -> None:
        self.fate, self.reason, self.details = fate, reason, details


class Turn:
    def __init__(self, session: Session, orders: Orders, tell: Callable[[Progress], object]) -> None:
        self._session, self._orders, self._tell = session, orders, tell
        self._task: TaskInfo = {}
        self._staged: set[str] = set()
        self._failures = self._returns = 0
        self._log = Path()  # of the agent's newest run
        session.echo = self._echo
        session.on_wait = lambda waiting: self._say(Step.QUEUED, listed(waiting.ahead, 3))

    def take(self) -> Outcome:
        try:
            self._work(self._claim())
        except _Ended as end:
            return Outcome(end.fate, self._task or None, end.reason, end.details)
        except flow.UsageError as refusal:
            fate = Fate.STUCK if self._task else Fate.HALTED
            # The summary is for a person, who does not have the run's handle.
            hint = hint_text(refusal.advice) if isinstance(refusal, flow.Refusal) else refusal.hint
            return Outcome(fate, self._task or None, refusal.message, hint)

    def _claim(self) -> Reply:
        def take_next() -> Reply:
            return self._patiently(lambda: flow.next_task(self._session, lane=self._orders.lane))

        try:
            reply = take_next()
        except flow.NothingToDo:
            raise _Ended(Fate.NOTHING_TO_DO) from None
        except flow.Conflict:
            reply = take_next()  # a task may be started with a conflict, for the agent to resolve
        self._task = reply["task"]
        self._say(Step.STARTED)
        return reply

    def _work(self, reply: Reply) -> NoReturn:
        task, has_failed = self._task, "context" in reply and reply["context"]["failure"]
        if task["state"] == "drained":
            self._finish(lambda: flow.merge(self._session, task["id"]))
        if task["state"] == "open":
            self._split()
        if owed := self._orders.owed.get(task["id"]):
            self._fail(owed)
        # Once its children are merged, a parent is most often done.
        elif task["children"] and not has_failed and self._is_proved():
            self._prove()
        # The task's own count is on its branch, which an agent may have reset.
        while self._failures < ATTEMPTS:
            self._attempt()
        self._block(f"{ATTEMPTS} attempts failed", "find the cause, then make it ready")

    def _attempt(self) -> None:
        """Run the agent once, and prove what it left."""
        self._reason_to_give_up()  # one that a killed run left must not be staged
        before = self._stage()
        ending = self._run_agent()
        reason = self._reason_to_give_up()
        self._require_in_hand()
        is_changed = self._stage() != before
        if _is_failure_at_once(ending) and not (is_changed or reason):
            self._hold_back(ending)
            self._fail(_failure_of(ending))
            return
        self._say(Step.AGENT_WORKED)
        self._block_if_cut_short(ending, reason)
        self._prove()

    def _split(self) -> NoReturn:
        """Have the agent give children to a task that is too big."""
        ending = self._run_agent()
        reason = self._reason_to_give_up()
        if self._look()["children"]:
            self._say(Step.AGENT_WORKED)
            raise _Ended(Fate.SPLIT)
        if _is_failure_at_once(ending) and not reason:
            self._hold_back(ending)
        self._block_if_cut_short(ending, reason)
        self._block("the agent did not split it", "add its children, then make it ready")

    # The agent

    def _run_agent(self) -> Ending:
        session, orders, reply = self._session, self._orders, self._resume()
        task, worktree = self._task, self._worktree
        lineage = [task["id"]]
        while parent := parent_of(lineage[0]):
            lineage.insert(0, parent)
        with_comments = flow.show_with_comments(session, lineage, last=5)["tasks"]
        own = {"TODO_TASK": task["id"], "TODO_MODEL": task["model"] or "", "TODO_AS": orders.handle}
        stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        self._log = Path(session.clone.notes.path("logs", f"{task['id']}-agent-{stamp}.log"))
        self._say(Step.AGENT_STARTED, str(self._log))
        return run_agent(
            orders.agent,
            worktree,
            brief=task_brief(task, with_comments, reply.get("context")),
            environment=variables(worktree, orders.home, os.environ) | own,
            log=self._log,
            timeout=orders.timeout,
            echo=self._echo,
            heartbeat=lease_keeper(session),
        )

    def _reason_to_give_up(self) -> str | None:
        path = Path(self._worktree, GIVE_UP_FILE)
        if path.is_symlink() or not path.is_file():  # a link could lead out of the agent's sandbox
            return None
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            reason = " ".join(file.read(_LONGEST_REASON).split())
        path.unlink()
        return reason or "it gave no reason"

    def _hold_back(self, ending: Ending) -> None:
        """Leave it to the loop whether a failure at once counts, unless it has said so for this task."""
        if self._task["id"] not in self._orders.owed:
            fate = Fate.CANNOT_START if ending.status in _CANNOT_START else Fate.FAILED_AT_ONCE
            raise _Ended(fate, *_failure_of(ending))

    def _block_if_cut_short(self, ending: Ending, reason: str | None) -> None:
        if ending.status is None:
            limit = f"the agent timed out after {self._orders.timeout:g} s (log: {self._log.name})"
            self._block(limit, "split it or allow more time, then make it ready")
        if reason:
            self._block(f"the agent gave up: {reason}", "settle this, then make it ready")

    # The proof

    def _stage(self) -> str | None:
        """Stage the work, and return its fingerprint."""
        staged = self._patiently(lambda: flow.stage(self._session))
        if new := sorted(set(staged["files"]) - self._staged):
            self._staged.update(new)
            self._tell(Progress(Step.STAGED, self._task, files=new))
        return staged["source"]

    def _is_proved(self) -> bool:
        self._say(Step.PROVING)
        try:
            self._patiently(lambda: flow.verify(self._session))
        except flow.VerificationFailed:
            return False
        return True

    def _prove(self, *, may_repeat: bool = True) -> None:
        """Finish the task, or return for the agent to try again."""
        session, told = self._session, self._task
        before, source = self._resume(), self._stage()
        self._say(Step.PROVING)
        try:
            if before.get("needs_review"):
                self._finish(lambda: flow.review(session, told["id"], _REVIEW_NOTE))
            self._finish(lambda: flow.done(session, merge=True))
        except flow.Busy:
            raise
        except flow.Refusal as caught:
            refusal = caught
        self._require_in_hand()
        conflicts, headline = self._resume()["context"]["conflicts"], refusal.message.partition("\n")[0]
        if self._task["attempts"] > before["task"]["attempts"]:
            self._note_failure(headline)
        elif may_repeat and not conflicts and self._stage() != source:  # as after a formatter's hook
            self._prove(may_repeat=False)
        elif not isinstance(refusal, flow.Conflict) or before["context"]["conflicts"] == conflicts != []:
            self._fail(_failure_in(refusal))
            if conflicts:  # that ended the merge, which the agent needs to meet again
                self._prove()
        elif conflicts or _goals(self._task) != _goals(told):
            self._send_back(refusal, headline)
        elif may_repeat:  # `done` stops once for a change elsewhere in the tree
            self._prove(may_repeat=False)
        else:
            raise refusal

    def _finish(self, command: Callable[[], Reply]) -> NoReturn:
        reply = self._patiently(command)
        self._task = task = reply["task"]
        if "pull_request" in reply:
            raise _Ended(Fate.PULL_REQUEST, reply["pull_request"])
        if reply.get("landed"):
            raise _Ended(Fate.LANDED)
        raise _Ended(Fate.MERGED if task["parent"] else Fate.IN_REVIEW)

    def _send_back(self, refusal: flow.Refusal, headline: str) -> None:
        """A conflict with the base, or a change of the task, is not the agent's failure."""
        self._returns += 1
        if self._returns > _FREE_RETURNS:
            self._fail(_failure_in(refusal))
        else:
            self._say(Step.SENT_BACK, headline)

    def _fail(self, failure: Failure) -> None:
        self._patiently(lambda: flow.fail(self._session, failure.reason, details=failure.details))
        self._require_in_hand()
        self._note_failure(failure.details.partition("\n")[0])

    def _note_failure(self, headline: str) -> None:
        self._failures += 1
        self._say(Step.FAILED, headline)

    def _block(self, reason: str, action: str) -> NoReturn:
        if self._task["state"] == "active":
            self._patiently(lambda: flow.fail(self._session, reason, action=action))
        else:
            self._patiently(lambda: flow.block(self._session, self._task["id"], reason, action=action))
        raise _Ended(Fate.BLOCKED, self._look()["blocked"] or reason)

    # Where the task stands

    @property
    def _worktree(self) -> str:
        return self._task["worktree"] or ""

    def _look(self) -> TaskInfo:
        try:
            return flow.show(self._session, self._task["id"])["task"]
        except flow.NotFound:
            raise _Ended(Fate.TAKEN_AWAY) from None

    def _require_in_hand(self) -> None:
        """End the turn unless the task is still active and ours, and see that it is checked out."""
        task = self._look()
        if task["state"] == "blocked":
            raise _Ended(Fate.BLOCKED, task["blocked"] or "")
        is_ours = task.get("holder") == self._orders.handle
        if is_ours and task["state"] in ("done", "drained"):
            raise _Ended(Fate.STUCK, "it was marked as finished by hand, and is not proved")
        if not is_ours or task["state"] != "active":
            raise _Ended(Fate.TAKEN_AWAY)
        self._task = self._task | {"attempts": task["attempts"]}
        if not task["worktree"]:
            self._resume()

    def _resume(self) -> Reply:
        reply = self._patiently(lambda: flow.resume(self._session, self._task["id"]))
        self._task = reply["task"]
        return reply

    def _patiently(self, command: Callable[[], Reply]) -> Reply:
        for pause in _PAUSES:
            try:
                return command()
            except flow.Busy as refusal:
                self._say(Step.RETRYING, refusal.message.partition("\n")[0])
                time.sleep(pause)
        return command()

    def _say(self, step: Step, detail: str = "") -> None:
        self._tell(Progress(step, self._task, detail))

    def _echo(self, output: str) -> None:
        if self._task and (lines := output.strip().splitlines()):
            self._say(Step.OUTPUT, lines[-1][:200])


def _is_failure_at_once(ending: Ending) -> bool:
    return bool(ending.status) and ending.seconds < _AT_ONCE


def _failure_of(ending: Ending) -> Failure:
    reason = f"the agent failed at once, with exit {ending.status}"
    return Failure(reason, "\n  ".join([reason, *(line[:_LONGEST_REASON] for line in ending.last_lines)]))


def _failure_in(refusal: flow.Refusal) -> Failure:
    summary = refusal.summary if isinstance(refusal, flow.VerificationFailed | Declined) else ""
    # A hook's refusal spends no attempt of a person's, and says so. Here it does spend one.
    message = "\n  ".join([summary, *refusal.words]) if isinstance(refusal, Declined) else refusal.message
    details = f"{message}\n{hint_text(advice_for_a_driven_agent(refusal.advice))}"
    return Failure(summary[:_LONGEST_REASON] or "the work was refused", details)


def _goals(task: TaskInfo) -> tuple[object, ...]:
    return task["title"], task["criteria"], task["commands"]
