"""The hook scripts: ours in place of the user's, which it runs first, or a line added to husky's."""

from __future__ import annotations

import filecmp
import os
import shlex
from itertools import count

from todo_lint.formats.text import Pattern, splice
from todo_lint.setup.attributes import ATTRIBUTES, add_attribute
from todo_lint.setup.draft import Draft
from todo_lint.setup.installed import shipped
from todo_lint.setup.stages import Stages

OWN_NAME = Pattern(r"basename|##\*/|argv\[0\]|\$0|__file__|__FILE__|__filename|PROGRAM_NAME")

_OWN_PATH = Pattern(r"\$0|\$\{0|husky\.sh")
_SHELL = Pattern(r"#![ \t]*(\S*(?:/env[ \t]+|/)(?:sh|bash|dash)(?:[ \t]+-\w+)?)[ \t]*\n")
_FOLDER = '"$(dirname "$0")"'
# Git gives pre-push its refs once, and two programs need them.
_SAVE_REFS = ["refs=$(cat)", """replay() { [ -z "$refs" ] || printf '%s\\n' "$refs"; }"""]


def install_plain(draft: Draft, stages: Stages, stage: str) -> None:
    name = stages.own_name(stage)
    path = stages.path(name)
    lines = [line for line in shipped("hooks", stage).splitlines() if not line.startswith("# Copy")]
    step = f"Installed {draft.shown(path)}."
    if os.path.lexists(path):
        kept, call = _new_home(stages, name)
        draft.move(path, os.path.normpath(stages.path(kept)))
        lines = _running_first(lines, kept, call, has_input=stage == "pre-push")
        step += f" Your hook is now {draft.shown(stages.path(kept))}, and runs first."
    if not os.path.isabs(shown := draft.shown(path)) and not shown.startswith(".git/"):
        # Where git checks a tracked script out with CRLF, its first line names no program.
        add_attribute(draft, shown, "text eol=lf", f"Kept the hooks' line ends LF in {ATTRIBUTES}.")
    draft.put(path, "\n".join([*lines, ""]), step, executable=True)


def _running_first(ours: list[str], kept: str, call: str, *, has_input: bool) -> list[str]:
    replay = "replay | " if has_input else ""
    return [
        *ours[:2],
        "",
        "# The hook that was here before runs first.",
        *(_SAVE_REFS if has_input else ()),
        f"if [ -x {_FOLDER}/{shlex.quote(kept)} ]; then",
        f'    {replay}{call} "$@" || exit',
        "fi",
        *ours[2:-1],
        ours[-1].replace("exec ", replay or "exec "),
    ]


def _new_home(stages: Stages, name: str) -> tuple[str, str]:
    """Where the user's hook goes, from the hooks folder, and the words that run it there.

    Many hooks choose what to do by their own name, or find their parts by their own folder.
    """
    text = stages.text(name)
    shell = _SHELL.match(text)
    sees_through = "BASH_SOURCE" in text or (
        os.path.islink(stages.path(name)) and ("readlink" in text or "realpath" in text)
    )
    is_sourced = shell and _OWN_PATH.search(text) and not sees_through
    keeps_name = not is_sourced and OWN_NAME.search(text)
    for suffix in (f".local{number if number > 1 else ''}" for number in count(1)):
        kept = f"../{os.path.basename(stages.folder)}{suffix}/{name}" if keeps_name else name + suffix
        place = os.path.normpath(stages.path(kept))
        if not os.path.lexists(place) or (
            os.path.isfile(place) and filecmp.cmp(place, stages.path(name), False)
        ):
            break
    if shell and is_sourced:  # which leaves $0 as it was
        return kept, f"""{shlex.join(shell[1].split())} -c '. "$0{suffix}"' {_FOLDER}/{name}"""
    return kept, f"{_FOLDER}/{shlex.quote(kept)}"


def extend_husky(draft: Draft, stages: Stages, stage: str) -> None:
    """Husky's scripts are lists of commands. Ours goes first, since a later one may be an `exit`."""
    path = stages.path(stage)
    old = draft.read(path)
    call = shipped("hooks", stage).splitlines()[-1].removeprefix("exec ") + " || exit"
    lines = [call]
    if old and stage == "pre-push":
        lines = [*_SAVE_REFS, f"replay | {call}", '[ -z "$refs" ] || exec <<REFS', "$refs", "REFS"]
    text = old or "#!/bin/sh\n" * (not stages.is_generated)
    head = [line.startswith("#!") or "husky.sh" in line for line in text.split("\n")]
    last = max((number for number, is_head in enumerate(head, 1) if is_head), default=0)
    step = f"Added todo-lint to {draft.shown(path)}."
    draft.put(path, splice(text, [(last + 1, last, lines)]), step, executable=old is None)
