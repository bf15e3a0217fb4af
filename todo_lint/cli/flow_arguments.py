"""The command line of `todo-flow`. Each argument is named as the command's function names it."""

import argparse
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn

from todo_lint.formats.text import nearest
from todo_lint.store.errors import Refusal


class Command(NamedTuple):
    function: str  # under todo_lint. It takes a session and the arguments, and returns a reply
    purpose: str
    add_arguments: Callable[[ArgumentParser], None] = lambda parser: None


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(message, f"see `{self.prog} --help`")


class _Paragraphs(argparse.Action):
    """Each further `-m` adds a paragraph, as it does for `git commit`."""

    def __call__(self, _: object, given: argparse.Namespace, text: object, flag: str | None = None) -> None:
        earlier = getattr(given, self.dest)
        setattr(given, self.dest, f"{earlier}\n\n{text}" if earlier else text)


# Arguments that several commands have


def _common(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--as", metavar="HANDLE", dest="handle", help="act as this agent of a team (or set TODO_AS)"
    )
    parser.add_argument("--remote", metavar="NAME", help="let this git remote decide every race")


def _fields(parser: ArgumentParser) -> None:
    _run(parser)
    parser.add_argument("--criteria", metavar="TEXT", help="what is true once it is done")
    parser.add_argument("--phase", metavar="N", help="add its box to this phase of the plan")
    parser.add_argument("-p", "--priority", metavar="P0..P2", help="a root's priority (default P1)")
    parser.add_argument("--complexity", metavar="C", help="low, mid (default) or high")
    parser.add_argument("--size", metavar="S", help="S or M for a leaf; L or XL for one to be split")
    parser.add_argument("--depends", metavar="IDS", action="append", help="tasks that must be done first")
    parser.add_argument("--from", metavar="ID", dest="origin", help="the task in which it was found")
    parser.add_argument("--ref", metavar="R", help="path#anchor or a URL")
    parser.add_argument("--owner", metavar="NAME", help="keep it for this person or handle")
    _lane(parser)
    parser.add_argument("--regression", metavar="CMD", help="run in place of the project's test command")
    parser.add_argument("--commit", action="store_true", help="commit the edit at once")


def _start_options(parser: ArgumentParser) -> None:
    parser.add_argument("--worktree", action="store_true", help="work in ../<repo>.todo/<ROOT>")
    parser.add_argument(
        "--no-baseline", action="store_true", help="put off the first run of the regression until done"
    )


def _proof_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--waive",
        metavar="WHY",
        help="set aside what the rules of proof find; the reason goes into the changelog",
    )
    parser.add_argument("--fewer-tests", metavar="WHY", help="waive only tests that were removed or skipped")
    parser.add_argument(
        "--ignore-untracked", action="store_true", help="go on although there are untracked files"
    )


def _message(
    parser: ArgumentParser, metavar: str, *, dest: str, purpose: str, required: bool = False
) -> None:
    parser.add_argument(
        "-m", "--message", metavar=metavar, dest=dest, required=required, action=_Paragraphs, help=purpose
    )


def _task(parser: ArgumentParser) -> None:
    parser.add_argument("task_id", metavar="ID", help="a task")


def _root(parser: ArgumentParser) -> None:
    parser.add_argument("root_id", metavar="ROOT", help="a root task")


def _run(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--run", metavar="CMD", action="append", help="a command that proves it done; may be repeated"
    )


def _lane(parser: ArgumentParser) -> None:
    parser.add_argument("--lane", metavar="L", help="a lane")


def _base(parser: ArgumentParser) -> None:
    parser.add_argument("--base", metavar="BRANCH", help="another base, as for a hotfix")


def _go_on(parser: ArgumentParser) -> None:
    parser.add_argument("--next", action="store_true", dest="go_on", help="then go on to the next task")


# Each command's own


def _add(parser: ArgumentParser) -> None:
    parser.add_argument("title", metavar="TITLE", nargs="?", help="what to do")
    parser.add_argument(
        "--file", metavar="F", help="JSON that fits `todo-lint schema tasks`; - reads standard input"
    )
    parser.add_argument("--type", metavar="T", dest="kind", help="feat (default), fix or task")
    parser.add_argument("--parent", metavar="ID", help="add it as a child of this task")
    _fields(parser)
    parser.add_argument("--note", metavar="TEXT", help="file evidence as its first comment")
    _base(parser)


def _next(parser: ArgumentParser) -> None:
    _lane(parser)
    _base(parser)
    _start_options(parser)
    parser.add_argument("--dry-run", action="store_true", help="only say which")
    parser.add_argument("--review", action="store_true", help="take a hand-off to review")


def _done(parser: ArgumentParser) -> None:
    parser.add_argument(
        "task_id",
        metavar="ID",
        nargs="?",
        help="a task that you did on a branch of your own, or a manual one",
    )
    parser.add_argument("--signed-off", metavar="WHAT", help="close a manual task, saying what was done")
    _message(parser, "MESSAGE", dest="subject", purpose="the commit's subject, and any body")
    parser.add_argument("--merge", action="store_true", help="land a drained root")
    _proof_options(parser)
    _go_on(parser)


def _unattended(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--agent", metavar="COMMAND", required=True, help="starts the agent, which gets a task on its input"
    )
    parser.add_argument("--jobs", metavar="N", type=int, help="agents at work at once (default 1)")
    _lane(parser)
    parser.add_argument("--max-tasks", metavar="N", type=int, help="take no more tasks than this")
    parser.add_argument(
        "--timeout", metavar="T", help="for one run of the agent, such as 45m (default: the timeout setting)"
    )


def _status(parser: ArgumentParser) -> None:
    _lane(parser)
    parser.add_argument("--ready", action="store_true", help="only those that can start")


def _show(parser: ArgumentParser) -> None:
    parser.add_argument("task_ids", metavar="ID", nargs="+", help="tasks")
    parser.add_argument(
        "-f",
        "--fields",
        metavar="FIELDS",
        dest="parts",
        action="append",
        help="only these, such as title,state,comments",
    )
    parser.add_argument("--new", action="store_true", help="only comments that are new to you")
    parser.add_argument("--last", metavar="N", type=int, help="only the last N comments")


def _edit(parser: ArgumentParser) -> None:
    _task(parser)
    parser.add_argument("--title", metavar="TEXT", help="a new title")
    _fields(parser)
    parser.add_argument("--hyp", metavar="TEXT", help="the working hypothesis")
    parser.add_argument("--next", metavar="STEP", dest="step", help="the next step, such as decompose")
    parser.add_argument("--due", metavar="DATE", help="a due date, as 2027-03-31")


def _verify(parser: ArgumentParser) -> None:
    _message(parser, "SUBJECT", dest="subject", purpose="the subject that done will be given")
    _proof_options(parser)


def _block(parser: ArgumentParser) -> None:
    _task(parser)
    _message(parser, "WHY", dest="reason", purpose="the reason", required=True)
    parser.add_argument("--action", metavar="TEXT", help="what would unblock it")


def _claim(parser: ArgumentParser) -> None:
    _task(parser)
    _base(parser)
    _start_options(parser)


def _resume(parser: ArgumentParser) -> None:
    parser.add_argument("task_id", metavar="ID", nargs="?", help="a task (default: the one in hand)")
    _start_options(parser)


def _merge(parser: ArgumentParser) -> None:
    parser.add_argument("root_id", metavar="ROOT", nargs="?", help="a root task")


def _refresh(parser: ArgumentParser) -> None:
    parser.add_argument("root_id", metavar="ROOT", nargs="?", help="a root task")
    parser.add_argument("--all", action="store_true", dest="every", help="every drained tree")
    parser.add_argument("--rebase", action="store_true", help="leave no merge, for a host that rebases")


def _drop(parser: ArgumentParser) -> None:
    _task(parser)
    _message(parser, "WHY", dest="reason", purpose="the reason")
    parser.add_argument("--duplicate-of", metavar="ID", help="the task that stays")


def _search(parser: ArgumentParser) -> None:
    parser.add_argument("words", metavar="TEXT", nargs="+", help="words to find")


def _report(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="PATH", help="default docs/status.html")


def _release(parser: ArgumentParser) -> None:
    parser.add_argument("--version", metavar="X.Y.Z", help="instead of the proposal")
    _base(parser)
    parser.add_argument("--yes", action="store_true", help="write without asking")


def _init(parser: ArgumentParser) -> None:
    parser.add_argument("--migrate", action="store_true", help="convert a free-form TODO.md")
    parser.add_argument("--hooks", action="store_true", help="install the git hooks")
    parser.add_argument("--claude", action="store_true", help="install the Claude Code settings and skill")
    parser.add_argument("--agents", action="store_true", help="tell other agents, in AGENTS.md and a skill")
    parser.add_argument(
        "--ci", metavar="SERVICE", choices=("github", "gitlab"), help="add a CI job: github or gitlab"
    )
    parser.add_argument("--pull-requests", action="store_true", help="set up for a protected base")


def _completion(parser: ArgumentParser) -> None:
    parser.add_argument("shell", metavar="SHELL", choices=("bash", "zsh"), help="bash or zsh")


def _merge_file(parser: ArgumentParser) -> None:
    parser.add_argument("base", metavar="BASE", help="git's %%O")
    parser.add_argument("ours", metavar="OURS", help="git's %%A")
    parser.add_argument("theirs", metavar="THEIRS", help="git's %%B")
    parser.add_argument("path", metavar="PATH", help="git's %%P")


def _join(parser: ArgumentParser) -> None:
    parser.add_argument(
        "profile", metavar="PROFILE", nargs="?", help="worker (default), reviewer, pm or the team's own"
    )
    parser.add_argument("--cli", metavar="NAME", help="the agent's program")
    parser.add_argument(
        "--lane", metavar="L", dest="lanes", action="append", help="work only in this lane; may be repeated"
    )


def _wait(parser: ArgumentParser) -> None:
    parser.add_argument("--timeout", metavar="T", help="such as 90s; default 9m")


def _comment(parser: ArgumentParser) -> None:
    _task(parser)
    parser.add_argument("text", metavar="TEXT", help="the comment")
    parser.add_argument("--kind", metavar="K", help="note (default), progress, question or answer")


def _attach(parser: ArgumentParser) -> None:
    _task(parser)
    parser.add_argument("paths", metavar="FILE", nargs="+", help="25 MB each at most")


def _need(parser: ArgumentParser) -> None:
    _task(parser)
    parser.add_argument("text", metavar="TEXT", help="the new root's title")
    _run(parser)
    _lane(parser)
    parser.add_argument("--assign", metavar="H", help="the agent to do it")


def _review(parser: ArgumentParser) -> None:
    _root(parser)
    _message(parser, "NOTE", dest="note", purpose="what to look at", required=True)
    _proof_options(parser)
    _go_on(parser)


def _approve(parser: ArgumentParser) -> None:
    _root(parser)
    _message(parser, "TEXT", dest="text", purpose="why", required=True)
    _go_on(parser)


def _reject(parser: ArgumentParser) -> None:
    _root(parser)
    _message(parser, "TEXT", dest="text", purpose="what to change", required=True)
    _go_on(parser)


def _assign(parser: ArgumentParser) -> None:
    _root(parser)
    parser.add_argument("assignee", metavar="H", help="a handle, or none")


def _rank(parser: ArgumentParser) -> None:
    _root(parser)
    parser.add_argument("--top", action="store_true", help="first")
    parser.add_argument("--before", metavar="ROOT", help="just before this one")


# As `--help` lists them.
GROUPS = {
    "everyday commands": {
        "add": Command("cli.flow_actions:add", "add a task, or trees and phases from JSON", _add),
        "next": Command("cli.flow_actions:next_task", "pick, claim and start the next task", _next),
        "done": Command(
            "report.replies.finishing:done", "verify, commit and merge the active task; drain a root", _done
        ),
        "run": Command("cli.flow_run:run", "have a coding agent work through the backlog", _unattended),
        "status": Command("report.replies.status:status", "list the tasks by lane", _status),
        "show": Command("report.replies.status:show_with_comments", "print tasks", _show),
        "edit": Command(
            "report.replies.backlog:edit", "change a task's fields; an empty value clears one", _edit
        ),
        "verify": Command(
            "report.replies.finishing:verify", "check all that done would, and change nothing", _verify
        ),
        "block": Command("report.replies.backlog:block", "set a task aside", _block),
        "ready": Command("report.replies.backlog:ready", "make a blocked or active task open again", _task),
    },
    "less often": {
        "claim": Command("report.replies.starting:claim", "claim and start a named task or tree", _claim),
        "resume": Command(
            "report.replies.starting:resume", "return to a tree claimed in this clone", _resume
        ),
        "unclaim": Command("report.replies.backlog:unclaim", "release a tree's claim", _root),
        "merge": Command("report.replies.finishing:merge", "land a drained root on the base", _merge),
        "refresh": Command(
            "report.replies.finishing:refresh", "merge the base into waiting branches", _refresh
        ),
        "drop": Command("report.replies.backlog:drop", "remove a task that will not be done", _drop),
        "revert": Command(
            "report.replies.backlog:revert", "reopen a task after `git revert` of its merge", _task
        ),
        "search": Command("cli.flow_actions:search", "find open and archived tasks", _search),
        "report": Command("report.page:report", "write the status page", _report),
        "release": Command("cli.flow_actions:release", "turn Unreleased into a version", _release),
    },
    "setting up": {
        "init": Command(
            "cli.flow_setup:init", "create the missing files and register the merge driver", _init
        ),
        "doctor": Command("cli.flow_setup:doctor", "say what is not set up"),
        "completion": Command("", "print a shell's completion script", _completion),
        "merge-file": Command("cli.flow_actions:merge_file", "the git merge driver", _merge_file),
    },
    "in a team": {
        "join": Command("report.replies.team:join", "get a handle, its rules and its loop", _join),
        "team": Command("report.replies.team:team", "list who is here"),
        "leave": Command("report.replies.team:leave", "hand back what you hold"),
        "wait": Command("report.replies.team:wait", "sleep until there is work or news", _wait),
        "check": Command("report.replies.team:check", "list what changed for you"),
        "comment": Command("report.replies.team:comment", "comment on a task; @handle notifies", _comment),
        "attach": Command("report.replies.team:attach", "store files with a task", _attach),
        "attachments": Command("report.replies.team:attachments", "print paths to a task's files", _task),
        "need": Command("report.replies.team:need", "ask for other work first, and park the tree", _need),
        "review": Command("report.replies.finishing:review", "verify a root and hand it over", _review),
        "approve": Command("report.replies.finishing:approve", "drain and land what was reviewed", _approve),
        "reject": Command("report.replies.finishing:reject", "send a root back to its worker", _reject),
        "triage": Command("report.replies.team:triage", "list what needs a decision"),
        "assign": Command("report.replies.team:assign", "keep a tree for one agent", _assign),
        "rank": Command("report.replies.team:rank", "order a root within its priority", _rank),
        "lanes": Command("report.replies.team:lanes", "list the lanes"),
        "sync": Command("report.replies.team:sync", "fetch the base and the journal"),
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}


def parse(words: list[str]) -> tuple[str, dict[str, Any]]:
    """Return the command, and the arguments that were given."""
    before = ["", *words]
    places = (n for n, word in enumerate(words) if word[:1] != "-" and before[n] not in ("--as", "--remote"))
    place = next(places, None)
    if place is None:
        _overview().parse_args(words)
        raise Refusal("no command was given", "see `todo-flow --help`")
    name = words[place]
    if name not in COMMANDS:
        near = "".join(f"did you mean `todo-flow {known}`? Otherwise " for known in nearest(name, COMMANDS))
        raise Refusal(f"there is no command {name}", f"{near}see `todo-flow --help`")
    parser = _Parser(prog=f"todo-flow {name}", description=COMMANDS[name].purpose, allow_abbrev=False)
    COMMANDS[name].add_arguments(parser)
    _common(parser)
    given = vars(parser.parse_args(_joined(parser, words[:place] + words[place + 1 :])))
    return name, {key: value for key, value in given.items() if value is not None and value is not False}


def whole_parser() -> ArgumentParser:
    """Return a parser of every command, from which a completion script is made."""
    parser = _overview()
    subparsers = parser.add_subparsers(metavar="COMMAND")
    for name, command in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=command.purpose)
        command.add_arguments(subparser)
        _common(subparser)
    return parser


def _overview() -> ArgumentParser:
    from importlib.metadata import version  # it takes longer to load than `status` takes to run

    lines = ["Take a task from claim to merge. `todo-flow COMMAND --help` lists a command's flags."]
    for title, group in GROUPS.items():
        lines += ["", f"{title}:", *(f"  {name:<13}{command.purpose}" for name, command in group.items())]
    parser = _Parser(
        prog="todo-flow",
        usage="todo-flow COMMAND [options]",
        description="\n".join(lines),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    _common(parser)
    parser.add_argument("--version", action="version", version=f"todo-flow {version('todo-lint')}")
    return parser


def _joined(parser: ArgumentParser, words: list[str]) -> Iterator[str]:
    """Yield the words, with `-m -x` as `-m=-x`: argparse would take a value with a dash for an option."""
    options = parser._option_string_actions
    rest = iter(words)
    for word in rest:
        if word == "--":
            yield from (word, *rest)
        elif word in options and options[word].nargs is None and (value := next(rest, None)) is not None:
            yield from [f"{word}={value}"] if value[:1] == "-" and value not in options else [word, value]
        else:
            yield word
