"""Adding to the user's files: plain text, .gitattributes, TOML and YAML. What they hold stays as it is."""

from __future__ import annotations

import json
import re
from typing import Any

import tomlkit
import yaml
from tomlkit.container import Container
from tomlkit.items import AoT, Null, Table

from todo_lint.formats.text import BOM, newline, splice
from todo_lint.repo.settings import PYPROJECT, SETTINGS_FILE, apply_keys, may_hold_settings, parse_table
from todo_lint.repo.snapshot import Snapshot
from todo_lint.setup.draft import Action, Draft, LeftAlone, Note, Step, Topic

ATTRIBUTES = ".gitattributes"

_DASH = re.compile(r"(?m)^( *)-\s")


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
# A library that loads and dumps the whole file reindents and rewraps about half of all real configs. So the
# library finds the place and writes our addition, and every byte around that is kept.


def yaml_root(path: str, text: str) -> yaml.Node | None:
    """The last document's nodes, which know their places in the text."""
    try:
        return [None, *yaml.compose_all(text, yaml.SafeLoader)][-1]
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        fault = getattr(error, "problem", None) or str(error).partition("\n")[0]
        place = f"{path}:{mark.line + 1}" if mark else path
        raise LeftAlone(place, f"this is not valid YAML: {fault}", "mend it") from None


def yaml_entries(node: yaml.Node | None) -> dict[str, yaml.Node]:
    """A mapping's values by key; nothing for any other node."""
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return {key.value: value for key, value in pairs if isinstance(key, yaml.ScalarNode)}


def extend_list(text: str, sequence: yaml.Node, items: list[Any]) -> str:
    """Add items to the end of a list, in the list's own style."""
    start, stop = sequence.start_mark.index, sequence.end_mark.index
    if getattr(sequence, "flow_style", False) and sequence.value:
        last = sequence.value[-1].end_mark.index
        words = (item if isinstance(item, str) else json.dumps(item) for item in items)
        return text[:last] + "".join(f", {word}" for word in words) + text[last:]
    if sequence.value:
        # A list with an anchor or a tag starts there, and not at its first dash.
        dash = _DASH.search(text, text.rfind("\n", 0, start) + 1)
        indent = len(dash[1]) if dash else 0
        return _insert(text, _end_of_content(text, stop, indent), items, indent)
    key = text[:start].rstrip(" ")  # before `[]`, or nothing at all
    text = key + text[stop:]
    return _insert(text, text.find("\n", len(key)) + 1 or len(text), items, 2)


def prepend_keys(text: str, mapping: yaml.Node, keys: dict[str, Any]) -> str:
    """Add keys to the start of a top-level mapping."""
    start = mapping.value[0][0].start_mark.index
    if getattr(mapping, "flow_style", False):
        return f"{text[:start]}{json.dumps(keys)[1:-1]}, {text[start:]}"
    return _insert(text, text.rfind("\n", 0, start) + 1, keys, mapping.start_mark.column)


def _end_of_content(text: str, stop: int, indent: int) -> int:
    """Where a block list really ends: before the blank lines and comments that stand above the next key."""
    lines = text[: stop if stop == len(text) else text.rfind("\n", 0, stop) + 1].splitlines(keepends=True)
    while not lines[-1].strip() or lines[-1][: indent + 1].lstrip().startswith("#"):
        lines.pop()
    return sum(map(len, lines))


class _Dumper(yaml.SafeDumper):
    """Lists of words on one line, and other lists indented under their key."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> Any:
        return super().represent_sequence(tag, sequence, all(isinstance(item, str) for item in sequence))


def _insert(text: str, place: int, value: Any, indent: int) -> str:
    """The text with a value written as indented lines at an offset."""
    end = newline(text)
    is_words = isinstance(value, list) and isinstance(value[0], str)
    dumped = yaml.dump(value, Dumper=_Dumper, sort_keys=False, width=200)
    lines = [f"- {word}" for word in value] if is_words else dumped.splitlines()
    head = text[:place]
    if head and not head.endswith("\n"):
        head += end
    return head + "".join(" " * indent + line + end for line in lines) + text[place:]
