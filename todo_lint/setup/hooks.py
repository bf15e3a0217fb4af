"""`init --hooks`: todo-lint at all four stages, through a framework where it can be, else by a script."""

from __future__ import annotations

import os
import shutil

from todo_lint.setup.draft import Draft, left_alone
from todo_lint.setup.framework import CONFIG, add_hooks, stages_of_prek
from todo_lint.setup.scripts import OWN_NAME, extend_husky, install_plain
from todo_lint.setup.stages import RUNNERS, STAGES, Stages


def install_hooks(draft: Draft) -> None:
    stages = Stages(draft.clone)
    if stages.is_shared or os.path.lexists(stages.folder) != os.path.isdir(stages.folder):
        fault = "serves all your repositories" if stages.is_shared else "is not a folder"
        hint = "give this repository its own with `git config core.hooksPath .githooks`"
        raise left_alone(stages.folder, f"git's place for hooks {fault}", hint)
    listed = add_hooks(draft, stages) if draft.files.exists(CONFIG) else set()
    served = [stage for stage in STAGES if stages.is_served(stage, listed | stages_of_prek(draft.files))]
    for stage in served:
        if not stages.is_live(stage):
            draft.notes.append(f"Git skips {draft.shown(stages.path(stage))} until it is executable.")
    missing = [stage for stage in STAGES if stage not in served]
    handed = _hand_over(draft, stages, [stage for stage in missing if stage in listed])
    for stage in missing:
        if stage not in handed:
            (extend_husky if stages.is_husky else install_plain)(draft, stages, stage)
    for name in set(filter(None, map(stages.overwriter, missing))):
        advice = "Give todo-lint jobs in lefthook.yml" if name == "lefthook" else "Repeat this command then"
        draft.notes.append(f"When {name} installs its hooks it replaces ours. {advice}.")
    if not shutil.which("todo-lint"):
        draft.notes.append("todo-lint is not on PATH, and the hooks refuse every commit until it is.")


def _hand_over(draft: Draft, stages: Stages, wanted: list[str]) -> list[str]:
    """Have the framework that this clone uses, or else either, install what it can. Returns those stages."""
    names = [name for name in map(stages.runner, STAGES) if name] or RUNNERS
    runner = next(filter(None, map(shutil.which, names)), None)
    handed = [stage for stage in wanted if _survives_renaming(stages, stage)]
    # pre-commit refuses to install where core.hooksPath is set.
    if not runner or not handed or stages.is_redirected:
        return []
    step = f"Installed {', '.join(handed)} through {os.path.basename(runner)}."
    draft.run(runner, "install", *(f"--hook-type={stage}" for stage in handed), step=step)
    return handed


def _survives_renaming(stages: Stages, stage: str) -> bool:
    """The framework renames a hook to STAGE.legacy, even over another, and runs it under that name."""
    if not os.path.lexists(stages.path(stage)):
        return True
    text = stages.text(stage)
    is_taken = os.path.lexists(stages.path(f"{stage}.legacy"))
    return not is_taken and text.startswith("#!") and not OWN_NAME.search(text)
