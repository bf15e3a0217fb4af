"""Our hooks in the config of pre-commit or prek."""

from __future__ import annotations

import tomllib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ruamel.yaml.comments import CommentedSeq

from todo_lint.formats.text import BOM
from todo_lint.repo.snapshot import Snapshot
from todo_lint.setup.calls import runs_check
from todo_lint.setup.draft import Action, Draft, LeftAlone, Note, Step, Topic
from todo_lint.setup.edits import extend_yaml, load_yaml
from todo_lint.setup.installed import origin
from todo_lint.setup.launcher import LAUNCH, add_launcher

CONFIG = ".pre-commit-config.yaml"
PREK_CONFIG = "prek.toml"
STAGES = ("pre-commit", "pre-merge-commit", "commit-msg", "pre-push")

# id: the command, and the stages that it serves
_HOOKS = {
    "todo-lint": ("todo-lint", ["pre-commit", "pre-merge-commit", "manual"]),
    "todo-message": ("todo-lint message", ["commit-msg"]),
    "todo-push": ("todo-lint push", ["pre-push"]),
}
# A project that lists single checks has chosen to leave a file alone.
_IN_PLACE_OF = dict.fromkeys(("todo-tree", "todo-changelog", "todo-phases"), "todo-lint")
_OLD_NAMES = {"commit": "pre-commit", "merge-commit": "pre-merge-commit", "push": "pre-push"}
_FILTERS = {"files", "exclude", "types", "types_or", "exclude_types"}
_TYPES = "default_install_hook_types"


class Config:
    """A pre-commit config as text and as data."""

    def __init__(self, text: str) -> None:
        self.text = text.removeprefix(BOM)
        self.data = load_yaml(CONFIG, self.text)
        if not _is_config(self.data):
            raise LeftAlone(CONFIG, "this is not a pre-commit config", "see `pre-commit validate-config`")
        self.repos: list[dict[str, Any]] = self.data["repos"] or []
        # Each hook of ours that it lists, with the entry of `repos` that does.
        self.listed = {name: repo for repo in self.repos for name in _our_hooks(repo)}

    @property
    def stages(self) -> set[str]:
        """The stages at which one of our hooks runs."""
        return _stages(self.data)


def add_hooks(draft: Draft, installed: list[str]) -> set[str]:
    """Add our hooks to the config, and return the stages that it then serves.

    `installed` are the stages at which the framework runs in this clone already.
    """
    old = draft.read(CONFIG) or ""
    before = Config(old if old.strip() else "repos: []\n")
    after = _with_stages(_with_hooks(before), installed)
    if not before.listed and not origin():
        draft.notes.append(Note(Topic.RUNS_FROM_PATH, CONFIG))
    if LAUNCH in after.text:
        add_launcher(draft)
    text = BOM + after.text if old.startswith(BOM) else after.text
    draft.put(CONFIG, text, Step(Action.ADDED_HOOKS, CONFIG))
    return after.stages


def stages_in(files: Snapshot, path: str) -> set[str]:
    """The stages that another config serves, such as prek's own kind. It is read, and never written."""
    text = files.text(path) or ""
    with suppress(ValueError, RecursionError, LeftAlone):
        if _is_config(data := tomllib.loads(text) if path.endswith(".toml") else load_yaml(path, text)):
            return _stages(data)
    return set()


def _stages(data: dict[str, Any]) -> set[str]:
    """The stages at which a hook runs our check, whichever files have changed."""
    served: set[str] = set()
    for repo in data["repos"] or []:
        for hook in repo["hooks"]:
            name = _IN_PLACE_OF.get(str(hook.get("id")), str(hook.get("id")))
            if repo["repo"] != "local" and name in _HOOKS:  # it overrides what we publish
                hook = {"entry": _HOOKS[name][0], "stages": _HOOKS[name][1], "always_run": True} | hook
            named = _words(hook.get("stages") or data.get("default_stages") or [*STAGES])
            command = " ".join([str(hook.get("entry")), *_words(hook.get("args"))])
            stages = {_OLD_NAMES.get(stage, stage) for stage in named} & {*STAGES}
            if str(hook.get("always_run")).lower() not in ("true", "yes", "on"):
                stages &= {"commit-msg"} if _FILTERS.isdisjoint(hook) else set()  # which always has its file
            served |= {stage for stage in stages if runs_check(command, stage)}
    return served


def _words(value: Any) -> list[str]:
    return list(map(str, value)) if isinstance(value, list) else []


def _with_hooks(config: Config) -> Config:
    """The config with those of our hooks that it lacks."""
    missing = [name for name in _HOOKS if name not in config.listed]
    if not missing:
        return config
    # Where the project has pinned us already, the further hooks come from the same revision.
    home = next((repo for repo in config.listed.values() if repo["repo"] != "local"), None)
    if home:
        index, hooks = config.repos.index(home), [{"id": name} for name in missing]
        return _edited(config, lambda data: data["repos"][index]["hooks"].extend(hooks))
    return _extended(config, "repos", [_repo(missing)])


def _with_stages(config: Config, installed: list[str]) -> Config:
    """The config with all four stages as those that `pre-commit install` sets up."""
    types = config.data.get(_TYPES) or ["pre-commit"]
    missing = [stage for stage in STAGES if stage not in types]
    if not missing:
        return config
    # A hook that names no stage runs at every installed one, and would be handed the commit message.
    if "default_stages" not in config.data:
        usual = [*types, *(stage for stage in missing if stage in installed), "manual"]
        config = _extended(config, "default_stages", usual)
    return _extended(config, _TYPES, missing if config.data.get(_TYPES) else [*types, *missing])


def _extended(config: Config, key: str, items: list[Any]) -> Config:
    """The config with further items in a top-level list. A new key goes to the top."""
    if key not in config.data:
        return _edited(config, lambda data: data.insert(0, key, _on_one_line(items)))
    if not config.data[key]:
        return _edited(config, lambda data: data.update({key: items}))
    return _edited(config, lambda data: data[key].extend(items))


def _on_one_line(words: list[str]) -> CommentedSeq:
    line = CommentedSeq(words)
    line.fa.set_flow_style()
    return line


def _repo(names: list[str]) -> dict[str, Any]:
    """An entry of `repos` for these hooks: from where we were installed, or else from PATH."""
    if source := origin():
        return {"repo": source.url, "rev": source.commit, "hooks": [{"id": name} for name in names]}
    hooks = [
        {"id": name, "name": entry, "entry": entry.replace("todo-lint", LAUNCH), "language": "system"}
        | {"stages": _on_one_line(stages), "always_run": True}
        | {"pass_filenames": name == "todo-message", "verbose": True}
        for name, (entry, stages) in _HOOKS.items()
        if name in names
    ]
    return {"repo": "local", "hooks": hooks}


def _edited(config: Config, add: Callable[[Any], object]) -> Config:
    if text := extend_yaml(config.text, add):
        return Config(text)
    hint = f"list the hooks {', '.join(_HOOKS)} and set {_TYPES}: [{', '.join(STAGES)}] by hand"
    raise LeftAlone(CONFIG, "the hooks cannot be added to a config in this layout", hint)


def _our_hooks(repo: dict[str, Any]) -> list[str]:
    """Our hooks in an entry of `repos`. A local hook may have any id, so its command counts as well."""
    by_entry = {entry: name for name, (entry, _) in _HOOKS.items()}
    names = (
        by_entry.get(str(hook.get("entry")).replace(LAUNCH, "todo-lint"), str(hook.get("id")))
        for hook in repo["hooks"]
    )
    return [name for name in (_IN_PLACE_OF.get(name, name) for name in names) if name in _HOOKS]


def _is_config(data: Any) -> bool:
    if not isinstance(data, dict) or "repos" not in data or not _is_list(data.get(_TYPES) or [], str):
        return False
    repos = data["repos"] or []
    return _is_list(repos, dict) and all(
        "repo" in repo and _is_list(repo.get("hooks"), dict) for repo in repos
    )


def _is_list(value: Any, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)
