"""`done ID` on a branch of the user's own: the task is proved there, and closed in the working files."""

from dataclasses import replace
from typing import NamedTuple

from todo_lint.formats.ids import prefix_of, root_of
from todo_lint.formats.tree import edit
from todo_lint.formats.tree.model import DONE, PLACEHOLDER, Task
from todo_lint.proof import wording
from todo_lint.proof.proving import prove
from todo_lint.proof.verdict import Case, Fault, Verdict
from todo_lint.proof.waivers import LOST_TESTS, WAIVABLE
from todo_lint.repo.branches import Branches
from todo_lint.repo.change import Change
from todo_lint.repo.checkout import settings_at
from todo_lint.repo.git import GitReader, merge_base, on_disk
from todo_lint.repo.snapshot import Edited, Folder, Revision, Snapshot
from todo_lint.repo.writing import write_atomically
from todo_lint.steps.board import Board, Cause, NotReady
from todo_lint.steps.describe import TaskInfo, describe, regression_of
from todo_lint.steps.finish.draining import Trail, drained_texts
from todo_lint.steps.finish.job import checks_of
from todo_lint.steps.finish.judging import UNTRACKED, Request, refusal_for, try_again
from todo_lint.steps.finish.manual import require_sign_off
from todo_lint.steps.finish.proving import Proof
from todo_lint.steps.rewording import require_same_words
from todo_lint.steps.session import Session
from todo_lint.steps.site import site_for
from todo_lint.store.backlog import require_clean
from todo_lint.store.errors import Conflict, Refusal, listed
from todo_lint.store.objects import is_backlog
from todo_lint.store.suggestions import FINISH, STATUS, Hint, hint_from, suggest
from todo_lint.store.transaction import Transaction, is_placed


class ClosedInPlace(NamedTuple):
    task: TaskInfo
    proof: Proof
    files: list[str]  # those that were edited, for the user to commit


def finish_in_place(session: Session, task_id: str, request: Request) -> ClosedInPlace:
    """Prove a task against the merge base, and archive it or tick it. No claim, branch or commit is made."""
    place, proof, waived = _Place(session, task_id, request), Proof((), None), []
    task = place.task
    if checks := checks_of(task):
        evidence = place.prove(request).evidence
        proof, waived = Proof(tuple(wording.evidence_lines(evidence)), evidence), evidence.waived
        # The tests may have taken long, and meanwhile the task may have been claimed or edited.
        place = _Place(session, task_id, request)
        if (checks_of(place.task), place.task.meaning()) != (checks, task.meaning()):
            raise Conflict(f"{task.id} was edited while it was being verified", "repeat the command")
    info = describe(place.board, task, session.clone.here)
    info["state"] = "done" if task.parent else "archived"
    if request.signed_off:
        info["signed_off"] = request.signed_off
    return ClosedInPlace(info, proof, place.close(request.signed_off, waived))


def require_ready(board: Board, task: Task) -> None:
    """Refuse a task that is finished, blocked, or waiting for anything but its sign-off."""
    if task.marker == DONE and task.parent:
        raise Refusal(f"{task.id} is done already", STATUS)
    if task.blocked:
        raise Refusal(
            f"{task.id} is blocked: {task.blocked[0]}", suggest("ready", task.id).within("run {} first")
        )
    if waits := [wait for wait in board.unmet(task) if wait.cause is not Cause.SIGN_OFF]:
        raise NotReady(f"{task.id} cannot be finished", waits, "finish that first")


def require_no_review(board: Board, root_id: str) -> None:
    if board.team.needs_review(root_id):
        hint = (suggest("join"), f", and take {root_id} up with that handle")
        raise Refusal(f"{root_id} needs a review to land", hint)


class _Place:
    """The working files, with the task that is to be closed in them and the base that measures it."""

    def __init__(self, session: Session, task_id: str, request: Request) -> None:
        session.transact(lambda _: None)  # for the server's news
        txn, clone = session.read(), session.clone
        self._session, self._txn, self._files = session, txn, Folder(clone.here, txn.settings)
        tips = _copies_of_base(txn)
        with GitReader(clone.here) as here:  # the clone's own reader has the main checkout's HEAD
            self._head = here.commit_id("HEAD") if tips else None
        self._start = merge_base(clone.git, self._head, tips) if self._head else None
        if clone.has_git and not self._start:
            hint = "commit the project first, or in a shallow clone run `git fetch --unshallow`"
            raise Refusal(f"this branch shares no commit with {txn.base}", hint)
        self._planned: Snapshot = self._files
        if self._start:
            self._planned = Revision(clone.git, self._start, settings_at(clone.git, self._start))
        self._bases = [txn.files, *map(txn.backlog.at, tips)]
        self.board = Board(txn, self._files)
        self.task = self._find(task_id)
        require_sign_off(self.task, request.signed_off, self._planned, *self._bases)
        self._require_current(tips)

    def prove(self, request: Request) -> Verdict:
        txn, checkout = self._txn, self._session.clone.here
        work, again = txn.work_in(checkout), suggest("done", self.task.id)
        seen = work.inspect(ignore_untracked=request.ignore_untracked)
        site = site_for(self._session, txn, checkout, self.task.id)
        site = replace(site, settings=txn.history.base_settings(self._start))
        verdict = prove(self._case(seen.tree if seen else None), site)
        reasons = [UNTRACKED.reason] if seen and seen.has_untracked else []
        standing = []
        for finding in verdict.findings:
            if finding.fault is Fault.FORBIDDEN:
                raise Refusal(wording.found(finding), hint_from(wording.mend(finding)))
            reason = request.fewer_tests if finding.fault in LOST_TESTS else None
            if finding.fault in WAIVABLE and (reason := reason or request.waive):
                reasons.append(" ".join(reason.split()))
            else:
                standing.append(finding)
        if standing:
            raise refusal_for(standing, "", try_again(verdict, again), again)
        if seen:
            work.require_as_inspected(seen, ignore_untracked=request.ignore_untracked)
        verdict.evidence.waived = list(dict.fromkeys(reasons))
        return verdict

    def close(self, signed_off: str | None, waived: list[str]) -> list[str]:
        """Write the edits, and return the paths."""
        task, files, clone = self.task, self._files, self._session.clone
        if task.parent:
            texts = {files.settings.tree: edit.update(files.tree.text, task.id, marker=DONE, state={})}
        else:
            texts = drained_texts(files, task, self._trail(), waived, signed_off)
        texts = {path: text for path, text in texts.items() if text != files.text(path)}
        require_clean(Change(Edited(files, texts), git=clone.git if self._start else None), texts)
        for path, text in texts.items():
            write_atomically(on_disk(clone.here, path), text)
        return list(texts)

    def _trail(self) -> Trail:
        clone, start = self._session.clone, self._start
        if not start:
            return Trail(self._planned, "", [])
        messages = clone.ask("log", "--format=%B", f"{start}..{self._head}", "--")
        options = ("--name-only", "-z", "--diff-filter=d", "--no-renames", "--no-relative")
        paths = clone.ask("diff", *options, start, "--", checkout=clone.here).split("\0")[:-1]
        return Trail(self._planned, messages, [path for path in paths if not is_backlog(clone, path)])

    def _find(self, task_id: str) -> Task:
        root_id = root_of(task_id)
        for files in self._bases:
            root = files.tree.by_id.get(root_id)
            if root and is_placed(root):
                hint: Hint = (
                    FINISH.within("finish it there with {}"),
                    suggest("unclaim", root_id).within(", or run {}"),
                )
                raise Conflict(f"{root_id} is claimed on {root.branch or 'these files'}", hint)
            if not root and files.archive.archives(root_id):
                raise Refusal(f"{root_id} is finished and archived", STATUS)
        if task_id not in self._files.tree.by_id and task_id in self._txn.files.tree.by_id:
            if self._files.archive.archives(task_id):
                raise Refusal(f"{task_id} is archived here already", "commit that, and merge this branch")
            base = self._txn.base
            if task_id not in self._txn.backlog.committed(base).tree.by_id:
                hint = (f"get it there and merge {base} in", suggest("claim", task_id).within(", or run {}"))
                raise Refusal(f"{task_id} is not committed on {base} yet", hint)
            raise Refusal(f"{task_id} is not on this branch yet", f"merge {base} in, then repeat")
        task = self._files.tree.by_id.get(task_id) or self.board.find(task_id)
        require_ready(self.board, task)
        # A block that came to the base after this branch left it counts too.
        for member in filter(None, (self._txn.files.tree.by_id.get(up.id) for up in task.lineage())):
            was = self._planned.tree.by_id.get(member.id)
            if member.blocked and not (was and was.blocked):
                raise Refusal(
                    f"{member.id} is blocked on {self._txn.base}: {member.blocked[0]}", "settle that"
                )
        require_no_review(self.board, root_id)
        return task

    def _require_current(self, tips: list[str]) -> None:
        """Refuse if the base asks for something else by now. The old check would prove the wrong thing."""
        txn, task = self._txn, self.task
        hint = f"bring {txn.base} into this branch, see that the work fits, then repeat the command"
        for tip in tips:
            if fork := self._head and txn.clone.fork(self._head, tip):
                files = txn.files if tip == txn.branches.base_tip else txn.backlog.at(tip)
                was, now = txn.backlog.at(fork).tree.by_id.get(task.id), files.tree.by_id.get(task.id)
                if was and not now:
                    raise Conflict(f"{task.id} is no longer on {txn.base}", "put it back there to finish it")
                seen = {member.id for copy in (was, task) if copy for member in copy.subtree()}
                if now and (added := [member.id for member in now.subtree() if member.id not in seen]):
                    raise Conflict(f"{task.id} has new children on {txn.base}: {listed(added)}", hint)
                require_same_words(was, now, txn.base, hint, known=task)

    def _case(self, work: str | None) -> Case:
        task, known = self.task, self._planned.tree.by_id
        checks, planned = checks_of(task), known.get(task.id)
        members = [task] if task.parent else task.subtree()
        earlier = (
            command for member in members if member.id in known for command in known[member.id].commands
        )
        regression = regression_of(task, self._planned) or self._files.test_command
        planned_regression = regression_of(planned, self._planned) if planned else None
        return Case(
            checks,
            regression,
            self._start,
            work,
            # All of a tree's checks run again with its root, and one must then be red without the work.
            needs_red=prefix_of(task.id) in ("FEAT", "FIX") and not task.parent,
            replaced=tuple(dict.fromkeys(old for old in earlier if old not in (*checks, PLACEHOLDER))),
            replaced_regression=planned_regression if planned_regression != regression else None,
            is_corrected=True,
        )


def _copies_of_base(txn: Transaction) -> list[str]:
    """Return the base's tips here and on the remotes. A branch may have been begun from any of them."""
    return Branches(txn.clone.git).tips(txn.base, txn.clone.remote) if txn.clone.has_git else []
