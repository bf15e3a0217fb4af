"""Additions to YAML as text. Loading and dumping would lose its comments and layout."""

from __future__ import annotations

import json
from typing import Any

import yaml

from todo_lint.formats.text import newline
from todo_lint.setup.draft import left_alone


def compose(path: str, text: str) -> yaml.Node | None:
    """The last document's nodes, which know their places in the text."""
    try:
        return [None, *yaml.compose_all(text, yaml.SafeLoader)][-1]
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        fault = getattr(error, "problem", None) or str(error).partition("\n")[0]
        place = f"{path}:{mark.line + 1}" if mark else path
        raise left_alone(place, f"this is not valid YAML: {fault}", "mend it") from None


def entries(node: yaml.Node | None) -> dict[str, yaml.Node]:
    """A mapping's values by key; nothing for any other node."""
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return {key.value: value for key, value in pairs if isinstance(key, yaml.ScalarNode)}


def extend(text: str, sequence: yaml.Node, items: list[Any]) -> str:
    """Add items to the end of a list, in the list's own style."""
    start, stop = sequence.start_mark.index, sequence.end_mark.index
    if getattr(sequence, "flow_style", False) and sequence.value:
        last = sequence.value[-1].end_mark.index
        words = (item if isinstance(item, str) else json.dumps(item) for item in items)
        return text[:last] + "".join(f", {word}" for word in words) + text[last:]
    if sequence.value:
        dash = text.rfind("-", 0, sequence.value[0].start_mark.index)
        indent = dash - text.rfind("\n", 0, dash) - 1
        return _insert(text, _end_of_content(text, stop, indent), items, indent)
    key = text[:start].rstrip(" ")  # before `[]`, or nothing at all
    text = key + text[stop:]
    return _insert(text, text.find("\n", len(key)) + 1 or len(text), items, 2)


def prepend(text: str, mapping: yaml.Node, keys: dict[str, Any]) -> str:
    """Add keys to the start of a top-level mapping."""
    start = mapping.value[0][0].start_mark.index
    if getattr(mapping, "flow_style", False):
        return f"{text[:start]}{json.dumps(keys)[1:-1]}, {text[start:]}"
    return _insert(text, text.rfind("\n", 0, start) + 1, keys, mapping.start_mark.column)


def _end_of_content(text: str, stop: int, indent: int) -> int:
    """A block list reaches to the next key. The blank lines and comments above that key are not its own."""
    lines = text[: stop if stop == len(text) else text.rfind("\n", 0, stop) + 1].splitlines(keepends=True)
    while not lines[-1].strip() or lines[-1][: indent + 1].lstrip().startswith("#"):
        lines.pop()
    return sum(map(len, lines))


class _Dumper(yaml.SafeDumper):
    """Lists of words on one line, and other lists indented under their key."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> Any:
        return super().represent_sequence(tag, sequence, all(isinstance(one, str) for one in sequence))


def _insert(text: str, place: int, value: Any, indent: int) -> str:
    end = newline(text)
    is_words = isinstance(value, list) and isinstance(value[0], str)
    dumped = yaml.dump(value, Dumper=_Dumper, sort_keys=False, width=200)
    lines = [f"- {word}" for word in value] if is_words else dumped.splitlines()
    head = text[:place] + end * (place > 0 and text[place - 1] != "\n")
    return head + "".join(" " * indent + line + end for line in lines) + text[place:]
