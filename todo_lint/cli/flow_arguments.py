"""The commands of `todo-flow` and their arguments, which are named as the Python API names them."""

from __future__ import annotations

import argparse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Argument = tuple[list[str], dict[str, Any]]


def value(flags: str, purpose: str, dest: str | None = None, **options: Any) -> Argument:
    """`flags` ends with the value's name, as in "-m --message TEXT"; a lone name is positional."""
    *names, shown = flags.split()
    if not names:
        return [dest or shown.lower()], {"metavar": shown, "help": purpose, **options}
    return names, {"metavar": shown, "help": purpose, **({"dest": dest} if dest else {}), **options}


def switch(flag: str, purpose: str, dest: str | None = None) -> Argument:
    return [flag], {"action": "store_true", "help": purpose, **({"dest": dest} if dest else {})}


COMMON = (
    switch("--json", "print one JSON object"),
    value("--as HANDLE", "act as this agent of a team (or set TODO_AS)", "handle"),
    value("--remote NAME", "let this git remote decide every race"),
)
_ID = value("ID", "a task", "task_id")
_ROOT = value("ROOT", "a root task", "root_id")
_RUN = value("--run CMD", "a command that proves it done; may be repeated", action="append")
_LANE = value("--lane L", "a lane")
_BASE = value("--base BRANCH", "another base, as for a hotfix")
_NEXT = switch("--next", "then go on to the next task", "go_on")
_FIELDS = (
    _RUN,
    value("--criteria TEXT", "what is true once it is done"),
    value("--phase N", "add its box to this phase of the plan"),
    value("-p --priority P0..P2", "a root's priority (default P1)", "priority"),
    value("--complexity C", "low, mid (default) or high"),
    value("--size S", "S or M for a leaf; L or XL for one to be split"),
    value("--depends IDS", "tasks that must be done first", action="append"),
    value("--from ID", "the task in which it was found", "origin"),
    value("--ref R", "path#anchor or a URL"),
    _LANE,
    value("--regression CMD", "run in place of the project's test command"),
    switch("--commit", "commit the edit at once"),
)
_START = (
    switch("--worktree", "work in ../<repo>.todo/<ROOT>"),
    switch("--no-baseline", "put off the first run of the regression until done"),
)
_VERIFY = (
    value("--waive WHY", "set aside what the rules of proof find; the reason goes into the changelog"),
    value("--fewer-tests WHY", "waive only tests that were removed or skipped"),
    switch("--ignore-untracked", "go on although there are untracked files"),
)


class _Paragraphs(argparse.Action):
    """Each further `-m` adds a paragraph, as it does for `git commit`."""

    def __call__(self, _: object, given: argparse.Namespace, text: object, flag: str | None = None) -> None:
        earlier = getattr(given, self.dest)
        setattr(given, self.dest, f"{earlier}\n\n{text}" if earlier else text)


def _message(name: str, purpose: str, dest: str, required: bool = True) -> Argument:
    return value(f"-m --message {name}", purpose, dest, required=required, action=_Paragraphs)


# name: the function that does it, what it is for, and its arguments
COMMANDS: dict[str, tuple[str, str, tuple[Argument, ...]]] = {
    "init": (
        "cli.flow_setup:init",
        "create the missing files and register the merge driver",
        (
            switch("--migrate", "convert a free-form TODO.md"),
            switch("--hooks", "install the git hooks"),
            switch("--claude", "install the Claude Code settings and skill"),
            value("--ci SERVICE", "add a CI job: github or gitlab", choices=("github", "gitlab")),
            switch("--pull-requests", "set up for a protected base"),
        ),
    ),
    "doctor": ("cli.flow_setup:doctor", "say what is not set up", ()),
    "add": (
        "cli.flow_actions:add",
        "add a task, or trees and phases from JSON",
        (
            value("TITLE", "what to do", nargs="?"),
            value("--file F", "JSON that fits `todo-lint schema tasks`; - reads standard input"),
            value("--type T", "feat (default), fix or task", "kind"),
            value("--parent ID", "add it as a child of this task"),
            *_FIELDS,
            value("--note TEXT", "file evidence as its first comment"),
            _BASE,
        ),
    ),
    "edit": (
        "flow.backlog.editing:edit",
        "change a task's fields; an empty value clears one",
        (
            _ID,
            value("--title TEXT", "a new title"),
            *_FIELDS,
            value("--hyp TEXT", "the working hypothesis"),
            value("--next STEP", "the next step, such as decompose", "step"),
            value("--due DATE", "a due date, as 2027-03-31"),
        ),
    ),
    "next": (
        "cli.flow_actions:next_task",
        "pick, claim and start the next task",
        (
            _LANE,
            _BASE,
            *_START,
            switch("--dry-run", "only say which"),
            switch("--review", "take a hand-off to review"),
        ),
    ),
    "claim": ("flow.start.picking:claim", "claim and start a named task or tree", (_ID, _BASE, *_START)),
    "resume": ("flow.start.picking:resume", "return to a tree claimed in this clone", (_ID, *_START)),
    "done": (
        "flow.finish.finishing:done",
        "verify, commit and merge the active task; drain a root",
        (
            _message("MESSAGE", "the commit's subject, and any body", "subject", False),
            switch("--merge", "land a drained root"),
            *_VERIFY,
            _NEXT,
        ),
    ),
    "verify": (
        "flow.finish.verifying:verify",
        "check all that done would, and change nothing",
        (_message("SUBJECT", "the subject that done will be given", "subject", False), *_VERIFY),
    ),
    "merge": (
        "flow.finish.drained:merge",
        "land a drained root on the base",
        (value("ROOT", "a root task", "root_id", nargs="?"),),
    ),
    "refresh": (
        "flow.finish.drained:refresh",
        "merge the base into waiting branches",
        (value("ROOT", "a root task", "root_id", nargs="?"), switch("--all", "every drained tree", "every")),
    ),
    "block": (
        "flow.backlog.blocking:block",
        "set a task aside",
        (_ID, _message("WHY", "the reason", "reason"), value("--action TEXT", "what would unblock it")),
    ),
    "ready": ("flow.backlog.blocking:ready", "make a blocked or active task open again", (_ID,)),
    "drop": (
        "flow.backlog.dropping:drop",
        "remove a task that will not be done",
        (
            _ID,
            _message("WHY", "the reason", "reason", False),
            value("--duplicate-of ID", "the task that stays"),
        ),
    ),
    "revert": ("flow.backlog.reverting:revert", "reopen a task after `git revert` of its merge", (_ID,)),
    "unclaim": ("flow.branches.claims:unclaim", "release a tree's claim", (_ROOT,)),
    "status": (
        "report.status:status",
        "list the tasks by lane",
        (_LANE, switch("--ready", "only those that can start")),
    ),
    "show": (
        "report.status:show",
        "print tasks",
        (
            value("ID", "tasks", "task_ids", nargs="+"),
            value("-f --fields FIELDS", "only these, such as title,state,comments", "parts", action="append"),
            switch("--new", "only comments that are new to you"),
            value("--last N", "only the last N comments", type=int),
        ),
    ),
    "search": (
        "report.status:search",
        "find open and archived tasks",
        (value("TEXT", "words to find", "words", nargs="+"),),
    ),
    "report": (
        "report.page:report",
        "write the status page",
        (value("-o --output PATH", "default docs/status.html", "output"),),
    ),
    "release": (
        "cli.flow_actions:release",
        "turn Unreleased into a version",
        (value("--version X.Y.Z", "instead of the proposal"), _BASE, switch("--yes", "write without asking")),
    ),
    "merge-file": (
        "flow.branches.driver:merge_file",
        "the git merge driver",
        tuple(
            value(name, f"git's %%{letter}")
            for name, letter in zip(("BASE", "OURS", "THEIRS", "PATH"), "OABP", strict=True)
        ),
    ),
    "join": (
        "team.roster:join",
        "get a handle, its rules and its loop",
        (
            value("PROFILE", "worker (default), reviewer, pm or the team's own", nargs="?"),
            value("--cli NAME", "the agent's program"),
            value("--lane L", "work only in this lane; may be repeated", "lanes", action="append"),
        ),
    ),
    "team": ("team.roster:team", "list who is here", ()),
    "leave": ("team.roster:leave", "hand back what you hold", ()),
    "comment": (
        "team.talk:comment",
        "comment on a task; @handle notifies",
        (
            _ID,
            value("TEXT", "the comment"),
            value("--kind K", "note (default), progress, question or answer"),
        ),
    ),
    "check": ("team.talk:check", "list what changed for you", ()),
    "attach": (
        "team.attachments:attach",
        "store files with a task",
        (_ID, value("FILE", "25 MB each at most", "paths", nargs="+")),
    ),
    "attachments": ("team.attachments:attachments", "print paths to a task's files", (_ID,)),
    "need": (
        "team.needs:need",
        "ask for other work first, and park the tree",
        (_ID, value("TEXT", "the new root's title"), _RUN, _LANE, value("--assign H", "the agent to do it")),
    ),
    "review": (
        "team.reviews:review",
        "verify a root and hand it over",
        (_ROOT, _message("NOTE", "what to look at", "note"), *_VERIFY, _NEXT),
    ),
    "approve": (
        "team.reviews:approve",
        "drain and land what was reviewed",
        (_ROOT, _message("TEXT", "why", "text"), _NEXT),
    ),
    "reject": (
        "team.reviews:reject",
        "send a root back to its worker",
        (_ROOT, _message("TEXT", "what to change", "text"), _NEXT),
    ),
    "wait": (
        "team.waiting:wait",
        "sleep until there is work or news",
        (value("--timeout T", "such as 90s; default 9m"),),
    ),
    "triage": ("team.triage:triage", "list what needs a decision", ()),
    "assign": (
        "team.planning:assign",
        "keep a tree for one agent",
        (_ROOT, value("H", "a handle, or none", "assignee")),
    ),
    "rank": (
        "team.planning:rank",
        "order a root within its priority",
        (_ROOT, switch("--top", "first"), value("--before ROOT", "just before this one")),
    ),
    "lanes": ("team.planning:lanes", "list the lanes", ()),
    "sync": ("team.syncing:sync", "fetch the base and the journal", ()),
    "completion": (
        "",
        "print a shell's completion script",
        (value("SHELL", "bash or zsh", choices=("bash", "zsh")),),
    ),
}
