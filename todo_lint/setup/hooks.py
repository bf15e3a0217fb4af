"""`init --hooks`: todo-lint at all four stages, beside whatever runs there already."""

from __future__ import annotations

import filecmp
import os
import shlex
import shutil
from itertools import count

from todo_lint.formats.text import Pattern, splice
from todo_lint.setup.draft import Draft, left_alone, shipped
from todo_lint.setup.framework import CONFIG, add_hooks
from todo_lint.setup.stages import RUNNERS, STAGES, Stages

_SHELL = Pattern(r"#![ \t]*(\S*(?:/env[ \t]+|/)(?:sh|bash|dash)(?:[ \t]+-\w+)?)[ \t]*\n")
_OWN_PATH = Pattern(r"\$0|\$\{0|husky\.sh")
_OWN_NAME = Pattern(r"basename|##\*/|argv\[0\]|\$0|__file__|__FILE__|__filename|PROGRAM_NAME")
_FOLDER = '"$(dirname "$0")"'
# Git gives pre-push its refs once, and two programs need them.
_SAVE_REFS = ["refs=$(cat)", """replay() { [ -z "$refs" ] || printf '%s\\n' "$refs"; }"""]


def install_hooks(draft: Draft) -> None:
    stages = Stages(draft.clone)
    if stages.is_shared or os.path.lexists(stages.folder) != os.path.isdir(stages.folder):
        fault = "serves all your repositories" if stages.is_shared else "is not a folder"
        hint = "give this repository its own with `git config core.hooksPath .githooks`"
        raise left_alone(stages.folder, f"git's place for hooks {fault}", hint)
    listed = add_hooks(draft, stages) if draft.files.exists(CONFIG) else set()
    missing = [stage for stage in STAGES if not _is_served(draft, stages, stage, stage in listed)]
    handed = [stage for stage in missing if stage in listed and _can_hand_over(stages, stage)]
    # pre-commit refuses to install where core.hooksPath is set.
    if handed and not stages.is_redirected and (runner := _runner(stages)):
        options = [f"--hook-type={stage}" for stage in handed]
        step = f"Installed {', '.join(handed)} through {os.path.basename(runner)}."
        draft.run(runner, "install", *options, step=step)
        missing = [stage for stage in missing if stage not in handed]
    for stage in missing:
        (_extend_husky if stages.is_husky else _install_plain)(draft, stages, stage)
    if not shutil.which("todo-lint"):
        draft.notes.append("todo-lint is not on PATH, and the hooks refuse every commit until it is.")


def _is_served(draft: Draft, stages: Stages, stage: str, is_listed: bool) -> bool:
    if not (stages.calls_us(stage) or (is_listed and stages.runner(stage))):
        return False
    draft.paths.append(stages.path(stage))
    if not stages.is_live(stage):
        draft.notes.append(f"Git skips {_shown(draft, stages.path(stage))} until it is executable.")
    return True


def _runner(stages: Stages) -> str | None:
    """The framework that this clone uses, or else either."""
    names = [name for name in map(stages.runner, STAGES) if name] or RUNNERS
    return next(filter(None, map(shutil.which, names)), None)


def _can_hand_over(stages: Stages, stage: str) -> bool:
    """The framework renames a hook to STAGE.legacy, even over another, and runs it under that name."""
    if not os.path.lexists(stages.path(stage)):
        return True
    text = stages.text(stage)
    is_taken = os.path.lexists(stages.path(f"{stage}.legacy"))
    return not is_taken and text.startswith("#!") and not _OWN_NAME.search(text)


def _install_plain(draft: Draft, stages: Stages, stage: str) -> None:
    path = stages.path(stage)
    lines = [line for line in shipped("hooks", stage).splitlines() if not line.startswith("# Copy")]
    step = f"Installed {_shown(draft, path)}."
    if os.path.lexists(path):
        kept, call = _new_home(stages, stage)
        draft.move(path, os.path.normpath(stages.path(kept)))
        replay = "replay | " * (stage == "pre-push")
        lines[-1] = lines[-1].replace("exec ", replay or "exec ")
        lines[2:2] = [
            "",
            "# The hook that was here before runs first.",
            *(_SAVE_REFS if replay else ()),
            f"if [ -x {_FOLDER}/{shlex.quote(kept)} ]; then",
            f'    {replay}{call} "$@" || exit',
            "fi",
        ]
        step += f" Your hook is now {_shown(draft, stages.path(kept))}, and runs first."
    draft.put(path, "\n".join([*lines, ""]), step, executable=True)


def _new_home(stages: Stages, stage: str) -> tuple[str, str]:
    """Where the user's hook goes, from the hooks folder, and the words that run it there.

    Many hooks choose what to do by their own name, or find their parts by their own folder.
    """
    text = stages.text(stage)
    shell = _SHELL.match(text)
    sees_through = "BASH_SOURCE" in text or (
        os.path.islink(stages.path(stage)) and ("readlink" in text or "realpath" in text)
    )
    is_sourced = shell and _OWN_PATH.search(text) and not sees_through
    keeps_name = not is_sourced and _OWN_NAME.search(text)
    for suffix in (f".local{number if number > 1 else ''}" for number in count(1)):
        kept = f"../{os.path.basename(stages.folder)}{suffix}/{stage}" if keeps_name else stage + suffix
        place = os.path.normpath(stages.path(kept))
        if not os.path.lexists(place) or (
            os.path.isfile(place) and filecmp.cmp(place, stages.path(stage), False)
        ):
            break
    if shell and is_sourced:  # which leaves $0 as it was
        return kept, f"""{shlex.join(shell[1].split())} -c '. "$0{suffix}"' {_FOLDER}/{stage}"""
    return kept, f"{_FOLDER}/{shlex.quote(kept)}"


def _extend_husky(draft: Draft, stages: Stages, stage: str) -> None:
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
    step = f"Added todo-lint to {_shown(draft, path)}."
    draft.put(path, splice(text, [(last + 1, last, lines)]), step, executable=old is None)


def _shown(draft: Draft, path: str) -> str:
    return os.path.normpath(path).removeprefix(draft.top + os.sep)
