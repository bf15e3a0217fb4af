"""The three backlog files, and the README's `Tests:` line."""

from __future__ import annotations

import os

from todo_lint.formats import readme
from todo_lint.formats.changelog.edit import add_unreleased
from todo_lint.formats.markdown import code
from todo_lint.formats.plan.edit import empty
from todo_lint.formats.text import BOM
from todo_lint.formats.tree.edit import EMPTY
from todo_lint.repo.snapshot import README, Snapshot
from todo_lint.setup.detect import detect_tests
from todo_lint.setup.draft import Draft, appended, left_alone
from todo_lint.setup.settings import set_key


def create_files(draft: Draft) -> None:
    tree, changelog, plan = draft.settings.files
    for key, path in zip(("tree", "changelog", "plan"), draft.settings.files, strict=True):
        _require_no_twin(draft, key, path)
    if not (draft.read(tree) or "").removeprefix(BOM).strip():
        draft.put(tree, EMPTY, f"Created {tree}.")
    old = draft.read(changelog)
    step = f"Gave {changelog} an Unreleased section." if old else f"Created {changelog}."
    draft.put(changelog, add_unreleased(old or ""), step)
    if obstacle := draft.obstacle(plan):
        draft.notes.append(f"{obstacle} leads to no folder, so there is no phase plan until it does.")
    else:
        draft.create(plan, empty(draft.clone.name))


def is_free_form(files: Snapshot) -> bool:
    return bool(files.tree.text.removeprefix(BOM).strip()) and not files.tree.is_task_tree


def name_tests(draft: Draft) -> None:
    if draft.files.test_command:
        return
    command = detect_tests(draft.top)
    if not command:
        draft.notes.append(f"No test command was found. Add a line Tests: `COMMAND` to {README}.")
        return
    old, line = draft.files.text(README), f"Tests: {code(command)}"
    # A new README.md would hide a README.rst, and a line below an open fence would not be read.
    has_other = old is None and any(name.lower().startswith("readme") for name in os.listdir(draft.top))
    text = appended(old or f"# {draft.clone.name}\n", [line])
    if has_other or readme.test_command(text) != command:
        set_key(draft, "tests", command)
    else:
        draft.put(README, text, f"Added {line} to {README}.")


def _require_no_twin(draft: Draft, key: str, path: str) -> None:
    """Two names that differ only in case cannot both be checked out on macOS or Windows."""
    if "/" not in path and path not in (names := os.listdir(draft.top)):
        for name in names:
            if name.lower() == path.lower():
                hint = f'run `git mv {name} {path}`, or set {key} = "{name}" under [files] in the settings'
                raise left_alone(name, f"the file is expected under the name {path}", hint)
