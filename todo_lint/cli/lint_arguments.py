"""The command line of `todo-lint`. The hooks' own calls are read without argparse, which is slow to load."""

from __future__ import annotations

from todo_lint.check.run import CHECKS
from todo_lint.cli.terminal import SHELLS
from todo_lint.repo.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser
    from typing import NoReturn

# command: (its positional arguments, optional ones in brackets; what it does)
COMMANDS = {
    "tree": ("[path]", "check the task tree, TODO.md"),
    "changelog": ("[path]", "check the changelog, CHANGELOG.md"),
    "phases": ("[path]", "check the phase plan, .claude/TODO.md"),
    "push": ("[remote] [url]", "check what is being pushed (the pre-push hook)"),
    "message": ("[file]", "check a commit message (the commit-msg hook)"),
    "tests": ("[remote] [url]", "run the project's test command"),
    "verify": ("[remote] [url]", "prove each new archive entry by running its commands"),
    "explain": ("[rule]", "describe a rule with examples, or list them all"),
    "export": ("", "print the three files as JSON"),
    "schema": ("name", "print a published JSON Schema"),
    "claude": ("", "serve a Claude Code hook event from standard input"),
    "statusline": ("", "print one line of progress"),
    "completion": ("shell", "print a completion script for bash or zsh"),
}
_HELP = {
    "path": "another file to check; its companions are looked for beside it",
    "remote": "the remote's name, as git passes it",
    "url": "the remote's address, as git passes it",
    "file": "the file that holds the message",
    "rule": "a code such as I7",
}
_USAGE = """todo-lint [tree|changelog|phases] [PATH] [--base REV | --no-history] [--fix] [--strict]
                 [--format text|json|github]
       todo-lint COMMAND ..."""


class Arguments:
    command: str | None = None
    path: str | None = None
    base: str | None = None
    no_history = fix = strict = False
    format = "text"
    remote: str | None = None
    url: str | None = None
    rule: str | None = None
    file: str | None = None
    name = shell = ""


def parse(words: list[str]) -> Arguments:
    arguments = Arguments()
    if not words:
        return arguments
    if _is_hook_call(words):
        arguments.command = words[0]
        for name, word in zip(COMMANDS[words[0]][0].split(), words[1:], strict=False):
            setattr(arguments, name.strip("[]"), word)
        return arguments
    build_parser().parse_args(_with_command(words), arguments)
    for flag in ("base", "no_history", "fix"):
        commands = (None, *CHECKS, "verify") if flag == "base" else (None, *CHECKS)
        if getattr(arguments, flag) and arguments.command not in commands:
            raise UsageError(
                f"--{flag.replace('_', '-')} does not go with {arguments.command}", "leave it out"
            )
    if arguments.base is not None and (arguments.no_history or not arguments.base):
        raise UsageError("--base needs a revision, and cannot go with --no-history", "give one of the two")
    return arguments


def build_parser() -> ArgumentParser:
    import argparse

    from todo_lint.check.schemas import NAMES

    choices = {"name": NAMES, "shell": SHELLS}

    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            raise UsageError(message, f"see `{self.prog} --help`")

    class Version(argparse.Action):
        def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
            from importlib.metadata import version

            print(f"todo-lint {version('todo-lint')}")
            parser.exit()

    parser = Parser(
        prog="todo-lint",
        usage=_USAGE,
        description="Check TODO.md, CHANGELOG.md and the phase plan, and the change made to them. "
        "With no command, all three are checked.",
        epilog="Exit status: 0 no error, 1 errors, 2 wrong usage or settings.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--version", action=Version, nargs=0, default=argparse.SUPPRESS, help="print the version"
    )
    _add_flags(parser, "tree")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands", prog="todo-lint")
    for command, (positionals, purpose) in COMMANDS.items():
        sub = commands.add_parser(command, help=purpose, description=purpose, allow_abbrev=False)
        for word in positionals.split():
            name = word.strip("[]")
            nargs, metavar = "?" if word != name else None, None if name in choices else name.upper()
            action = sub.add_argument(
                name, nargs=nargs, metavar=metavar, choices=choices.get(name), help=_HELP.get(name)
            )
            if name in ("path", "file"):
                vars(action)["complete"] = {"bash": "_shtab_compgen_files", "zsh": "_files"}
        _add_flags(sub, command)
    return parser


def _add_flags(parser: ArgumentParser, command: str) -> None:
    """Flags may stand before or after the command, so neither parser may write a default over the other."""
    from argparse import SUPPRESS

    def switch(flag: str, purpose: str) -> None:
        parser.add_argument(flag, action="store_true", default=SUPPRESS, help=purpose)

    if command in (*CHECKS, "verify"):
        parser.add_argument(
            "--base", metavar="REV", default=SUPPRESS, help="compare with the merge base of REV"
        )
    if command in CHECKS:
        switch("--no-history", "judge the files alone")
        switch("--fix", "mend the working files where one result is plainly right")
    if command in (*CHECKS, "push", "message", "verify"):
        switch("--strict", "fail on warnings too")
        parser.add_argument(
            "--format", choices=("text", "json", "github"), default=SUPPRESS, help="how to print the findings"
        )


def _is_hook_call(words: list[str]) -> bool:
    if words[0] not in (*CHECKS, "push", "message", "tests") or any(w.startswith("-") for w in words):
        return False
    return len(words) <= len(COMMANDS[words[0]][0].split()) + 1


def _with_command(words: list[str]) -> list[str]:
    """A PATH with no check before it gets the check that its name suggests."""
    for place, word in enumerate(words):
        if word.startswith("-") or words[place - 1 : place] in (["--base"], ["--format"]):
            continue
        if word in COMMANDS:
            break
        folder, _, name = f"/{word}".replace("\\", "/").lower().rpartition("/")
        guess = {"changelog.md": "changelog", "todo.md": "phases" if folder.endswith("/.claude") else "tree"}
        if name in guess:
            return [*words[:place], guess[name], *words[place:]]
        from todo_lint.formats.text import nearest

        close = nearest(word, COMMANDS)
        hint = (
            f"did you mean {close[0]}?" if close else "name a check before a path, or see `todo-lint --help`"
        )
        raise UsageError(f"unknown command {word}", hint)
    return words
