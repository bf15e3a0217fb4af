"""Files that hold both source and tests, and putting one version's tests on another's source."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Protocol

from todo_lint.formats.text import Pattern

_INLINE_TEST = Pattern(
    r"#\[(\w+::)*test\b|^\s*>>> |^def test_|^\s*//[/!] *```|import\.meta\.vitest", re.MULTILINE
)


class Mixture(Protocol):
    """One kind of mixed file."""

    @property
    def is_settings(self) -> bool:
        """Whether its test part is a runner's settings, and not tests."""

    def tests_of(self, text: str) -> str:
        """Return the test part, which is empty if there is none."""

    def graft(self, source: str, tests: str) -> str:
        """Return the first version with the second's test part, as far as that has a place in it."""


def mixture_of(path: str) -> Mixture | None:
    name = path.rpartition("/")[2]
    return _MIXTURES.get(name) or _MIXTURES.get("*." + name.rpartition(".")[2])


def holds_inline_tests(text: str) -> bool:
    """Say whether a source file has tests in it, whether or not they can be taken out."""
    return bool(_INLINE_TEST.search(text))


@dataclass(frozen=True)
class _Part:
    """A stretch of whole lines that is a test, or is where another version may have one."""

    key: str  # what it is known by in every version
    start: int
    end: int
    is_test: bool = True
    stands_alone: bool = True  # it may go at the end of a version that has no place for it


@dataclass(frozen=True)
class _Text:
    """A kind of file whose test part is some stretches of its text."""

    find_parts: Callable[[str], Iterator[_Part]]
    is_settings: bool = False

    def tests_of(self, text: str) -> str:
        parts = self._parts(text).values()
        return "".join(text[part.start : part.end].rstrip() + "\n" for part in parts if part.is_test)

    def graft(self, source: str, tests: str) -> str:
        ours, theirs = self._parts(source), self._parts(tests)
        pieces, position = [], 0
        for key, part in ours.items():
            other = theirs.pop(key, None)
            if part.is_test or (other and other.is_test):
                pieces += [source[position : part.start], _lines(tests, other) if other else ""]
                position = part.end
        pieces.append(source[position:])
        pieces += ["\n" + _lines(tests, part) for part in theirs.values() if part.stands_alone]
        return "".join(pieces)

    def _parts(self, text: str) -> dict[tuple[str, int], _Part]:
        """Return the parts in the order of the text, less any that lies within another."""
        found, seen, position = {}, Counter[str](), 0
        for part in sorted(self.find_parts(text), key=lambda part: (part.start, -part.end)):
            if part.start >= position:
                found[part.key, seen[part.key]] = part
                seen[part.key] += 1
                position = part.end
        return found


def _lines(text: str, part: _Part) -> str:
    stretch = text[part.start : part.end]
    return stretch if stretch.endswith("\n") or not stretch else stretch + "\n"


_TABLE_HEADER = Pattern(r"^\[\[?([^\]\n,]+)\]\]?[ \t]*(?:[#;].*)?\r?$", re.MULTILINE)


def _tables(names: str) -> _Text:
    """Describe a TOML or INI file in which the tables with these names belong to a runner."""
    wanted = re.compile(rf"({names})([.:].*)?")

    def find_parts(text: str) -> Iterator[_Part]:
        headers = list(_TABLE_HEADER.finditer(text))
        ends = [*(header.start() for header in headers[1:]), len(text)]
        for header, end in zip(headers, ends, strict=False):
            if wanted.fullmatch(name := header[1].strip()):
                yield _Part(name, header.start(), end)

    return _Text(find_parts, is_settings=True)


def _docstrings(text: str) -> Iterator[_Part]:
    """Find the docstring of the module and of each definition, or the place for one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n|$)", text)
    offsets = [0, *accumulate(map(len, lines))]
    definitions = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    owners: list[tuple[str, ast.Module | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef]]
    owners = [("", module)]
    for name, owner in owners:
        owners += [(f"{name}.{node.name}", node) for node in owner.body if isinstance(node, definitions)]
        docstring = ast.get_docstring(owner)
        # A body cannot lose its only statement.
        if len(owner.body) <= (docstring is not None):
            continue
        first = owner.body[0]
        line = min(node.lineno for node in (first, *getattr(first, "decorator_list", ()))) - 1
        if not lines[line][: first.col_offset].strip():
            end = line if docstring is None else first.end_lineno or line
            yield _Part(name, offsets[line], offsets[end], ">>>" in (docstring or ""), stands_alone=False)


_RUST_TOKEN = Pattern(
    r"""//[^\n]* | /\*.*?\*/ | \bb?r(\#*)".*?"\1 | "(?:\\.|[^"\\])*" | '(?:\\.[^']*|[^'\\])' | [{}()\[\];]""",
    re.VERBOSE | re.DOTALL,
)
_RUST_ATTRIBUTES = Pattern(r"(?:^(?:#\[|///).*\n?)+", re.MULTILINE)
_RUST_FOR_TESTS = Pattern(r"^#\[(cfg\((all\()?test\b|(\w+::)*test\b)", re.MULTILINE)
_RUST_NAME = r"(?:fn|mod|struct|enum|trait|type|macro_rules!) +\w+"
_RUST_ITEM = Pattern(
    rf"^((?:[ \t]*///.*\n)*)(?:[ \t]*#\[.*\n)*[ \t]*(?:[a-z]+(?:\([\w: ]+\))? )*?({_RUST_NAME})", re.MULTILINE
)
_RUST_MODULE_COMMENT = Pattern(r"(?:^//!.*\n)+", re.MULTILINE)


def _rust_parts(text: str) -> Iterator[_Part]:
    """Find the outermost items that exist only for tests, and the comments that may hold examples."""
    for attributes in _RUST_ATTRIBUTES.finditer(text):
        if _RUST_FOR_TESTS.search(attributes[0]):
            end = _end_of_rust_item(text, attributes.start())
            name = re.search(_RUST_NAME, text[attributes.start() : end])
            yield _Part(f"test {name[0] if name else ''}", attributes.start(), end)
    for item in _RUST_ITEM.finditer(text):
        yield _Part(item[2], *item.span(1), is_test="```" in item[1], stands_alone=False)
    if comment := _RUST_MODULE_COMMENT.search(text):
        yield _Part("//!", *comment.span(), is_test="```" in comment[0], stands_alone=False)


def _end_of_rust_item(text: str, start: int) -> int:
    depth = 0
    for token in _RUST_TOKEN.finditer(text, start):
        depth += (token[0] in ("{", "(", "[")) - (token[0] in ("}", ")", "]"))
        if depth == 0 and token[0] in ("}", ";"):
            return text.find("\n", token.end()) + 1 or len(text)
    return len(text)


class _PackageJson:
    """Its test part is the runners' keys and the test scripts."""

    is_settings = True
    _RUNNERS = ("jest", "mocha", "vitest", "ava", "tap", "nyc", "c8")
    _SCRIPT = re.compile(r"(pre|post)?test([:-].*)?")

    def tests_of(self, text: str) -> str:
        runners, scripts = self._test_keys(self._load(text))
        return json.dumps([runners, scripts], sort_keys=True) if runners or scripts else ""

    def graft(self, source: str, tests: str) -> str:
        package = self._load(source)
        old_runners, old_scripts = self._test_keys(package)
        runners, scripts = self._test_keys(self._load(tests))
        kept = {key: value for key, value in package.items() if key not in old_runners}
        others = {name: line for name, line in package["scripts"].items() if name not in old_scripts}
        return json.dumps(kept | runners | {"scripts": others | scripts}, indent=2) + "\n"

    def _test_keys(self, package: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        scripts = {name: line for name, line in package["scripts"].items() if self._SCRIPT.fullmatch(name)}
        return {key: package[key] for key in self._RUNNERS if key in package}, scripts

    def _load(self, text: str) -> dict[str, Any]:
        try:
            package = json.loads(text.removeprefix("\ufeff"))
            return {**package, "scripts": {**package.get("scripts", {})}}
        except (ValueError, TypeError, AttributeError, RecursionError):
            return {"scripts": {}}


_MIXTURES: dict[str, Mixture] = {
    "pyproject.toml": _tables(r"tool\.(pytest|tox|coverage|hatch\.envs\.hatch-test)"),
    "setup.cfg": _tables(r"tool:pytest|tox|testenv|coverage"),
    "Cargo.toml": _tables(r"test|dev-dependencies|profile\.test"),
    "bunfig.toml": _tables(r"test"),
    "package.json": _PackageJson(),
    "*.py": _Text(_docstrings),
    "*.rs": _Text(_rust_parts),
}
