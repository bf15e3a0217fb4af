"""`init --ci`: a job for GitHub or GitLab, from the templates."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import yaml

from todo_lint.formats.text import BOM, Pattern
from todo_lint.repo.snapshot import Snapshot
from todo_lint.setup.draft import Draft, appended, left_alone
from todo_lint.setup.installed import origin, pip_source, shipped
from todo_lint.setup.installing import job_commands
from todo_lint.setup.yaml_text import compose, entries
from todo_lint.store.errors import Refusal

_PATHS = {"github": ".github/workflows/todo-lint.yml", "gitlab": ".gitlab-ci.yml"}
_JOB, _GITLAB_STEP = "todo-lint", ".todo-verify"
_INSTALL_HERE = Pattern(r"( +)# Install what the tests need here\.\r?\n")
_PLACEHOLDER = Pattern(r"git\+\S+@REVISION\b")
_RULES = Pattern(r"(?m)^  rules:.*\n(?:    .*\n)+")
_FOR_REQUESTS = Pattern(r"(?im)^[^#\n]*merge_request")


def add_job(draft: Draft, service: str) -> None:
    if service not in _PATHS:
        raise Refusal(f"{service!r} is not a CI service", f"use {' or '.join(_PATHS)}")
    path = _PATHS[service]
    job = shipped("templates", f"{service}.yml").partition("\n")[2]  # the first line says where to put it
    if source := origin():
        job = _PLACEHOLDER.sub(lambda _: json.dumps(pip_source(*source)), job)
    if service == "github":
        draft.create(path, _with_install_steps(draft, path, job))
    else:
        draft.put(path, _with_gitlab_job(draft, path, job), f"Added a job to {path}.")
    if _PLACEHOLDER.search(draft.read(path) or ""):
        draft.notes.append(f"Set TODO_LINT_SOURCE in {path} to a git URL or a path that pip can install.")


def job_faults(files: Snapshot) -> Iterator[tuple[str, str, str]]:
    """What keeps a job from the templates from working: its file, the fault and the remedy."""
    for path in _PATHS.values():
        text = files.text(path) or ""
        if _PLACEHOLDER.search(text):
            remedy = f"set TODO_LINT_SOURCE in {path} to a git URL or a path that pip can install"
            yield path, "still has the placeholder for TODO_LINT_SOURCE", remedy
        if files.settings.protected_base and "TODO_LINT_SOURCE" in text and "refs/todo/" not in text:
            remedy = 'add this step before todo-lint: git fetch origin "+refs/todo/*:refs/todo/*"'
            yield path, "does not fetch the journal, and so misses its claims and roots", remedy


def _with_install_steps(draft: Draft, path: str, job: str) -> str:
    """Add the steps that install the project's dependencies to the job that proves its tasks."""
    if draft.read(path) is None:
        draft.notes.append(
            f"The job todo-verify in {path} runs your tests. See that it installs all they need."
        )
    commands = job_commands(Path(draft.top), draft.files.test_command or "")
    return _INSTALL_HERE.sub(lambda at: at[0] + "".join(f"{at[1]}- run: {line}\n" for line in commands), job)


def _with_gitlab_job(draft: Draft, path: str, job: str) -> str:
    old = draft.read(path) or ""
    keys = _top_keys(path, old)
    if _JOB in keys:
        return old
    # A merge request's pipeline outranks its branch's. With ours as its only job, red tests could be merged.
    if keys and not _FOR_REQUESTS.search(old):
        job = _RULES.sub("", job)
        draft.notes.append(f"{path} has no merge request pipelines, so the job runs where your others do.")
    listed = keys["stages"].value if isinstance(keys.get("stages"), yaml.SequenceNode) else []
    stages = [node.value for node in listed if isinstance(node.value, str)]
    if stages and "test" not in stages:  # the stage of a job that names none
        job = job.replace(f"{_JOB}:\n", f"{_JOB}:\n  stage: {json.dumps(stages[0])}\n", 1)
    text = appended(old, job.splitlines())
    with suppress(Refusal):
        if list(_top_keys(path, text)) == [*keys, _JOB, _GITLAB_STEP]:
            draft.notes.append(
                f"To prove tasks in CI, add {_GITLAB_STEP} to your test job, as {path} explains."
            )
            return text
    fault = "a job cannot be added to a file in this layout"
    raise left_alone(path, fault, f"add a job named {_JOB} by hand")


def _top_keys(path: str, text: str) -> dict[str, yaml.Node]:
    return entries(compose(path, text.removeprefix(BOM)))
