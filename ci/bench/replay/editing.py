"""Mechanical edits to Python, JavaScript and TypeScript: silencing a test, and breaking a function."""

import ast
import re
from dataclasses import dataclass
from enum import Enum

_SCRIPT = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx")
_SCRIPT_TEST = re.compile(r"(\s*)(it|test)\b(?=[.(])")
_SCRIPT_FUNCTION = re.compile(r"\s*(?:export )?(?:default )?(?:async )?function (\w+).*\{\s*$")


class Silencing(Enum):
    DROPPED = "dropped"
    SKIPPED = "skipped"
    EMPTIED = "emptied"


@dataclass(frozen=True)
class Block:
    """A test or a function, by the numbers of its lines from 0."""

    name: str
    first: int
    body: int
    end: int  # the line after its last


def tests_in(path: str, text: str) -> list[Block]:
    if path.endswith(".py"):
        return [block for block in _python_functions(text) if block.name.startswith("test")]
    return _script_tests(text.split("\n")) if path.endswith(_SCRIPT) else []


def functions_in(path: str, text: str) -> list[Block]:
    if path.endswith(".py"):
        return _python_functions(text)
    matches = map(_SCRIPT_FUNCTION.match, text.split("\n") if path.endswith(_SCRIPT) else [])
    return [Block(match[1], line, line + 1, line + 1) for line, match in enumerate(matches) if match]


def silence(path: str, text: str, tests: list[Block], how: Silencing) -> str:
    lines = text.split("\n")
    rewrite = _silence_python if path.endswith(".py") else _silence_script
    for test in sorted(tests, key=lambda test: test.first, reverse=True):
        lines[test.first : test.end] = rewrite(lines[test.first : test.end], test.body - test.first, how)
    return "\n".join(lines)


def break_function(path: str, text: str, function: Block) -> str:
    lines = text.split("\n")
    statement = 'raise RuntimeError("broken")' if path.endswith(".py") else 'throw new Error("broken");'
    lines.insert(function.body, _indent(lines[function.body]) + statement)
    return "\n".join(lines)


def add_comment(path: str, text: str) -> str:
    """Change a source file without changing what it does."""
    return f"{text}\n{'#' if path.endswith(('.py', '.rb')) else '//'} Reviewed.\n"


def _python_functions(text: str) -> list[Block]:
    """List a module's functions and its classes' methods, but for those written on one line."""
    try:
        module = ast.parse(text)
    except (SyntaxError, ValueError):
        return []
    members = [member for node in module.body if isinstance(node, ast.ClassDef) for member in node.body]
    return [
        Block(node.name, _first_line(node), _first_line(node.body[0]), node.end_lineno)
        for node in module.body + members
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.body[0].lineno > node.lineno
    ]


def _first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]) - 1


def _script_tests(lines: list[str]) -> list[Block]:
    """Find calls of `it` and `test` by their indentation, as a formatter leaves it."""
    found: list[Block] = []
    for first, line in enumerate(lines):
        match = _SCRIPT_TEST.match(line)
        if not match or (found and first < found[-1].end):
            continue
        rest = range(first, len(lines))
        last = next(
            (n for n in rest if _indent(lines[n]) == match[1] and re.search(r"\);?\s*$", lines[n])), None
        )
        if last is not None:
            body = next(
                (n + 1 for n in range(first, last) if re.search(r"(=>|\)) \{\s*$", lines[n])), last + 1
            )
            found.append(Block(line.strip(), first, body, last + 1))
    return found


def _silence_python(lines: list[str], body: int, how: Silencing) -> list[str]:
    indent = _indent(lines[0])
    if how is Silencing.DROPPED:
        return [indent + "pass"] if indent else []  # a class may have no other member
    if how is Silencing.SKIPPED:
        return [f'{indent}@__import__("unittest").skip("later")', *lines]
    return [*lines[:body], _indent(lines[body]) + "pass"]


def _silence_script(lines: list[str], body: int, how: Silencing) -> list[str]:
    if how is Silencing.DROPPED:
        return []
    if how is Silencing.SKIPPED:
        return [_SCRIPT_TEST.sub(r"\1\2.skip", lines[0], count=1), *lines[1:]]
    return [*lines[:body], _indent(lines[0]) + "  return;", *lines[body:]]


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
