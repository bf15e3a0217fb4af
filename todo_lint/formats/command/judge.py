"""Whether a command may verify a task at all, and how well it does."""

from __future__ import annotations

from functools import lru_cache

from todo_lint.formats.command.calls import (
    REMEMBERED,
    Call,
    Segment,
    flatten,
    listed,
    program_name,
    take_apart,
)
from todo_lint.formats.command.forbidden import harm_in
from todo_lint.formats.command.runners import (
    CHECK,
    CONFIGURED,
    HELPER,
    LOOK,
    Runner,
    idle_option,
    name_filter,
    runner_of,
    runs_tests,
)
from todo_lint.formats.command.shell import ShellError
from todo_lint.formats.command.status import can_fail
from todo_lint.formats.tree.model import PLACEHOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence


_USE_A_TEST = "name a command that fails until the task is done, such as `pytest tests/test_export.py`"
_NO_COMMAND = listed("manual,manually,n/a,none,tbd,todo,...,…")
_OPERATORS = listed("=,==,===,!=,!==,+=,:=")
_ALWAYS_FETCH = listed(
    "uvx,bunx,pnpx,bun x,pnpm dlx,yarn dlx,uv tool run,uv tool install,uv pip install,uv add,pipx run,"
    "pipx install,pip install,poetry add,conda install,npm install,npm i,npm add,pnpm install,pnpm i,"
    "pnpm add,yarn install,yarn add,bun install,bun add,gem install,cargo install,go install,go get,"
    "composer require,"
    "dotnet tool install,apt install,apt-get install,brew install"
)
_FETCH_UNDER = {"npx": "-y --yes", "npm exec": "-y --yes", "npm x": "-y --yes", "uv run": "--with"}


class Flaw:
    """What is wrong with a command, under which rule, and what to do about it."""

    __slots__ = ("code", "hint", "message")

    def __init__(self, code: str, message: str, hint: str) -> None:
        self.code = code
        self.message = message
        self.hint = hint


@lru_cache(maxsize=REMEMBERED)
def refusal(command: str) -> Flaw | None:
    """Why the command must not be run as a check: I10 if it is forbidden, I3 if it proves nothing."""
    shown = _quoted(command)
    try:
        chain = take_apart(command)
        found = harm_in(chain)
    except ShellError as error:
        message = f"{shown} is not a shell command: {_shortened(str(error))}"
        return Flaw("I3", message, f"mend its quoting, or {_USE_A_TEST}")
    if found:
        words, (harm, hint) = found
        return Flaw("I10", f"{shown} is forbidden: {_shortened(words)} {harm}", hint)
    if command.strip().lower() in _NO_COMMAND:
        return Flaw("I3", f"{shown} checks nothing", _USE_A_TEST)
    if chain and _is_code(chain[0]):
        hint = "keep backticks for commands to run; write criteria as plain text, and code as a test"
        return Flaw("I3", f"{shown} is code, not a shell command", hint)
    if not can_fail(chain):
        return Flaw("I3", f"{shown} cannot fail", f"let the status of a test decide: {_USE_A_TEST}")
    return None


def _is_code(first: Segment) -> bool:
    """Whether a command's first step is an expression or an option, such as `rows == 3` or `--verbose`."""
    if not first.calls or len(first.calls) > 1 or runner_of(first):
        return False
    name, args = first.call.typed, first.call.args
    return (
        name.startswith(("-", "{", "["))
        or (bool(args) and args[0] in _OPERATORS)
        or any(target.startswith("=") for _, target in first.step.redirects)  # the shell's reading of >=
    )


def weaknesses(commands: Sequence[str], runners: Sequence[str] = ()) -> list[tuple[int, Flaw]]:
    """The warnings for all the commands of one `Done when`, each with the index of its command.

    `runners` are further known programs, perhaps with their first arguments. A refused command gets none.
    """
    found: list[tuple[int, Flaw]] = []
    only_looks = bool(commands)
    seen = set()
    for index, command in enumerate(commands):
        if command in seen:
            continue
        seen.add(command)
        looks, flaws = _weighed(command, tuple(runners))
        only_looks = only_looks and looks
        found += [(index, flaw) for flaw in flaws]
    if only_looks:
        message = "`Done when` only checks that text or files exist"
        return [(0, Flaw("W1", message, "add a command that runs the behaviour, such as a test"))]
    return found


def looks_like_check(text: str, runners: Sequence[str] = ()) -> bool:
    """Whether quoted code would run tests, or a linter or a build. Alone, `next` or `diff` is just a word."""
    for segment in () if refusal(text) else flatten(take_apart(text)):
        runner = _runner(segment, tuple(runners))
        if runs_tests(segment.call, runner) or (runner and runner.kind == CHECK and " " in text):
            return True
    return False


@lru_cache(maxsize=REMEMBERED)
def _weighed(command: str, runners: tuple[str, ...]) -> tuple[bool, list[Flaw]]:
    """Whether the command only looks at files, and its first flaw under each rule."""
    if command.strip() == PLACEHOLDER or refusal(command):
        return False, []
    known = {segment: _runner(segment, runners) for segment in flatten(take_apart(command))}
    kinds = {runner and runner.kind for runner in known.values()}
    flaws: dict[str, Flaw] = {}
    for flaw in _flaws(_quoted(command), known, only_helps=kinds == {HELPER}):
        flaws.setdefault(flaw.code, flaw)
    return kinds - {HELPER} == {LOOK}, list(flaws.values())


def _runner(segment: Segment, runners: tuple[str, ...]) -> Runner | None:
    """The table's runner, unless the settings name a program that the table takes for none."""
    runner = runner_of(segment)
    is_runner = runner and runner.kind not in (HELPER, LOOK)
    if not is_runner and any(_is_named(call, name.split()) for name in runners for call in segment.calls):
        return CONFIGURED
    return runner


def _is_named(call: Call, words: list[str]) -> bool:
    if not words or call.program != program_name(words[0]):
        return False
    return call.args[: len(words) - 1] == words[1:]


def _flaws(shown: str, known: dict[Segment, Runner | None], only_helps: bool) -> Iterator[Flaw]:
    keeps_status = any(segment.call.program == "set" and "pipefail" in segment.call.args for segment in known)
    for segment, runner in known.items():
        call = segment.call
        if fetcher := next(filter(None, map(_fetcher, segment.calls)), ""):
            hint = "install it beforehand from the lockfile (setting `setup`), and run the installed copy"
            yield Flaw("W6", f"{shown} may download and run code through {fetcher}", hint)
        elif not runner or (only_helps and call.program not in ("", "cd")):
            name = _shortened(call.typed)
            message = f"{shown} runs {name}, which is no known test, lint, type-check or build runner"
            yield Flaw("W3", message, f"use a known runner, or add {name} to the `runners` setting")
        if option := idle_option(call, runner):
            yield Flaw("W7", f"{shown} can pass with no test run, because of {option}", f"remove {option}")
        elif runner and (option := name_filter(call, runner)):
            message = (
                f"{shown} chooses tests by a name filter ({_shortened(option)}), which may match nothing"
            )
            yield Flaw("W2", message, "name a test file or a full test ID, which fails when it is missing")
        if segment.is_piped and not keeps_status and runs_tests(call, runner):
            message = f"{shown} pipes {call.program} into another command, which hides its exit status"
            yield Flaw("W4", message, "run the tests without the pipe")


def _fetcher(call: Call) -> str:
    """The words with which a call fetches a package, unless a lockfile pins what it gets."""
    for name in call.names:
        if name in _ALWAYS_FETCH and not call.option("--frozen-lockfile --immutable --offline --no-index"):
            is_local = name == "go install" and "@" not in call.names[0]
            return "" if is_local else name
        if name in _FETCH_UNDER and (option := call.option(_FETCH_UNDER[name])):
            return f"{name} {option}"
        if name in ("go run", "deno run"):
            target = next(iter(call.operands()[1:]), "")
            return name if "@" in target or target.startswith(("http:", "https:", "npm:", "jsr:")) else ""
    return ""


def _quoted(text: str) -> str:
    return f"`{_shortened(text)}`"


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 80 else line[:79] + "…"
