"""Reading the command line of `todo-flow`."""

from __future__ import annotations

import argparse

from todo_lint.cli.flow_arguments import COMMANDS, COMMON
from todo_lint.store.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, NoReturn

    from todo_lint.cli.flow_arguments import Argument


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(message, f"see `{self.prog} --help`")


def parse(words: list[str]) -> tuple[str, dict[str, Any]]:
    """The command and the arguments that were given. Building only its own parser saves milliseconds."""
    takes_value = ("--as", "--remote")
    place = next(
        (n for n, word in enumerate(words) if word[:1] != "-" and not (n and words[n - 1] in takes_value)),
        None,
    )
    if place is None:
        whole_parser().parse_args(words)
        raise Refusal("no command was given", "see `todo-flow --help`")
    name = words[place]
    if name not in COMMANDS:
        from todo_lint.formats.text import nearest

        near = "".join(f"did you mean `todo-flow {one}`? Otherwise " for one in nearest(name, COMMANDS))
        raise Refusal(f"there is no command {name}", f"{near}see `todo-flow --help`")
    parser = _fill(
        _Parser(prog=f"todo-flow {name}", description=COMMANDS[name][1], allow_abbrev=False),
        COMMANDS[name][2],
    )
    given = vars(parser.parse_args(_joined(words[:place] + words[place + 1 :], COMMANDS[name][2])))
    return name, {key: one for key, one in given.items() if one is not None and one is not False}


def _joined(words: list[str], arguments: tuple[Argument, ...]) -> Iterator[str]:
    """`-m -x` as `-m=-x`: argparse would take a value with a leading dash for an option."""
    options = {
        name: "metavar" in details
        for names, details in (*arguments, *COMMON)
        for name in names
        if name[0] == "-"
    }
    rest = iter(words)
    for word in rest:
        if word == "--":
            yield from (word, *rest)
        elif options.get(word) and (following := next(rest, None)) is not None:
            yield from (
                [f"{word}={following}"]
                if following[:1] == "-" and following not in options
                else [word, following]
            )
        else:
            yield word


def whole_parser() -> argparse.ArgumentParser:
    from importlib.metadata import version

    parser = _fill(_Parser(prog="todo-flow", description="Take a task from claim to merge."), ())
    parser.add_argument("--version", action="version", version=f"todo-flow {version('todo-lint')}")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, (_, purpose, arguments) in COMMANDS.items():
        _fill(commands.add_parser(name, help=purpose), arguments)
    return parser


def _fill(parser: argparse.ArgumentParser, arguments: tuple[Argument, ...]) -> argparse.ArgumentParser:
    for names, options in (*arguments, *COMMON):
        parser.add_argument(*names, **options)
    return parser
