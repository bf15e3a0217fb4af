"""The three files as one JSON document: what `export` prints, and what a team's own schema judges."""

from __future__ import annotations

from collections.abc import Mapping

from todo_lint.formats.changelog.model import Entry, Section
from todo_lint.formats.plan.model import CANCELLED, Phase
from todo_lint.formats.tree.model import ACTIVE, BLOCKED, DEFAULT_LANE, DONE, OPEN, Task
from todo_lint.repo.snapshot import Snapshot

Json = dict[str, object]

_STATUS = {OPEN: "open", ACTIVE: "active", BLOCKED: "blocked", DONE: "done", CANCELLED: "cancelled"}


def export_document(files: Snapshot) -> Json:
    """Build the document.

    A key with no value is left out, so that a policy can ask for one with `required`.
    """
    return {
        "lanes": [{"name": name, "description": covers} for name, covers in files.tree.lanes.items()],
        "tasks": [_task(task) for task in files.tree.tasks],
        "changelog": [_section(section) for section in files.changelog.sections],
        **(
            {"archive": list(map(_section, files.archive.sections))}
            if files.settings.separate_archive
            else {}
        ),
        "phases": [_phase(phase) for phase in files.plan.phases],
    }


def _task(task: Task) -> Json:
    blocked = task.blocked and dict(zip(("reason", "error", "action"), task.blocked, strict=True))
    return _present(
        {
            "id": task.id,
            "line": task.line,
            "status": _STATUS[task.marker],
            "title": task.title,
            "priority": task.priority,
            "complexity": task.complexity,
            "size": task.size,
            "criteria": task.criteria,
            "commands": list(task.commands),
            "regression": task.regression,
            "manual": task.is_manual or None,
            "ref": task.ref,
            "depends": list(task.depends),
            "from": task.origin,
            "lane": None if task.parent else task.lane or DEFAULT_LANE,
            "owner": task.owner,
            "state": dict(task.state),
            "blocked": blocked,
            "parent": task.parent and task.parent.id,
            "children": [child.id for child in task.children],
        }
    )


def _section(section: Section) -> Json:
    return _present(
        {
            "title": section.title,
            "line": section.line,
            "version": section.version,
            "date": section.date,
            "released": not section.is_open,
            "entries": [_entry(entry) for entry in section.records],
        }
    )


def _entry(entry: Entry) -> Json:
    fields: Json = {"line": entry.line, "heading": entry.heading or None, "text": entry.record}
    if entry.id:
        fields |= {
            "id": entry.id,
            "type": entry.type,
            "title": entry.title,
            "ref": entry.ref,
            "validated": list(entry.validated),
            "signed_off": entry.signed_off,
            "from": entry.origin,
            "docs": list(entry.docs),
            "dropped": list(entry.dropped),
            "includes": list(entry.includes),
            "waived": entry.waived,
        }
    return _present(fields)


def _phase(phase: Phase) -> Json:
    boxes = (
        {"line": box.line, "status": _STATUS[box.state], "text": box.text, "task": box.task_id}
        for box in phase.boxes
    )
    return _present(
        {
            "label": phase.label,
            "line": phase.line,
            "title": phase.title,
            "goal": phase.goal,
            "depends": phase.depends,
            "boxes": [_present(box) for box in boxes],
        }
    )


def _present(fields: Mapping[str, object]) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
