"""`init --agents`: a section in AGENTS.md, and the skill where most coding agents look for it."""

from __future__ import annotations

import re

from todo_lint.setup.draft import Action, Draft, Note, Step, Topic
from todo_lint.setup.edits import with_paragraph
from todo_lint.setup.installed import shipped

INSTRUCTIONS, SKILLS = "AGENTS.md", ".agents/skills"
SKILL = "todo-flow/SKILL.md"

_SECTION = """\
## The backlog

{tree} holds the open tasks. Change it only through `todo-flow`, whose replies say what to run next.

1. `todo-flow next` claims a task, and says where to work and how it is checked.
2. Write the test first, then the code. `git add` new files. Never delete, skip or weaken a test.
3. `todo-flow done` proves the work and commits it.

If you lose track, `todo-flow resume` gives your task and how far it has got. If `TODO_TASK` is set, do only
that task and exit. `{skill}` has the rest, and how to plan."""
_TELLS_OF_THE_LOOP = re.compile(r"todo-flow\s+next")


def install_agents(draft: Draft) -> None:
    """Add the section, unless the file tells of the loop already, in our words or the project's own."""
    old = draft.read(INSTRUCTIONS)
    if not _TELLS_OF_THE_LOOP.search(old or ""):
        lines = _SECTION.format(tree=draft.settings.tree, skill=f"{SKILLS}/{SKILL}").split("\n")
        action = Action.CREATED if old is None else Action.ADDED_SECTION
        draft.put(
            INSTRUCTIONS,
            with_paragraph(old or "# Instructions for agents\n", lines),
            Step(action, INSTRUCTIONS),
        )
    install_skill(draft, SKILLS)


def install_skill(draft: Draft, folder: str) -> None:
    """Copy the skill into a folder of skills, unless the project has its own there."""
    path, skill = f"{folder}/{SKILL}", shipped("skills", SKILL)
    draft.create(path, skill)
    if (draft.read(path) or "").split() != skill.split():
        draft.notes.append(Note(Topic.SKILL_KEPT, path))
