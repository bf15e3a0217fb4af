"""Our jobs in lefthook's config, and what would keep lefthook from running them."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from todo_lint.repo.snapshot import Folder
from todo_lint.setup.calls import runs_check

Job = dict[str, Any]

_FINDS_LEFTHOOK = re.compile(r"(?ms).*?^call_lefthook\(\).*?^}$")
_FILTERS = ("glob", "exclude", "file_types", "root")
_FILE_LISTS = ("{staged_files}", "{push_files}")
_PATIENCE = 15  # seconds


class Flaws(NamedTuple):
    """The options that a job should lose, and those that it should gain."""

    has: list[str]
    lacks: list[str]


def merged_config(top: str, hook: str) -> dict[str, Any]:
    """Ask the lefthook that this hook would run for its config, with all that overrides and extends it."""
    if start := _FINDS_LEFTHOOK.match(hook):
        command = ["sh", "-c", f"{start[0]}\ncall_lefthook dump --format json"]
        with suppress(OSError, ValueError, subprocess.TimeoutExpired):
            done = subprocess.run(command, cwd=top, input=b"", capture_output=True, timeout=_PATIENCE)
            return dict(json.loads(done.stdout))
    return {}


def flaws_at(stage: str, config: dict[str, Any], files: Folder) -> Flaws | None:
    """Return the flaws of the stage's best job for todo-lint. None if it has no such job."""
    hook = config.get(stage) or {}
    ours = [job for job in _jobs(hook, hook) if runs_check(_text(job, stage, config, files), stage)]
    found = (_flaws(job, stage, files) for job in ours)
    return min(found, key=lambda flaws: len(flaws.has + flaws.lacks), default=None)


def _jobs(parent: Job, outer: Job) -> Iterator[Job]:
    """Yield each job, command and script, with the options that it gets from its hook and its groups."""
    commands = [job | {"name": name} for name, job in parent.get("commands", {}).items()]
    scripts = [job | {"name": name, "script": name} for name, job in parent.get("scripts", {}).items()]
    inherited = ("skip", "only", "files", "exclude_tags", *_FILTERS)
    for job in (*parent.get("jobs", ()), *commands, *scripts):
        job = job | {key: outer[key] for key in inherited if outer.get(key) and not job.get(key)}
        job["tags"] = [*outer.get("tags", ()), *job.get("tags", ()), job.get("name")]
        yield from _jobs(job["group"], job) if "group" in job else [job]


def _text(job: Job, stage: str, config: dict[str, Any], files: Folder) -> str:
    """Return the job's command or script."""
    if "script" in job:
        folders = config.get("source_dir", ".lefthook"), config.get("source_dir_local", ".lefthook-local")
        texts = (files.text(f"{folder.rstrip('/')}/{stage}/{job['script']}") for folder in folders)
        return next(filter(None, texts), "")
    text = f"{job.get('run', '')} {job.get('args', '')}"
    for name, value in config.get("templates", {}).items():
        text = text.replace(f"{{{name}}}", value)
    return text


def _flaws(job: Job, stage: str, files: Folder) -> Flaws:
    has = [key for key in ("skip", "only") if job.get(key)]
    lacks = ["use_stdin: true"] if stage == "pre-push" and not job.get("use_stdin") else []
    if {*job["tags"]} & {*job.get("exclude_tags", ())}:
        has.append("exclude_tags")
    if {*job["tags"]} & {*os.environ.get("LEFTHOOK_EXCLUDE", "").split(",")}:
        has.append("LEFTHOOK_EXCLUDE")
    if "script" in job:
        return Flaws(has, lacks)
    # Lefthook skips a command whose list of files is empty. It drops those that do not exist.
    command = f"{job.get('run', '')} {job.get('args', '')}"
    program, *listed = job.get("files", "").split() or [""]
    is_never_empty = program == "echo" and any(map(files.exists, listed))
    has += [name for name in _FILE_LISTS if name in command]
    if stage in ("pre-commit", "pre-push") or program:
        has += [key for key in _FILTERS if job.get(key)]
    if stage == "pre-push":
        lacks += [] if is_never_empty else [f"files: echo {files.settings.tree}"]
        lacks += [] if "{files}" in command else ["# {files}"]
    elif program and not is_never_empty:
        has.append("files")
    return Flaws(has, lacks)
