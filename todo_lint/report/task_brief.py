"""What an agent is told under `todo-flow run`, and which commands are left to it."""

from todo_lint.report.replies.status import context_lines, work_card
from todo_lint.steps.describe import TaskInfo
from todo_lint.steps.start.context import Context
from todo_lint.store.suggestions import Hint, clauses_of

GIVE_UP_FILE = ".todo-give-up"
# The commands that an agent keeps. Any other would finish its task, change what is asked, or take another.
OPEN_TO_A_DRIVEN_AGENT = (
    *("verify", "resume", "status", "show", "search", "add", "need", "block"),
    *("comment", "check", "attach", "attachments", "team", "lanes", "doctor"),
)
EXIT_WHEN_READY = "when the work is ready, exit: the run proves and lands it"

_TO_BUILD = """\
Write the test first and see it fail, then change the source until the check passes. Keep the other tests passing.
Never delete, skip or weaken a test, and leave TODO.md and CHANGELOG.md alone.
Do not stage, commit or switch branches. Every new file that git does not ignore is committed, so remove your scratch files.
`todo-flow verify` tries the whole proof, if you are allowed to run it.
When the work is ready, exit. It is then proved and landed for you, and `todo-flow done` is refused."""

_TO_RESOLVE = "A merge has stopped. Resolve the conflicts named above, keeping the work of both sides."

_TO_SPLIT = """\
This task is too big. Write no code: split it into children of five files at most, each with a check that fails until it is done.
Add each with `todo-flow add "TITLE" --parent {task_id} --criteria "WHAT IS TRUE THEN" --run "CHECK"`, then exit."""

_TO_GIVE_UP = (
    f"If you cannot do it, write the reason in one line to the file {GIVE_UP_FILE} in this folder, and exit."
)


def task_brief(task: TaskInfo, lineage: list[TaskInfo], context: Context | None) -> str:
    """Return an agent's input. `lineage` is the task's ancestors and then itself, with their comments."""
    comments = [comment for member in lineage for comment in member.get("comments", ())]
    goals = [
        f"part of {member['id']} · {member['title']}"
        + (f": {member['criteria']}" if member["criteria"] else "")
        for member in reversed(lineage[:-1])
    ]
    so_far = list(context_lines(context)) if context and any(context.values()) else []
    advice = [
        "Read the `ref` first." if task["ref"] else None,
        _TO_RESOLVE if context and context["conflicts"] else None,
        _TO_BUILD if task["state"] == "active" else _TO_SPLIT.format(task_id=task["id"]),
        _TO_GIVE_UP,
    ]
    paragraphs = (
        ["Do this one task, in the current folder. Nobody is there to answer questions."],
        [work_card(task | {"comments": comments}), *goals, *so_far],
        filter(None, advice),
    )
    return "\n\n".join("\n".join(lines) for lines in paragraphs) + "\n"


def advice_for_a_driven_agent(hint: Hint) -> Hint:
    """Return a hint without the commands that an agent is refused if `run` has started it."""
    clauses = clauses_of(hint)
    kept = tuple(
        clause for clause in clauses if isinstance(clause, str) or clause.command in OPEN_TO_A_DRIVEN_AGENT
    )
    if len(kept) == len(clauses):
        return hint
    # A clause brings its punctuation, which may have led to or from one that is gone.
    bare = (
        clause.strip(",;. ") if isinstance(clause, str) else clause.within(clause.clause.strip(",;. "))
        for clause in kept
    )
    return (*((clause, "; ") for clause in bare if clause), EXIT_WHEN_READY)
