"""`todo-flow init` and `doctor`: run them, and put what they return into words."""

from __future__ import annotations

import os
import shlex
from contextlib import suppress
from typing import Any, NamedTuple

from todo_lint.repo.errors import UsageError
from todo_lint.report.replies import Draft
from todo_lint.report.replies.team import item_words
from todo_lint.setup.doctor import Fault, Trouble, find_troubles
from todo_lint.setup.draft import Action, Note, Step, Topic
from todo_lint.setup.init import Options, Outcome, set_up
from todo_lint.steps.prospects import next_or_better
from todo_lint.steps.session import Session
from todo_lint.store.suggestions import ADD, NEXT, Suggestion, suggest

_COMMIT_SUBJECT = "chore: set up todo-lint"


def init(session: Session, **flags: Any) -> Draft:
    options = Options(**flags)
    outcome = set_up(session.clone, options)
    steps = list(dict.fromkeys(map(step_text, outcome.steps)))
    if steps and os.path.realpath(".") != session.clone.here:
        steps.insert(0, f"In {session.clone.here}, the top of the project:")
    return {
        "message": "\n".join(steps) or "Already set up: nothing was changed.",
        "notes": [note_text(note) for note in outcome.notes],
        "files": outcome.uncommitted,
        "command": _next_command(outcome, options, session),
    }


def doctor(session: Session) -> Draft:
    lines = [
        trouble_line(found) if isinstance(found, Trouble) else Line(**item_words(found))
        for found in find_troubles(session.clone)
    ]
    texts = [f"{line.kind}: {line.id} {line.detail} → {line.command}" for line in lines]
    return {
        "items": [line._asdict() for line in lines],
        "message": "\n".join(texts) or "Everything is set up.",
        "command": lines[0].command if lines else _first_step(session),
    }


def _first_step(session: Session) -> Suggestion:
    """Return what to run in a project that is set up."""
    with suppress(UsageError):  # no failure to look ahead may pass for the command's own
        return next_or_better(session.read())
    return NEXT


def _next_command(outcome: Outcome, options: Options, session: Session) -> Suggestion | str:
    top = session.clone.here
    if outcome.is_free_form:
        flags = {
            "--hooks": options.hooks,
            "--claude": options.claude,
            "--agents": options.agents,
            f"--ci {options.ci}": options.ci,
            "--pull-requests": options.pull_requests,
        }
        return suggest("init", "--migrate", *(flag for flag, given in flags.items() if given))
    if outcome.uncommitted:
        git = "git" if os.path.realpath(".") == top else f"git -C {shlex.quote(top)}"
        paths = shlex.join(outcome.uncommitted)
        command = f'{git} add -- {paths} && {git} commit -m "{_COMMIT_SUBJECT}"'
        # Naming the paths keeps out whatever else the user has staged.
        return command if outcome.is_first_commit else f"{command} -- {paths}"
    return _first_step(session) if outcome.has_tasks else ADD


def step_text(step: Step) -> str:
    action, subject, detail, number = step
    return {
        Action.CREATED: f"Created {subject}.",
        Action.ADDED_UNRELEASED: f"Gave {subject} an Unreleased section.",
        Action.MOVED_ENTRIES: f"Brought the finished tasks of {detail} to {subject}.",
        Action.TOOK_ENTRIES: f"Took the unreleased ones out of {subject}.",
        Action.NAMED_TESTS: f"Added {detail} to {subject}.",
        Action.SET_KEY: f"Set {detail} in {subject}.",
        Action.NAMED_DRIVER: f"Named the merge driver in {subject}.",
        Action.REGISTERED_DRIVER: "Registered the merge driver in this clone.",
        Action.ADDED_HOOKS: f"Added the hooks to {subject}.",
        Action.ADDED_CLAUDE_HOOKS: f"Added hooks to {subject} for {detail}.",
        Action.ADDED_STATUS_LINE: f"Added the status line to {subject}.",
        Action.OPENED_WORKTREES: f"Set {subject} to let Claude Code work in {detail}, where worktrees go.",
        Action.ADDED_SECTION: f"Added a section to {subject}.",
        Action.INSTALLED_HOOK: f"Installed {subject}.",
        Action.INSTALLED_AFTER_OWN_HOOK: f"Installed {subject}. Your hook is now {detail}, and runs first.",
        Action.INSTALLED_THROUGH_FRAMEWORK: f"Installed {detail} through {subject}.",
        Action.EXTENDED_HUSKY: f"Added todo-lint to {subject}.",
        Action.KEPT_LINE_ENDS: f"Kept the hooks' line ends LF in {subject}.",
        Action.NOTED_FOLDER: f"Told the hooks of this clone to look for todo-lint in {subject} too.",
        Action.ADDED_JOB: f"Added a job to {subject}.",
        Action.KEPT_ORIGINAL: f"Kept the original as {subject}.",
        Action.CONVERTED: f"Converted {subject} into {_count(number, 'task')}.",
    }[action]


def note_text(note: Note) -> str:
    topic, subject, found, wanted, number = note
    no_git = "This is not a git repository. For {}, run `git init` and repeat this."
    replaces = f"When {subject} installs its hooks it replaces ours."
    return {
        Topic.NO_GIT: no_git.format("the merge driver"),
        Topic.NO_GIT_FOR_HOOKS: no_git.format("the hooks and the merge driver"),
        Topic.FIRST_COMMIT: "This is the first commit: `git add` the project's own files too.",
        Topic.GENERATOR: f"{found} writes {subject}, so finished tasks go to {wanted}.",
        Topic.NO_PLAN: f"{subject} leads to no folder, so there is no phase plan until it does.",
        Topic.FREE_FORM: f"{subject} is not a task tree and was left alone; --migrate converts it.",
        Topic.NO_TESTS: f"No test command was found. Add a line Tests: `COMMAND` to {subject}.",
        Topic.NO_BUILD_COMMAND: (
            "A worktree lacks the compiled extension. Set `setup` to a command that builds it."
        ),
        Topic.SETTING_KEPT: f"{subject} sets {found}, which was kept over {wanted}.",
        Topic.UNION_REPLACED: f"{subject} had merge=union, which can double a line. todo-flow now merges it.",
        Topic.DRIVER_KEPT: f"{subject} keeps its merge attribute ({found}), so todo-flow does not merge it.",
        Topic.NOT_EXECUTABLE: f"Git skips {subject} until it is executable.",
        Topic.HOOK_KEPT: f"{subject} is outdated and was kept. `todo-flow doctor` says how to renew it.",
        Topic.LEFTHOOK_OVERWRITES: f"{replaces} Give todo-lint jobs in lefthook.yml.",
        Topic.MANAGER_OVERWRITES: f"{replaces} Repeat this command then.",
        Topic.NOT_ON_PATH: "todo-lint is not on PATH, so the hooks refuse commits of the backlog files.",
        Topic.RUNS_FROM_PATH: (
            f"{subject} runs todo-lint from PATH: install it wherever that runs, CI included."
        ),
        Topic.STATUS_LINE_KEPT: "Your own status line was kept. Ours is the command `todo-lint statusline`.",
        Topic.SKILL_KEPT: f"{subject} differs from this version's and was kept. Delete it to get ours.",
        Topic.NO_SOURCE: f"Set TODO_LINT_SOURCE in {subject} to a git URL or a path that pip can install.",
        Topic.JOB_NEEDS_DEPENDENCIES: (
            f"The job todo-verify in {subject} runs your tests. See that it installs all they need."
        ),
        Topic.NO_REQUEST_PIPELINES: (
            f"{subject} has no merge request pipelines, so the job runs where your others do."
        ),
        Topic.VERIFY_STEP: f"To prove tasks in CI, add {wanted} to your test job, as {subject} explains.",
        Topic.NO_REMOTE: f"There is no remote {subject} yet. Add it with `git remote add {subject} URL`.",
        Topic.PUSH_FIRST: f"Get this set-up onto the base at {subject} before the first `todo-flow next`.",
        Topic.FINISHED_LEFT_OUT: f"Left out: {_count(number, 'finished item')}.",
        Topic.SECTIONS_LEFT_OUT: f"Left out, as finished or no goal: {_count(number, 'item')} under {found}.",
        Topic.PROSE_LEFT_OUT: f"Left out: {_count(number, 'line')} of text, such as {found}.",
        Topic.NO_LIST: f"Left out: all of the text, in which no list was found. It is in {subject}.",
        Topic.PLAIN_LEFT_OUT: (
            f"Left out: {_count(number, 'item')} with no box, such as {found}. To make one a task, "
            f"copy it from {subject} with `- [ ]` in front, and run `todo-lint --fix`."
        ),
        Topic.TOO_MANY_ITEMS: (
            f"For max-lines = {found}, only {subject} lists {_count(number, 'further open item')}."
        ),
        Topic.MANUAL_TASKS: (
            f"Manual, for want of a command: {_count(number, 'task')}. To let `next` hand one out, run "
            f'`todo-flow edit {subject} --run "COMMAND"`.'
        ),
    }[topic]


class Line(NamedTuple):
    """One line of `doctor`, and one of the `items` in its JSON."""

    kind: str
    id: str
    detail: str
    command: str


def trouble_line(trouble: Trouble) -> Line:
    fault, subject, found, wanted, target = trouble
    add_to_path = f'export PATH={shlex.quote(target)}:"$PATH"'
    no_tests = "names no test command, so no regression runs"
    run_all = (
        f'todo-flow edit {target} --regression "COMMAND"'
        if target
        else "make the test command run every test"
    )
    job_edits = [f"{verb} {options}" for verb, options in (("remove", found), ("add", wanted)) if options]
    set_aside = shlex.join(["mv", target, _spare_name(target)])  # it may have the user's edits
    put_back = f" && {shlex.join(['mv', found, target])}" if found else ""
    kind, detail, command = {
        Fault.DAMAGED: ("file", f"cannot be used: {found}", "todo-lint"),
        Fault.NO_FOLDER: (
            "file",
            f"leads to no folder, and {wanted} goes in it",
            f"mend or remove {subject}",
        ),
        Fault.MISSING: ("file", "is missing", "todo-flow init"),
        Fault.NOT_MOVED_OVER: ("file", f"has finished tasks that {found} may erase", "todo-flow init"),
        Fault.IGNORED: (
            "file",
            "is ignored by git, so it cannot be committed",
            f"git add --force {shlex.quote(subject)}",
        ),
        Fault.FREE_FORM: ("file", "is not a task tree", "todo-flow init --migrate"),
        Fault.HAS_ERROR: ("file", f"does not pass todo-lint: {found}", "todo-lint --fix"),
        Fault.BAD_SETTINGS: ("file", f"cannot be used: {found}", wanted),
        Fault.TESTS_NOT_NAMED: ("tests", no_tests, "todo-flow init"),
        Fault.NO_TESTS: ("tests", no_tests, f"printf '\\nTests: `COMMAND`\\n' >> {subject}"),
        Fault.SELECTS_BY_CHANGE: (
            "tests",
            f"selects tests by what changed ({found}), so it can miss a break",
            run_all,
        ),
        Fault.RUNS_ONE_SHARD: (
            "tests",
            f"runs one shard of the tests ({found}), so it can miss a break",
            run_all,
        ),
        Fault.JOB_HAS_PLACEHOLDER: (
            "ci",
            "still has the placeholder for TODO_LINT_SOURCE",
            f"set TODO_LINT_SOURCE in {subject} to a git URL or a path that pip can install",
        ),
        Fault.JOB_LACKS_JOURNAL: (
            "ci",
            "does not fetch the journal, and so misses its claims and roots",
            'add this step before todo-lint: git fetch origin "+refs/todo/*:refs/todo/*"',
        ),
        Fault.NO_GIT: ("git", "is not a git repository", "git init && todo-flow init --hooks"),
        Fault.OLD_GIT: ("version", f"is {found}, older than {wanted}", f"install git {wanted} or later"),
        Fault.NO_IDENTITY: (
            "identity",
            "does not know who you are, so it cannot commit",
            'git config user.name "NAME" && git config user.email "ADDRESS"',
        ),
        Fault.CANNOT_SIGN: (
            "identity",
            "must sign commits, and cannot",
            "mend user.signingKey, or unset commit.gpgSign",
        ),
        Fault.SHALLOW: ("history", "is shallow, so changes cannot be judged", "git fetch --unshallow"),
        Fault.NO_COMMIT: ("history", "has no commit yet", "git add . && git commit"),
        Fault.NO_BASE: (
            "history",
            "is the base, and this clone has no such branch",
            f"fetch or create {subject}, or correct `base` in the settings",
        ),
        Fault.NOT_ON_PATH: ("path", "is not on PATH, where git looks for it", add_to_path),
        Fault.BROKEN_ON_PATH: ("version", f"does not run, and this todo-flow is {wanted}", add_to_path),
        Fault.OTHER_ON_PATH: ("version", f"is {found}, and this todo-flow is {wanted}", add_to_path),
        Fault.OTHER_PINNED: (
            "version",
            f"pins todo-lint at {wanted}, and {found} runs here",
            f"pip install --force-reinstall {shlex.quote(target)}",
        ),
        Fault.BAD_CONFIG: ("hook", f"cannot be used ({found})", "pre-commit validate-config"),
        Fault.NO_HUSKY: ("hook", "is not installed in this checkout, so git runs no hook", "npx husky"),
        Fault.SWITCHED_OFF: (
            "hook",
            "is set so that todo-lint is skipped",
            f"remove {subject} from {target}" if target else f"unset {subject}",
        ),
        Fault.FLAWED_JOB: (
            "hook",
            "has a job for todo-lint that lefthook can skip or leave without input",
            f"in lefthook's config, {' and '.join(job_edits)}",
        ),
        Fault.NO_LAUNCHER: ("hook", "is missing, and a hook runs it", "todo-flow init --hooks"),
        Fault.NOT_SERVED: ("hook", "does not run todo-lint", "todo-flow init --hooks"),
        Fault.NOT_EXECUTABLE: ("hook", "is not executable", f"chmod +x {shlex.quote(target)}"),
        Fault.OLD_HOOK: (
            "hook",
            "is from an older todo-lint",
            f"{set_aside}{put_back} && todo-flow init --hooks",
        ),
        Fault.BAD_CLAUDE_SETTINGS: ("agent", f"cannot be used ({found})", f"mend {subject}"),
        Fault.MISSED_EVENTS: ("agent", f"does not run todo-lint at {wanted}", "todo-flow init --claude"),
        Fault.OLD_SKILL: ("agent", "is from an older todo-lint", f"{set_aside} && todo-flow init {wanted}"),
        Fault.DRIVER_NOT_NAMED: ("merge driver", f"does not name it for {wanted}", "todo-flow init"),
        Fault.DRIVER_NOT_SET: ("merge driver", "is not set in this clone", "todo-flow init"),
        Fault.NO_REMOTE: ("remote", "is not a remote of this clone", f"git remote add {subject} URL"),
        Fault.NOT_ATOMIC: (
            "remote",
            "does not take atomic pushes, which decide races between clones",
            "use a server that does, or remove the `remote` setting and work in one clone",
        ),
        Fault.TAKES_NO_PUSH: (
            "remote",
            f"takes no push ({found})",
            shlex.join(["git", "push", "--dry-run", subject, target]),
        ),
        Fault.UNPUSHED: (
            "remote",
            f"lacks commits of {target}, and todo-flow does not push yours",
            shlex.join(["git", "push", subject, target]),
        ),
        Fault.BRANCH_IN_THE_WAY: (
            "git",
            f"is a branch, so git cannot create {subject}/…",
            f"git branch --move {subject} {subject}-old",
        ),
        Fault.FILE_IN_THE_WAY: (
            "worktree",
            "is no folder, and the worktrees go in it",
            f"move {subject} away",
        ),
        Fault.WORKTREE_MOVED: (
            "worktree",
            f"has moved to {target}",
            f"git worktree repair {shlex.quote(target)}",
        ),
        Fault.WORKTREE_DELETED: (
            "worktree",
            f"was deleted by hand, and still holds {found}",
            "git worktree prune",
        ),
        Fault.BAD_JOURNAL: ("journal", f"cannot be read: {found}", wanted),
        Fault.BAD_CLAIMS: ("claims", f"cannot be read: {found}", wanted),
    }[fault]
    return Line(kind, subject, detail, command)


def _spare_name(path: str) -> str:
    """A name for a file's old copy that no other file has."""
    spare = f"{path}.old"
    return _spare_name(spare) if os.path.lexists(spare) else spare


def _count(number: int, thing: str) -> str:
    return f"{number} {thing}" if number == 1 else f"{number} {thing}s"
