"""Choose what is compared with what outside a commit: for the working files, and for a push."""

from __future__ import annotations

import os

from todo_lint.formats.ids import parent_of, task_of_branch
from todo_lint.repo.branches import Branches, base_of
from todo_lint.repo.change import JOURNAL, Change, journal_claims
from todo_lint.repo.checkout import settings_at
from todo_lint.repo.ci import (
    BEFORE,
    GITHUB,
    GITLAB,
    Event,
    find_event,
    find_service,
    is_unknown_service,
    real_commit,
)
from todo_lint.repo.errors import Gap, UsageError
from todo_lint.repo.git import (
    HEADS,
    GitReader,
    branch_of,
    is_shallow,
    merge_base,
    newest,
    on_disk,
    parents,
    unique,
)
from todo_lint.repo.snapshot import Revision, Snapshot, further_changelogs

# A kept clone may have missed pushes that other agents judged. This far back, their faults are still news.
_RECENT = "1.week.ago"


def working_change(git: GitReader, files: Snapshot, since: str | None = None) -> Change:
    """Compare the working files with the commit where their change began. `since` is `--base`."""
    try:
        head = git.commit_id("HEAD")
    except UsageError as error:  # git is not installed, or refuses this repository
        return Change(files, gap=Gap(error.message, f"{error.hint}, or pass --no-history"))
    if since and not git.commit_id(since) and not is_shallow(git):
        raise UsageError(
            f"--base {since} is not a commit", "name a branch, a tag or a commit, or fetch it first"
        )
    return _Run(git, files, head).change(since) if head else Change(files)


class _Run:
    """Works out where a run on the working files stands, and chooses its before.

    Each way of choosing returns a commit, or None for a first commit, or raises `Gap`.
    """

    def __init__(self, git: GitReader, files: Snapshot, head: str) -> None:
        self.git, self.files, self.head = git, files, head
        self.branches = Branches(git)
        self.event = event = self._own_event()
        self.request = event if event and event.is_request else None
        self.branch = (event and event.branch) or self.branches.current
        # A trial merge's first parent is the target, so the branch's own past is under the second.
        source = parents(git, head)[-1:] if self._is_trial_merge() else []
        self.base = base_of(git, files, self.branches, self.branch, [*source, head][0], event)
        if self.request and self.branch == self.base:  # a fork's branch of the same name
            self.branch = None
        self.base_tips = self._tips(self.base)
        if not (self.request or self.branch) and self._is_detached_on_base():
            self.branch = self.base
        self.on_base = self.branch is not None and self.branch == self.base
        self.is_merged = False  # the request's target holds HEAD already
        self.caveats: list[Gap] = []

    def change(self, since: str | None) -> Change:
        git = self.git
        change = Change(self.files, git=git, tips=[self.head], branch=self.branch, base=self.base)
        start = since or os.environ.get("PRE_COMMIT_FROM_REF")
        change.targets_base = self._targets_base(since, start)
        # On the base, a claim may be younger than the edit that it seems to forbid.
        if self.files.settings.protected_base and not self.on_base:
            change.journal_claims = journal_claims(git)
            if self.event and not git.commit_id(JOURNAL):
                self.caveats.append(no_journal())
        try:
            before = self._before(start)
        except Gap as gap:
            before, change.gap = None, gap
        change.befores = [Revision(git, before, self.files.settings)] if before else []
        change.caveats = self.caveats
        known = unique([*self.base_tips, *(self._request_bases() if change.targets_base else [])])
        holds_change = self.on_base or self.is_merged or (self.head in known and before != self.head)
        change.base_tip = before if holds_change or not known else newest(git, known)
        return change

    def _targets_base(self, since: str | None, start: str | None) -> bool:
        """Whether the change is going to the base.

        Unless the job names a target, `--base origin/main` does. When detached, any start does.
        """
        named = self.branches.remote_name(since) if since else None
        if self.request:
            return (self.request.target or named) in (self.base, None)
        if self.on_base or named:
            return self.on_base or named == self.base
        if self.event and self.event.is_proposed:
            # The service names no target. A child's branch goes to its parent's, and any other to the base.
            return not parent_of(task_of_branch(self.branch) or "")
        return bool(start and not self.branch and self.git.commit_id(start) in self.base_tips)

    def _before(self, since: str | None) -> str | None:
        if since:
            before = self._shared_with(since, [self._present(since, "the start of the range")])
            if before != self.head or since == "HEAD" or (self._is_modified() and not self.event):
                return before
            # The start holds the change already, as `origin/main` does after a push to main.
            if not (self.request or self.on_base):
                named = self.branches.remote_name(since)
                if self.branch not in (None, named):
                    return before
                return self._before_push(named) if named and self._is_push_to(named) else self._last_step()
        if self.request:
            return self._before_request(self.request)
        if self.base and self.on_base and self._is_push_to(self.base):
            return self._before_push(self.base)
        if self.on_base or self._is_only_branch():
            return self._before_on_base()
        before = self._shared_with(self.base, self.base_tips)
        return self._last_step() if before == self.head and not self.branch else before

    def _before_request(self, request: Event) -> str:
        target = request.target or self.base
        before = self._shared_with(target, unique([*self._tips(target), *self._request_bases()]))
        self.is_merged = before == self.head
        if self.is_merged and request.since:
            recorded = self._present(request.since, "the base of the request")
            before = self._shared_with(target, [recorded, *self._request_bases()])
        if before == self.head and request.source not in (None, self.head):
            hint = "run on the pull_request event, whose checkout holds the change, or pass --no-history"
            raise Gap("nothing to compare with: the checkout is the target, not the pull request", hint)
        # With no record of where a merged request began, its last commit is all that can be judged.
        return (self._last_step() or before) if before == self.head and not request.since else before

    def _is_push_to(self, branch: str) -> bool:
        """Whether this is a job that a push to the branch may have started."""
        if event := self.event:
            return bool(event.since) or (event.may_be_push and event.branch == branch and self._is_at_start())
        return (
            is_unknown_service()
            and self.head in self.branches.remote_tips(branch)
            and not self._is_modified()
        )

    def _is_at_start(self) -> bool:
        """Whether this is a job whose checkout is still the commit that it was started on."""
        commit = self.event and self.event.commit
        return self.git.commit_id(commit) == self.head if commit else bool(self.event and self.event.branch)

    def _before_push(self, branch: str) -> str | None:
        """Find where the branch was before the push: from the job, the service, or the clone's own past."""
        given = real_commit(os.environ.get(BEFORE))
        if given and self.git.commit_id(given) != self.head:  # a repeated build may be given its own commit
            return self._present(given, "the commit before the push")
        if self.event and self.event.since:
            return self._present(self.event.since, "the commit before the push")
        if seen := self._last_seen(branch):
            return seen
        parent = self._parent()
        if parent:
            self.caveats.append(no_commit_before_push(branch, parent))
        return parent

    def _last_seen(self, branch: str) -> str | None:
        """The newest commit under HEAD that this clone has seen the branch at, if all since is recent."""
        seen = self.branches.past_tips(branch)
        rows = self.git.ask("rev-list", "--first-parent", "--parents", f"--since={_RECENT}", self.head, "--")
        first_parents = (parent for row in (rows or "").splitlines() for parent in row.split()[1:2])
        return next((parent for parent in first_parents if parent in seen), None)

    def _before_on_base(self) -> str | None:
        # What a job was started on is pushed, however stale its clone's copy of the upstream is.
        upstream = self.branch and not self._is_at_start() and self.branches.upstream(self.branch)
        if upstream and (shared := self._shared_with("the upstream branch", [upstream])) != self.head:
            return shared
        return self._last_step()

    def _last_step(self) -> str | None:
        """HEAD if the files are modified, else its first parent."""
        return self.head if self._is_modified() else self._parent()

    def _parent(self) -> str | None:
        above = parents(self.git, self.head)
        return self._present(above[0], "the parent of HEAD") if above else None

    def _is_modified(self) -> bool:
        committed = Revision(self.git, self.head, self.files.settings)
        paths = (*committed.settings.files, *further_changelogs(self.git, committed.settings, [self.head]))
        changed = [path for path in paths if self.files.differs(committed, path)]
        if not changed or any(map(committed.exists, changed)):
            return bool(changed)
        # A plan that git ignores differs from every commit.
        literal = (f":(literal){path}" for path in changed)
        return bool(self.git.ask("ls-files", "--cached", "--others", "--exclude-standard", "--", *literal))

    def _is_detached_on_base(self) -> bool:
        """Whether HEAD is a commit that the base is or was at. Edits on top of it are on no branch yet."""
        if not self.base_tips or (self._is_modified() and not (self.event and self.event.since)):
            return False
        if self.head in self.base_tips:
            return True
        later = self.git.ask(
            "rev-list", "--first-parent", "--parents", *self.base_tips, f"^{self.head}", "--"
        )
        return any(row.split()[1:2] == [self.head] for row in (later or "").splitlines())

    def _shared_with(self, name: str | None, tips: list[str]) -> str:
        shared = merge_base(self.git, self.head, tips)
        if not shared:
            raise no_merge_base(self.git, name, is_here=bool(tips))
        return shared

    def _present(self, commit: str, role: str) -> str:
        found = self.git.commit_id(commit)
        if not found:
            raise no_commit(self.git, commit, role)
        return found

    def _tips(self, name: str | None) -> list[str]:
        tips = self.branches.tips(name, self.files.settings.remote) if name else []
        # A job may have made its trial merge on a local branch of the target's name.
        return [tip for tip in tips if tip != self.head] or tips if self.request else tips

    def _request_bases(self) -> list[str]:
        """The target's commit as the event recorded it, and as the trial merge found it."""
        merged_into = parents(self.git, self.head)[:1] if self._is_trial_merge() else []
        recorded = unique([self.request.since, *merged_into] if self.request else [])
        return unique(map(self.git.commit_id, recorded))

    def _is_trial_merge(self) -> bool:
        request = self.request
        if not request or len(above := parents(self.git, self.head)) != 2:
            return False
        return request.source == above[1] or (request.is_trial_merge and request.commit == self.head)

    def _is_only_branch(self) -> bool:
        """Whether there is no other branch anywhere, which makes this one the base whatever its name."""
        return not self.base and not self.branches.remote and list(self.branches.local) == [self.branch]

    def _own_event(self) -> Event | None:
        """Find the job's event.

        A job that has moved to another branch is no longer judging what started it.
        """
        event, current = find_event(self.git), self.branches.current
        if not event or event.branch in (None, current):
            return event
        if event.is_request:
            return None if task_of_branch(current) else event
        is_at_start = self.git.commit_id(event.commit) == self.head if event.commit else not current
        return event if is_at_start and (event.since or not current) else None


# Inside `git push`: each pushed branch's tip, against what the remote has. Never the working files.

_PRE_COMMIT_SIGNS = ("PRE_COMMIT", "PRE_COMMIT_TO_REF", "PRE_COMMIT_LOCAL_BRANCH")


class Push:
    """One branch on its way. `source` is its name here, `target` its name there, and `old` its tip there."""

    # `old` may be no more than the last commit that the remote has on some other branch.
    may_be_new = False

    def __init__(self, remote: str, source: str | None, tip: str, target: str, old: str | None) -> None:
        self.remote, self.source, self.tip, self.target, self.old = remote, source, tip, target, old


def find_pushes(git: GitReader, branches: Branches, remote: str | None, lines: str | None) -> list[Push]:
    """List the branches that are being pushed.

    `lines` is what git gave its pre-push hook, or None where that did not reach us.
    """
    remote = remote or os.environ.get("PRE_COMMIT_REMOTE_NAME") or branches.followed(branches.current)
    remote = remote or "origin"
    if lines is None:
        found = [_from_pre_commit(git, branches, remote)]
    else:
        found = [_from_git(git, branches, remote, line) for line in lines.split("\n") if line.strip()]
    return [push for push in found if push]


def gits_lines(git: GitReader, text: str | None, url: str | None) -> str | None:
    """Return a hook's input if it is git's list of pushed branches, and else None.

    An empty one means "up to date" only if it comes from git itself, which gives its hook the remote's
    address. So may lefthook, which keeps the input unless a job asks for it.
    """
    if text is None or text.strip():
        return text
    if not url or not os.environ.keys().isdisjoint(_PRE_COMMIT_SIGNS):
        return None
    return None if is_under_lefthook(git) else text


def is_under_lefthook(git: GitReader) -> bool:
    """Whether lefthook installed this clone's pre-push hook."""
    hook = git.ask("rev-parse", "--git-path", "hooks/pre-push") or ""
    try:
        with open(on_disk(git.top, hook), "rb") as file:
            return b"call_lefthook" in file.read()
    except OSError:
        return False


def pushed_change(git: GitReader, branches: Branches, push: Push) -> Change:
    """Compare a pushed tip with what the remote has."""
    after = Revision(git, push.tip, settings_at(git, push.tip))
    branch = push.source if task_of_branch(push.source) and not task_of_branch(push.target) else push.target
    base = base_of(git, after, branches, branch, push.tip)
    change = Change(
        after, git=git, tips=[push.tip], branch=branch, base=base, targets_base=push.target == base
    )
    old = git.commit_id(push.old) if push.old else None
    if change.targets_base:
        change.base_tip, befores = old, unique([old])
        if push.old and not old:
            change.gap = no_commit(git, push.old, f"the remote's {base}")
    else:
        tips = (branches.remote_tips(base, push.remote) or branches.tips(base)) if base else []
        continued = old if old and not push.may_be_new and merge_base(git, push.tip, [old]) == old else None
        befores = unique([continued, merge_base(git, push.tip, tips)])
        change.base_tip = newest(git, tips)
        # A branch that shares nothing with the base, such as gh-pages, has no history to miss.
        if not befores and ((base and not tips) or is_shallow(git)):
            change.gap = no_merge_base(git, base, is_here=bool(tips))
    change.befores = [Revision(git, commit, after.settings) for commit in befores]
    return change


def _from_git(git: GitReader, branches: Branches, remote: str, line: str) -> Push | None:
    words = line.strip().rsplit(" ", 3)  # the local name is as typed, and may hold spaces
    if len(words) != 4:
        hint = "run it from a pre-push hook, or with a terminal as its input"
        raise UsageError(f"push expects git's four words on each input line, not {line!r:.80}", hint)
    local_ref, tip, remote_ref, old = words
    target = branch_of(remote_ref)
    if not target or not real_commit(tip):
        return None
    return Push(remote, _source(branches, local_ref), _pushed_commit(git, tip), target, real_commit(old))


def _from_pre_commit(git: GitReader, branches: Branches, remote: str) -> Push | None:
    """Read the push from pre-commit's variables.

    With none of them set, it is the push that the current branch would make.
    """
    local_ref = os.environ.get("PRE_COMMIT_LOCAL_BRANCH") or "HEAD"
    source, remote_ref = _source(branches, local_ref), os.environ.get("PRE_COMMIT_REMOTE_BRANCH")
    if remote_ref and remote_ref.startswith("refs/") and not branch_of(remote_ref):
        return None
    target = (remote_ref or source or "HEAD").removeprefix(HEADS)
    tip = _pushed_commit(git, os.environ.get("PRE_COMMIT_TO_REF") or local_ref)
    # FROM_REF is the remote's tip, except for a new branch or a forced push, where it is the last commit
    # that the remote has on any branch. The tracking branch tells these apart.
    told = real_commit(os.environ.get("PRE_COMMIT_FROM_REF"))
    push = Push(remote, source, tip, target, told)
    tracked = branches.remote.get(remote, {}).get(target)
    if tracked and (not told or git.commit_id(told)):
        push.old = newest(git, unique([told and git.commit_id(told), tracked]))
    push.may_be_new = bool(remote_ref) and not tracked and remote in branches.remote
    return push


def _source(branches: Branches, local_ref: str) -> str | None:
    return branches.current if local_ref == "HEAD" else branch_of(local_ref)


def _pushed_commit(git: GitReader, name: str) -> str:
    commit = git.commit_id(name)
    if not commit:
        raise UsageError(f"the pushed {name} is not a commit here", "run it from a pre-push hook")
    return commit


# Why history is missing, and the setting that brings it (H1)


def gap(git: GitReader, problem: str, remedy: str) -> Gap:
    """Word a lack of history.

    `remedy` is what helps in a full clone. A shallow one needs its history first.
    """
    service = find_service()
    setting = service and service.deepen
    if is_shallow(git):
        problem += ": the clone is shallow"
        usual = f"on GitHub, {GITHUB.deepen}; on GitLab, {GITLAB.deepen}"
        remedy = setting or f"run `git fetch --unshallow` ({usual})"
    elif setting:
        remedy = f"{setting} and {remedy}"
    return Gap(
        f"nothing to compare with: {problem}", f"{remedy}, or pass --no-history to judge the files alone"
    )


def no_merge_base(git: GitReader, name: str | None, is_here: bool) -> Gap:
    if not name:
        return gap(
            git, "no base branch was found", 'fetch it, or name it with `base = "…"` in .todo-lint.toml'
        )
    if not is_here:
        fetch = f"git fetch origin {name}:refs/remotes/origin/{name}"
        return gap(
            git,
            f"the branch {name} is not in this clone",
            f"run `{fetch}` (or correct `base` in the settings, or the README's Base: line)",
        )
    return gap(git, f"no commit is shared with {name}", "name a commit of this branch with --base")


def no_commit(git: GitReader, commit: str, role: str) -> Gap:
    return gap(git, f"{role}, {commit:.40}, is not in this clone", f"run `git fetch origin {commit}`")


def no_commit_before_push(branch: str, parent: str) -> Gap:
    return Gap(
        f"only the last commit was judged, against {parent:.12}: nothing tells where {branch} was before "
        "this push",
        f"if a push can hold several commits, have the job set {BEFORE} to the commit before it",
    )


def no_journal() -> Gap:
    return Gap(
        "the team's claims were not heeded: this clone has no journal",
        'if the team has begun one, have the job run `git fetch origin "+refs/todo/*:refs/todo/*"`',
    )


def no_pushed_branches() -> Gap:
    return Gap(
        "only the current branch was judged: lefthook passed on no list of pushed branches",
        "unless there was nothing to push, give the job `use_stdin: true`",
    )


def not_fetched(names: list[str]) -> Gap:
    fetches = "; ".join(f"git cat-file -e {name}" for name in unique(names))
    return Gap(
        "this partial clone lacks an earlier version of a file",
        f"fetch it with `{fetches}`, clone without a filter, or pass --no-history",
    )
