"""What `init` adds to TOML and YAML, byte for byte."""

import pytest

from todo_lint.repo.settings import Settings
from todo_lint.setup.draft import Draft
from todo_lint.setup.edits import extend_yaml, set_key

OWN, PROJECT = ".todo-lint.toml", "pyproject.toml"
KEY = 'remote = "up"'
STYLES = {"lf": str, "crlf and a mark": lambda text: "\ufeff" + text.replace("\n", "\r\n")}


@pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)
@pytest.mark.parametrize(
    ("path", "before", "added", "after"),
    [
        (OWN, "# Ours.\n", f"{KEY}\n", ""),
        (OWN, "base   = 'main'  # why\n", f"{KEY}\n", "\n# About rules.\n[rules]\n  W3 = 'off'\n"),
        (PROJECT, "[tool.todo-lint] # ours\n", f"{KEY}\n", "\n# About ruff.\n[tool.ruff]\n"),
        (PROJECT, "[tool.'todo-lint']\nbase = 'main'\n", f"{KEY}\n", "# About x.\n[x]\ny = [ 1,\n 2 ]\n"),
        (PROJECT, "[project]\n\n", f"[tool.todo-lint]\n{KEY}\n\n", "[tool.todo-lint.rules]\nW3 = 'off'\n"),
        (PROJECT, "[tool]\ntodo-lint.base = 'main'\n", f"todo-lint.{KEY}\n", "\n[x]\n"),
        (PROJECT, "[tool]\ntodo-lint = {base = 'main'", f",{KEY}", "}  # inline\n"),
    ],
)
def test_a_setting_is_all_that_changes(folder, style, path, before, added, after):
    folder.write({path: style(before + after)})
    draft = Draft(str(folder.path), Settings())
    set_key(draft, "remote", "up")
    assert draft.read(path) == style(before + added + after)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "added", "after"),
    [
        ("repos:\n-   repo: 'a'   # why\n", "- repo: b\n", "\n# About CI.\nci: {a: [ 1,\n  2 ]}\n"),
        ("repos:\n  - # a well-known one\n    repo: a\n", "  - repo: b\n", ""),
        ("repos: &all-of-them\n  - &one {repo: a}\n  - *one\n", "  - repo: b\n", "x: 1\n"),
        ("repos:\n- repo: |\n    # text\n", "- repo: b\n", "# last\n"),
        ("repos: [ {repo: a}", ", {repo: b}", " ]  # flow\n"),
    ],
)
def test_a_list_item_is_all_that_changes(end, before, added, after):
    text = (before + after).replace("\n", end)
    edited = extend_yaml(text, lambda data: data["repos"].append({"repo": "b"}))
    assert edited == (before + added + after).replace("\n", end)
