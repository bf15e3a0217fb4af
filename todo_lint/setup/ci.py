"""`init --ci`: a job for GitHub or GitLab, from the templates."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from todo_lint.repo.errors import UsageError
from todo_lint.setup.draft import Action, Draft, LeftAlone, Note, Step, Topic
from todo_lint.setup.edits import load_yaml, with_paragraph
from todo_lint.setup.installed import origin, pip_source, shipped
from todo_lint.setup.project import job_commands

JOB_FILES = {"github": ".github/workflows/todo-lint.yml", "gitlab": ".gitlab-ci.yml"}

_JOB, _GITLAB_STEP = "todo-lint", ".todo-verify"
_INSTALL_HERE = re.compile(r"( +)# Install what the tests need here\.\r?\n")
_PLACEHOLDER = re.compile(r"git\+\S+@REVISION\b")
_RULES = re.compile(r"(?m)^  rules:.*\n(?:    .*\n)+")
_FOR_REQUESTS = re.compile(r"(?im)^[^#\n]*merge_request")


def add_job(draft: Draft, service: str) -> None:
    """Add the service's job, unless the project has it."""
    if service not in JOB_FILES:
        raise UsageError(f"{service!r} is not a CI service", f"use {' or '.join(JOB_FILES)}")
    path = JOB_FILES[service]
    job = shipped("templates", f"{service}.yml").partition("\n")[2]  # the first line says where to put it
    if source := origin():
        job = _PLACEHOLDER.sub(lambda _: json.dumps(pip_source(*source)), job)
    if service == "github":
        draft.create(path, _with_install_steps(draft, path, job))
    else:
        draft.put(path, _with_gitlab_job(draft, path, job), Step(Action.ADDED_JOB, path))
    if has_placeholder(draft.read(path) or ""):
        draft.notes.append(Note(Topic.NO_SOURCE, path))


def has_placeholder(text: str) -> bool:
    """Whether a job does not yet say where todo-lint is installed from."""
    return bool(_PLACEHOLDER.search(text))


def lacks_journal(text: str) -> bool:
    """Whether this is a job of ours that does not fetch the journal."""
    return "TODO_LINT_SOURCE" in text and "refs/todo/" not in text


def _with_install_steps(draft: Draft, path: str, job: str) -> str:
    """Add the steps that install the project's dependencies to the job that proves its tasks."""
    if draft.read(path) is None:
        draft.notes.append(Note(Topic.JOB_NEEDS_DEPENDENCIES, path))
    commands = job_commands(Path(draft.top), draft.files.test_command or "")
    return _INSTALL_HERE.sub(lambda at: at[0] + "".join(f"{at[1]}- run: {line}\n" for line in commands), job)


def _with_gitlab_job(draft: Draft, path: str, job: str) -> str:
    """The project's pipeline with our job at its end."""
    old = draft.read(path) or ""
    keys = _top_keys(path, old)
    if _JOB in keys:
        return old
    # A merge request's pipeline outranks its branch's. With ours as its only job, red tests could be merged.
    if keys and not _FOR_REQUESTS.search(old):
        job = _RULES.sub("", job)
        draft.notes.append(Note(Topic.NO_REQUEST_PIPELINES, path))
    listed = keys["stages"] if isinstance(keys.get("stages"), list) else []
    stages = [stage for stage in listed if isinstance(stage, str)]
    if stages and "test" not in stages:  # the stage of a job that names none
        job = job.replace(f"{_JOB}:\n", f"{_JOB}:\n  stage: {json.dumps(stages[0])}\n", 1)
    text = with_paragraph(old, job.splitlines())
    with suppress(LeftAlone):
        if list(_top_keys(path, text)) == [*keys, _JOB, _GITLAB_STEP]:
            draft.notes.append(Note(Topic.VERIFY_STEP, path, wanted=_GITLAB_STEP))
            return text
    fault = "a job cannot be added to a file in this layout"
    raise LeftAlone(path, fault, f"add a job named {_JOB} by hand")


def _top_keys(path: str, text: str) -> dict[str, Any]:
    return data if isinstance(data := load_yaml(path, text, "base"), dict) else {}
