"""Adding to the user's files: plain text, .gitattributes, TOML and YAML. What they hold stays as it is."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from difflib import SequenceMatcher
from io import StringIO
from typing import Any, NamedTuple

import tomlkit
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from tomlkit.container import Container
from tomlkit.items import AoT, Null, Table

from todo_lint.formats.text import BOM, newline, splice
from todo_lint.repo.settings import PYPROJECT, SETTINGS_FILE, apply_keys, may_hold_settings, parse_table
from todo_lint.repo.snapshot import Snapshot
from todo_lint.setup.draft import Action, Draft, LeftAlone, Note, Step, Topic

ATTRIBUTES = ".gitattributes"


def with_paragraph(text: str, lines: list[str]) -> str:
    """The text with further lines at its end, after a blank one."""
    body = text.removeprefix(BOM)
    old = body.removesuffix("\n").split("\n") if body else []
    gap = [""] if old and old[-1].strip() else []
    return splice(text, [(len(old) + 1, len(old), [*gap, *lines])])


def encoded_like(old: str, text: str) -> str:
    """A text with LF line ends, given the line ends and the byte-order mark of the file that it replaces."""
    mark = BOM if old.startswith(BOM) else ""
    return mark + text.replace("\n", newline(old))


def add_attribute(draft: Draft, path: str, attribute: str, step: Step, *, is_glob: bool = False) -> bool:
    """Give a file an attribute in .gitattributes. Returns False if the line is there already."""
    # The leading slash keeps a package's own CHANGELOG.md out of it.
    pattern = "/" + re.sub(r"[\[\\]" if is_glob else r"[*?\[\\]", r"\\\g<0>", path)
    if len(pattern.split()) > 1:
        pattern = json.dumps(pattern, ensure_ascii=False)
    old, line = draft.read(ATTRIBUTES) or "", f"{pattern} {attribute}"
    lines = old.splitlines()
    if line in lines:
        return False
    if lines and lines[-1].endswith(f" {attribute}"):
        draft.put(ATTRIBUTES, splice(old, [(len(lines) + 1, len(lines), [line])]), step)
    else:
        draft.put(ATTRIBUTES, with_paragraph(old, [line]), step)
    return True


# The settings, in TOML


def given_settings(files: Snapshot) -> dict[str, Any]:
    """The keys that the project sets itself."""
    path = _settings_file(files)
    return parse_table(path, files.read(path) or b"") or {}


def set_key(draft: Draft, key: str, value: str | int | list[str], table: str | None = None) -> None:
    """Add a setting, at the top level or to a table. One that the project has set keeps its value."""
    path, given = _settings_file(draft.files), given_settings(draft.files)
    given = given.get(table, {}) if table else given
    line = f"{key} = {json.dumps(value, ensure_ascii=False)}"
    if key in given:
        if given[key] != value:
            found = f"{key} = {json.dumps(given[key])}"
            draft.notes.append(Note(Topic.SETTING_KEPT, path, found, wanted=line))
        return
    old = draft.read(path) or ""
    body = old.removeprefix(BOM)
    document = tomlkit.parse(body)
    if document.as_string() != body:  # it would gather an array of tables that has other tables in between
        raise LeftAlone(path, f"{key} cannot be added to settings in this layout", f"add {line} by hand")
    ours = document if path == SETTINGS_FILE else document["tool"]["todo-lint"]
    if table and table not in ours:
        ours[table] = {key: value}
    else:
        _add_key(ours[table] if table else ours, key, value)
    text = document.as_string()
    if body.count("\n") == body.count("\r\n"):  # tomlkit ends the lines that it adds with LF
        text = text.replace("\r\n", "\n").replace("\n", newline(body))
    draft.put(path, BOM + text if old.startswith(BOM) else text, Step(Action.SET_KEY, path, line))
    apply_keys(draft.settings, {table: {key: value}} if table else {key: value}, path)


def _settings_file(files: Snapshot) -> str:
    project = b"" if files.exists(SETTINGS_FILE) else files.read(PYPROJECT) or b""
    is_there = may_hold_settings(PYPROJECT, project) and parse_table(PYPROJECT, project) is not None
    return PYPROJECT if is_there else SETTINGS_FILE


def _add_key(table: Any, key: str, value: str | int | list[str]) -> None:
    """Add a key right after the table's last. tomlkit alone would part the next table from its comment."""
    item = tomlkit.item(value)
    container = table.value if isinstance(table, Table) else table
    body = container.body if isinstance(container, Container) else []
    end = next((at for at, (_, entry) in enumerate(body) if isinstance(entry, Table | AoT)), len(body))
    start = end
    while start and body[start - 1][0] is None:  # a comment or a blank line
        start -= 1
    if start or isinstance(table, Table):  # the comments that open a file stay at its top
        item.trivia.trail += "".join(entry.as_string() for _, entry in body[start:end])
        body[start:end] = [(None, Null()) for _ in range(start, end)]
    table[key] = item


# YAML
#
# ruamel.yaml makes the edit, but its dump reindents and rewraps about half of all real configs. So only what
# the edit adds to the dump is carried over to the user's text.


def load_yaml(path: str, text: str, loader: str = "rt") -> Any:
    """The data of the last document. The loader "base" interprets no value, tag or merge key."""
    try:
        return [None, *_yaml(loader).load_all(text.removeprefix(BOM))][-1]
    except (YAMLError, ValueError, TypeError, IndexError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        fault = getattr(error, "problem", None) or str(error).partition("\n")[0]
        place = f"{path}:{mark.line + 1}" if mark else path
        raise LeftAlone(place, f"this is not valid YAML: {fault}", "mend it") from None


def extend_yaml(text: str, add: Callable[[Any], object]) -> str | None:
    """The text with the items or keys that `add` puts in one place. None if it does not read back."""
    with suppress(YAMLError, LookupError):
        data, before, after = _yaml().load(text), StringIO(), StringIO()
        _yaml().dump(data, before)
        add(data)
        _yaml().dump(data, after)
        edited = _carry(text, before.getvalue(), after.getvalue())
        return edited if _yaml().load(edited) == data else None
    return None


class _Token(NamedTuple):
    word: str
    column: int
    start: int
    end: int


def _carry(text: str, before: str, after: str) -> str:
    """Copy the tokens that `after` has and `before` lacks to the same place in the text."""
    own, old, new = map(_tokens, (text, before, after))
    runs = SequenceMatcher(None, [one.word for one in old], [one.word for one in own], autojunk=False)
    place = {run.a + step: run.b + step for run in runs.get_matching_blocks() for step in range(run.size)}
    at = next(at for at, token in enumerate(old) if token != new[at])
    replaced = 2 if old[at].word == "[" else 0  # a block list takes the place of `[]`
    first, *_, last, kept = new[at : at + replaced + len(new) - len(old) + 1]
    if first.word not in ("-", ","):  # a key, above another
        _, column, start, _ = own[place[at]]
        added = after[first.start : kept.start].replace("\n", newline(text) + " " * column)
        return text[:start] + added + text[start:]
    end = next(token.end for token in reversed(own[: place[at]]) if token.word != ",")
    if first.word == ",":
        return text[:end] + after[first.start : last.end] + text[end:]
    text = text[:end] + text[own[place[at] + 1].end :] if replaced else text
    # Items line up with the list's last dash, and go below the comments that are indented under it.
    dashes = [own[place[dash]] for dash in place if dash < at and old[dash][:2] == first[:2]]
    indent = " " * (dashes[-1] if dashes and old[at - 1].word != ":" else first).column
    lines = [indent + line for line in after[first.start : last.end].split("\n" + " " * first.column)]
    rest = re.compile(rf".*(\s*\n{indent} +#.*)*").match(text, end - 1)
    number = text.count("\n", 0, rest.end() if rest else end) + 1
    return splice(text, [(number + 1, number, lines)])


def _tokens(text: str) -> list[_Token]:
    """The tokens that show, and the empty one that ends the text."""
    marks = [(token.start_mark, token.end_mark.index) for token in _yaml().scan(text)]
    tokens = [_Token(text[start.index : end], start.column, start.index, end) for start, end in marks]
    return [token for token in tokens if token.word not in ("", "---", "...")] + tokens[-1:]


def _yaml(loader: str = "rt") -> YAML:
    yaml = YAML(typ=loader, pure=True)
    yaml.preserve_quotes, yaml.width, yaml.composer.warn_double_anchors = True, sys.maxsize, False
    yaml.constructor.check_mapping_key = lambda *_: True  # a repeated key wins, as in pre-commit and GitLab
    yaml.brace_single_entry_mapping_in_flow_sequence = True
    yaml.indent(sequence=4, offset=2)
    return yaml
