"""Our hooks in the config of pre-commit or prek."""

from __future__ import annotations

import tomllib
from contextlib import suppress
from typing import Any

import yaml

from todo_lint.formats.text import BOM
from todo_lint.repo.snapshot import Snapshot
from todo_lint.setup import yaml_text
from todo_lint.setup.draft import Draft, left_alone
from todo_lint.setup.installed import origin
from todo_lint.setup.stages import STAGES, Stages

CONFIG = ".pre-commit-config.yaml"

# id: the command, and the stages that it serves
_HOOKS = {
    "todo-lint": ("todo-lint", ["pre-commit", "pre-merge-commit", "manual"]),
    "todo-message": ("todo-lint message", ["commit-msg"]),
    "todo-push": ("todo-lint push", ["pre-push"]),
}
# A project that lists single checks has chosen to leave a file alone.
_IN_PLACE_OF = dict.fromkeys(("todo-tree", "todo-changelog", "todo-phases"), "todo-lint")
_TYPES = "default_install_hook_types"


class Config:
    def __init__(self, text: str) -> None:
        self.text = text.removeprefix(BOM)
        self.root = yaml_text.compose(CONFIG, self.text)
        self.data: Any = None
        with suppress(yaml.YAMLError, ValueError):
            self.data = yaml.safe_load(self.text)
        if not _is_config(self.data):
            raise left_alone(CONFIG, "this is not a pre-commit config", "see `pre-commit validate-config`")
        self.repos: list[dict[str, Any]] = self.data["repos"] or []
        self.listed = {name: repo for repo in self.repos for name in _our_hooks(repo)}

    @property
    def stages(self) -> set[str]:
        return _stages(self.repos)

    def node(self, key: str) -> yaml.Node:
        return yaml_text.entries(self.root)[key]


def add_hooks(draft: Draft, stages: Stages) -> set[str]:
    """Returns the stages that the config now serves."""
    old = draft.read(CONFIG) or ""
    config = Config(old if old.strip() else "repos: []\n")
    was_listed, config = config.listed, _with_stages(_with_hooks(config), stages)
    if not was_listed and not origin():
        draft.notes.append(f"{CONFIG} runs todo-lint from PATH: install it wherever that runs, CI included.")
    draft.put(CONFIG, BOM * old.startswith(BOM) + config.text, f"Added the hooks to {CONFIG}.")
    return config.stages


def stages_of_prek(files: Snapshot) -> set[str]:
    """The stages that prek's own kind of config serves. It is read, and never written."""
    with suppress(ValueError, RecursionError):
        if _is_config(data := tomllib.loads(files.text("prek.toml") or "")):
            return _stages(data["repos"] or [])
    return set()


def _stages(repos: list[dict[str, Any]]) -> set[str]:
    """Those at which one of our hooks runs."""
    return {stage for repo in repos for name in _our_hooks(repo) for stage in _HOOKS[name][1]}


def _with_hooks(config: Config) -> Config:
    missing = [name for name in _HOOKS if name not in config.listed]
    if not missing:
        return config
    # Where the project has pinned us already, the further hooks come from the same revision.
    home = next((repo for repo in config.listed.values() if repo["repo"] != "local"), None)
    if home:
        index, hooks = config.repos.index(home), [{"id": name} for name in missing]
        node = yaml_text.entries(config.node("repos").value[index]).get("hooks", config.node("repos"))
        repos = [repo | {"hooks": repo["hooks"] + hooks} if repo is home else repo for repo in config.repos]
        return _edited(config, yaml_text.extend(config.text, node, hooks), {"repos": repos})
    new = _repo(missing)
    text = yaml_text.extend(config.text, config.node("repos"), [new])
    return _edited(config, text, {"repos": [*config.repos, new]})


def _with_stages(config: Config, stages: Stages) -> Config:
    types = config.data.get(_TYPES) or ["pre-commit"]
    missing = [stage for stage in STAGES if stage not in types]
    if not missing:
        return config
    keys = {_TYPES: types + missing}
    if _TYPES in config.data:
        added = missing if config.data[_TYPES] else types + missing
        config = _edited(config, yaml_text.extend(config.text, config.node(_TYPES), added), keys)
        keys = {}
    # A hook that names no stage runs at every installed one, and would be handed the commit message.
    if "default_stages" not in config.data:
        keys["default_stages"] = [*types, *filter(stages.runner, missing), "manual"]
    assert config.root
    return _edited(config, yaml_text.prepend(config.text, config.root, keys), keys) if keys else config


def _repo(names: list[str]) -> dict[str, Any]:
    if source := origin():
        return {"repo": source[0], "rev": source[1], "hooks": [{"id": name} for name in names]}
    hooks = [
        {"id": name, "name": entry, "entry": entry, "language": "system", "stages": stages}
        | {"always_run": True, "pass_filenames": name == "todo-message", "verbose": True}
        for name, (entry, stages) in _HOOKS.items()
        if name in names
    ]
    return {"repo": "local", "hooks": hooks}


def _edited(config: Config, text: str, changes: dict[str, Any]) -> Config:
    """The new text, if it says exactly what the old one did and these changes."""
    with suppress(yaml.YAMLError):
        if yaml.safe_load(text) == config.data | changes:
            return Config(text)
    hint = f"list the hooks {', '.join(_HOOKS)} and set {_TYPES}: [{', '.join(STAGES)}] by hand"
    raise left_alone(CONFIG, "the hooks cannot be added to a config in this layout", hint)


def _our_hooks(repo: dict[str, Any]) -> list[str]:
    """A local hook may have any id, so its command counts as well."""
    by_entry = {entry: name for name, (entry, _) in _HOOKS.items()}
    names = (by_entry.get(str(hook.get("entry")), str(hook.get("id"))) for hook in repo["hooks"])
    return [name for name in (_IN_PLACE_OF.get(name, name) for name in names) if name in _HOOKS]


def _is_config(data: Any) -> bool:
    def is_list(value: Any, kind: type) -> bool:
        return isinstance(value, list) and all(isinstance(one, kind) for one in value)

    if not isinstance(data, dict) or "repos" not in data or not is_list(data.get(_TYPES) or [], str):
        return False
    repos = data["repos"] or []
    return is_list(repos, dict) and all("repo" in one and is_list(one.get("hooks"), dict) for one in repos)
