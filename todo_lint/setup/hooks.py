"""`init --hooks`: todo-lint at all four stages, through a framework where it can be, else by a script."""

from __future__ import annotations

import filecmp
import os
import re
import shlex
import shutil
from collections import defaultdict
from collections.abc import Container
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from todo_lint.formats.text import splice
from todo_lint.repo.errors import UsageError
from todo_lint.repo.git import GitReader, native
from todo_lint.repo.snapshot import Folder
from todo_lint.setup import lefthook
from todo_lint.setup.calls import runs_check
from todo_lint.setup.draft import Action, Draft, LeftAlone, Note, Step, Topic
from todo_lint.setup.edits import ATTRIBUTES, add_attribute
from todo_lint.setup.installed import hook_script, is_outdated
from todo_lint.setup.launcher import LAUNCH, LAUNCHER, add_launcher, note_folder
from todo_lint.setup.pre_commit import CONFIG, PREK_CONFIG, STAGES, add_hooks, stages_in

_FRAMEWORKS = ("pre-commit", "prek")
# Hook managers that write over whatever they find, by a word that only their scripts hold.
_OVERWRITERS = {"call_lefthook": "lefthook", "SKIP_SIMPLE_GIT_HOOKS": "simple-git-hooks"}
_OTHER_CONFIG = re.compile(r"""--config[= ]["']?([^\s"')]+)""")
_HUSKY_OFF = re.compile(r"""(?m)^(?:export +)?HUSKY=["']?0""")
_PLAIN_HOOK = re.compile(r"#!.*\n# todo-lint: checks ")
_KEPT_HOOK = re.compile(r'(?m)^if \[ -x "\$\(dirname "\$0"\)"/(\S+) \]; then$')

_OWN_NAME = re.compile(r"basename|##\*/|argv\[0\]|\$0|__file__|__FILE__|__filename|PROGRAM_NAME")
_OWN_PATH = re.compile(r"\$0|\$\{0|husky\.sh")
_SHELL = re.compile(r"#![ \t]*(\S*(?:/env[ \t]+|/)(?:sh|bash|dash)(?:[ \t]+-\w+)?)[ \t]*\n")
_FOLDER = '"$(dirname "$0")"'
_ARGUMENTS = {"commit-msg": ' message "$1"', "pre-push": ' push "$@"'}
# Git gives pre-push its refs once, and two programs need them.
_SAVE_REFS = ["refs=$(cat)", """replay() { [ -z "$refs" ] || printf '%s\\n' "$refs"; }"""]


def install_hooks(draft: Draft) -> None:
    """Make each stage run todo-lint, beside whatever it runs now."""
    stages = Stages(Folder(draft.top, draft.settings))
    if stages.is_shared or os.path.lexists(stages.folder) != os.path.isdir(stages.folder):
        fault = "serves all your repositories" if stages.is_shared else "is not a folder"
        hint = "give this repository its own with `git config core.hooksPath .githooks`"
        raise LeftAlone(stages.folder, f"git's place for hooks {fault}", hint)
    installed = [stage for stage in STAGES if stages.framework(stage)]
    listed = add_hooks(draft, installed) if draft.files.exists(CONFIG) else set()
    served = [stage for stage in STAGES if stages.is_served(stage, listed)]
    for stage in served:
        if path := stages.not_executable(stage):
            draft.notes.append(Note(Topic.NOT_EXECUTABLE, draft.relative(path)))
        if path := stages.outdated(stage):
            draft.notes.append(Note(Topic.HOOK_KEPT, draft.relative(path)))
    missing = [stage for stage in STAGES if stage not in served]
    handed = _hand_over(draft, stages, [stage for stage in missing if stage in listed - {*installed}])
    for stage in missing:
        if stage in handed:
            continue
        if stages.is_husky:
            _extend_husky(draft, stages, stage)
        else:
            _install_plain(draft, stages, stage)
    for name in sorted(set(filter(None, map(stages.overwriter, missing)))):
        topic = Topic.LEFTHOOK_OVERWRITES if name == "lefthook" else Topic.MANAGER_OVERWRITES
        draft.notes.append(Note(topic, name))
    if stages.lacks_launcher():
        add_launcher(draft)
    note_folder(draft)


def _hand_over(draft: Draft, stages: Stages, wanted: list[str]) -> list[str]:
    """Have the framework that this clone uses, or else either, install what it can. Returns those stages."""
    names = [name for name in map(stages.framework, STAGES) if name] or _FRAMEWORKS
    program = next(filter(None, map(shutil.which, names)), None)
    handed = [stage for stage in wanted if _survives_renaming(stages, stage)]
    # pre-commit refuses to install where core.hooksPath is set.
    if not program or not handed or stages.is_redirected:
        return []
    step = Step(Action.INSTALLED_THROUGH_FRAMEWORK, os.path.basename(program), ", ".join(handed))
    draft.run([program, "install", *(f"--hook-type={stage}" for stage in handed)], step)
    return handed


def _survives_renaming(stages: Stages, stage: str) -> bool:
    """Whether the hook still works as STAGE.legacy, to which a framework renames it, even over another."""
    if not os.path.lexists(stages.path(stage)):
        return True
    text = stages.text(stage)
    is_taken = os.path.lexists(stages.path(f"{stage}.legacy"))
    return not is_taken and text.startswith("#!") and not _OWN_NAME.search(text)


# What is there now


class Stages:
    """Where git looks for a checkout's hooks, and what it finds there."""

    def __init__(self, files: Folder) -> None:
        git = GitReader(files.top)
        place = git.ask("rev-parse", "--git-path", "hooks")
        configured = git.ask("config", "--show-scope", "--default=", "core.hooksPath")
        if place is None or configured is None:
            raise UsageError(f"git cannot say where the hooks of {files.top} are", "check that git works")
        scope, _, setting = configured.partition("\t")
        self.is_redirected = bool(setting)
        folder = os.path.normpath(os.path.join(files.top, native(place)))
        # A relative path is taken from each repository's own top.
        self.is_shared = scope in ("global", "system") and os.path.isabs(os.path.expanduser(setting))
        # Husky 9 generates a folder `_`, whose scripts run the project's own in the folder above.
        self.is_generated = os.path.basename(folder) == "_"
        self.folder = os.path.dirname(folder) if self.is_generated else folder
        self.is_husky = self.is_generated or os.path.basename(self.folder) == ".husky"
        # Git ignores that folder, so a fresh clone lacks it, and runs no hook.
        generated = (os.access(os.path.join(folder, stage), os.X_OK) for stage in STAGES)
        self.lacks_generated = self.is_generated and not all(generated)
        self._commands = _configured_commands(git)
        self._files = files

    def path(self, stage: str) -> str:
        return os.path.join(self.folder, stage)

    def text(self, stage: str) -> str:
        """The hook, which need not be text at all, for searching."""
        if not os.path.isfile(self.path(stage)):
            return ""
        with open(self.path(stage), encoding="utf-8", errors="replace") as file:
            return file.read()

    def not_executable(self, stage: str) -> str | None:
        """The path of a script that is needed, and is skipped for its mode. Husky's need none."""
        if self.is_generated or stage in self._commands:
            return None
        names = [stage, self.own_name(stage)] if self._runs_check(stage) else [stage]
        return next((path for path in map(self.path, names) if not os.access(path, os.X_OK)), None)

    def framework(self, stage: str) -> str | None:
        """The framework that installed the hook, as a script or in git's configuration."""
        is_configured = any("hook-impl" in command for command in self._commands.get(stage, ()))
        return self._generator(stage) or ("prek" if is_configured else None)

    def overwriter(self, stage: str) -> str | None:
        """The hook manager that installed the hook, if it is one that will replace ours."""
        return next((name for sign, name in _OVERWRITERS.items() if sign in self.text(stage)), None)

    def own_name(self, stage: str) -> str:
        """The name of the stage's plain hook. A framework keeps its script, and runs STAGE.legacy first."""
        return f"{stage}.legacy" if self._generator(stage) else stage

    def is_served(self, stage: str, listed: Container[str]) -> bool:
        """Whether todo-lint runs: from a script, or from a manager. CONFIG serves the `listed` stages."""
        if self._runs_check(stage) or any(runs_check(line, stage) for line in self._commands.get(stage, ())):
            return True
        if flaws := self.lefthook_flaws(stage):
            return not any(flaws)
        if not self.framework(stage):
            return False
        config = self._config_of(stage)
        return stage in (listed if config == CONFIG else stages_in(self._files, config))

    def lefthook_flaws(self, stage: str) -> lefthook.Flaws | None:
        """What is wrong with lefthook's job for todo-lint, if the stage has one."""
        is_lefthooks = self.overwriter(stage) == "lefthook"
        return lefthook.flaws_at(stage, self._lefthook_config, self._files) if is_lefthooks else None

    def switched_off(self) -> tuple[str, str] | None:
        """The variable that turns the hook manager or our hooks off, and the file that sets it, if any."""
        values = {}
        if any(self.overwriter(stage) == "lefthook" for stage in STAGES):
            values["LEFTHOOK"] = "0|false"
        if any(map(self.framework, STAGES)):
            values["SKIP"] = values["PREK_SKIP"] = (
                r"(.*,)? *todo-(lint|tree|changelog|phases|message|push) *(,.*)?"
            )
        if self.is_husky:
            values["HUSKY"] = "0"
            start = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "husky", "init.sh")
            if start.is_file() and _HUSKY_OFF.search(start.read_text("utf-8", "replace")):
                return "HUSKY", str(start)
        names = (name for name, value in values.items() if re.fullmatch(value, os.environ.get(name, "")))
        return next(((name, "") for name in names), None)

    def lacks_launcher(self) -> bool:
        """Whether a script or a manager's config runs the launcher, and that is gone."""
        texts = [*map(self.text, STAGES), self._files.text(CONFIG) or "", str(self._lefthook_config)]
        return not self._files.exists(LAUNCHER) and any(LAUNCH in text for text in texts)

    def outdated(self, stage: str) -> str | None:
        """The path of the stage's plain hook, if it comes from an older todo-lint."""
        name = self.own_name(stage)
        is_old = _PLAIN_HOOK.match(text := self.text(name)) and is_outdated(text, "hooks", stage)
        return self.path(name) if is_old else None

    def kept_hook(self, stage: str) -> str | None:
        """The path of the user's own hook, if the plain hook took its place and runs it first."""
        found = _KEPT_HOOK.search(self.text(self.own_name(stage)))
        return os.path.normpath(self.path(found[1])) if found and self.text(found[1]) else None

    @cached_property
    def _lefthook_config(self) -> dict[str, Any]:
        hooks = (self.text(stage) for stage in STAGES if self.overwriter(stage) == "lefthook")
        return lefthook.merged_config(self._files.top, next(hooks, ""))

    def _runs_check(self, stage: str) -> bool:
        return runs_check(self.text(self.own_name(stage)), stage, stops_on_error=self.is_husky)

    def _config_of(self, stage: str) -> str:
        """The config that the stage's framework reads."""
        if named := _OTHER_CONFIG.search("\n".join([self.text(stage), *self._commands.get(stage, ())])):
            return named[1]
        return PREK_CONFIG if self.framework(stage) == "prek" and self._files.exists(PREK_CONFIG) else CONFIG

    def _generator(self, stage: str) -> str | None:
        head = self.text(stage)[:200]
        return next((name for name in _FRAMEWORKS if f"File generated by {name}" in head), None)


def _configured_commands(git: GitReader) -> dict[str, list[str]]:
    """By stage, the commands of `hook.NAME.command`. A new git runs them, and prek installs itself so."""
    listing = git.ask("config", "-z", "--get-regexp", r"^hook\..+\.(event|command|enabled)$") or ""
    pairs = [(key, value) for key, _, value in (row.partition("\n") for row in listing.split("\0"))]
    values, commands = dict(pairs), defaultdict[str, list[str]](list)
    for key, stage in pairs:
        name = key.removesuffix("event")
        # An older git ignores these keys, and has no `hook list`.
        if name != key and values.get(f"{name}enabled") != "false" and git.ask("hook", "list", stage):
            commands[stage].append(values.get(f"{name}command", ""))
    return dict(commands)


# Our scripts


def _install_plain(draft: Draft, stages: Stages, stage: str) -> None:
    """Put the shipped script in place. A hook of the user's is moved aside, and ours runs it first."""
    name = stages.own_name(stage)
    path = stages.path(name)
    lines = hook_script(stage)
    step = Step(Action.INSTALLED_HOOK, draft.relative(path))
    if os.path.lexists(path):
        kept, call = _new_home(stages, name)
        draft.move(path, os.path.normpath(stages.path(kept)))
        lines = _running_first(lines, kept, call, has_input=stage == "pre-push")
        step = Step(Action.INSTALLED_AFTER_OWN_HOOK, step.subject, draft.relative(stages.path(kept)))
    if not os.path.isabs(step.subject) and not step.subject.startswith(".git/"):
        # Where git checks a tracked script out with CRLF, its first line names no program.
        add_attribute(draft, step.subject, "text eol=lf", Step(Action.KEPT_LINE_ENDS, ATTRIBUTES))
    draft.put(path, "\n".join([*lines, ""]), step, executable=True)


def _running_first(ours: list[str], kept: str, call: str, *, has_input: bool) -> list[str]:
    """The lines of our script, with a call of the kept hook after its first two."""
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
    keeps_name = not is_sourced and _OWN_NAME.search(text)
    for number in count(1):
        suffix = f".local{number}" if number > 1 else ".local"
        kept = f"../{os.path.basename(stages.folder)}{suffix}/{name}" if keeps_name else name + suffix
        place = os.path.normpath(stages.path(kept))
        # A run that was killed may have left its copy.
        is_copy = os.path.isfile(place) and filecmp.cmp(place, stages.path(name), shallow=False)
        if is_copy or not os.path.lexists(place):
            break
    if shell and is_sourced:  # which leaves $0 as it was
        return kept, f"""{shlex.join(shell[1].split())} -c '. "$0{suffix}"' {_FOLDER}/{name}"""
    return kept, f"{_FOLDER}/{shlex.quote(kept)}"


def _extend_husky(draft: Draft, stages: Stages, stage: str) -> None:
    """Add todo-lint to husky's list of commands. It goes first, since a later one may be an `exit`."""
    path = stages.path(stage)
    old = draft.read(path)
    add_launcher(draft)
    call = f"{LAUNCH}{_ARGUMENTS.get(stage, '')} || exit"
    lines = [call]
    if old and stage == "pre-push":
        lines = [*_SAVE_REFS, f"replay | {call}", '[ -z "$refs" ] || exec <<REFS', "$refs", "REFS"]
    text = old or ("" if stages.is_generated else "#!/bin/sh\n")
    head = [line.startswith("#!") or "husky.sh" in line for line in text.split("\n")]
    last = max((number for number, is_head in enumerate(head, 1) if is_head), default=0)
    step = Step(Action.EXTENDED_HUSKY, draft.relative(path))
    draft.put(path, splice(text, [(last + 1, last, lines)]), step, executable=old is None)
