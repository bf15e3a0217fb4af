"""`init --ci`: a job for GitHub or GitLab, from the templates."""

from __future__ import annotations

import json

import yaml

from todo_lint.formats.text import BOM, Pattern
from todo_lint.setup.draft import Draft, appended, left_alone, shipped
from todo_lint.setup.origin import origin
from todo_lint.setup.yaml_text import compose, entries
from todo_lint.store.errors import Refusal

_PATHS = {"github": ".github/workflows/todo-lint.yml", "gitlab": ".gitlab-ci.yml"}
_JOB = "todo-lint"
_PLACEHOLDER = Pattern(r"git\+\S+@REVISION(?=\r?\n)")


def add_job(draft: Draft, service: str) -> None:
    if service not in _PATHS:
        raise Refusal(f"{service!r} is not a CI service", f"use {' or '.join(_PATHS)}")
    path = _PATHS[service]
    job = shipped("templates", f"{service}.yml").partition("\n")[2]  # the first line says where to put it
    if source := origin():
        job = _PLACEHOLDER.sub(lambda _: json.dumps(f"git+{source[0]}@{source[1]}"), job)
    old = draft.read(path) or ""
    root = compose(path, old.removeprefix(BOM))
    if service == "github":
        draft.create(path, job)
    else:
        text = old if _JOB in entries(root) else _with_gitlab_job(path, old, entries(root), job)
        draft.put(path, text, f"Added a job to {path}.")
    if _PLACEHOLDER.search(draft.read(path) or ""):
        draft.notes.append(f"Set TODO_LINT_SOURCE in {path} to a git URL or a path that pip can install.")


def _with_gitlab_job(path: str, old: str, keys: dict[str, yaml.Node], job: str) -> str:
    lines = job.splitlines()
    own = lines.index(f"{_JOB}:") + 1
    # The project's own preparations are for another image, and its stages may lack the default one.
    if "before_script" in keys or "before_script" in entries(keys.get("default")):
        lines.insert(own, "  before_script: []")
    listed = keys["stages"].value if isinstance(keys.get("stages"), yaml.SequenceNode) else []
    stages = [node.value for node in listed if isinstance(node.value, str)]
    if stages and "test" not in stages:
        lines.insert(own, f"  stage: {json.dumps(stages[0])}")
    text = appended(old, lines)
    try:
        if list(entries(compose(path, text.removeprefix(BOM)))) == [*keys, _JOB]:
            return text
    except Refusal:
        pass
    raise left_alone(
        path, "a job cannot be added to a file in this layout", f"add a job named {_JOB} by hand"
    )
