"""Our hooks in the config of pre-commit or prek."""

from __future__ import annotations

import tomllib
from contextlib import suppress
from typing import Any

import yaml

from todo_lint.formats.text import BOM
from todo_lint.repo.snapshot import Snapshot
from todo_lint.setup.draft import Action, Draft, LeftAlone, Note, Step, Topic
from todo_lint.setup.edits import extend_list, prepend_keys, yaml_entries, yaml_root
from todo_lint.setup.installed import origin
from todo_lint.setup.launcher import LAUNCH, add_launcher

CONFIG = ".pre-commit-config.yaml"
STAGES = ("pre-commit", "pre-merge-commit", "commit-msg", "pre-push")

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
    """A pre-commit config as text, as data, and as nodes that know their places in the text."""

    def __init__(self, text: str) -> None:
        self.text = text.removeprefix(BOM)
        self.root = yaml_root(CONFIG, self.text)
        self.data: Any = None
        with suppress(yaml.YAMLError, ValueError):
            self.data = yaml.safe_load(self.text)
        if not _is_config(self.data):
            raise LeftAlone(CONFIG, "this is not a pre-commit config", "see `pre-commit validate-config`")
        self.repos: list[dict[str, Any]] = self.data["repos"] or []
        # Each hook of ours that it lists, with the entry of `repos` that does.
        self.listed = {name: repo for repo in self.repos for name in _our_hooks(repo)}

    @property
    def stages(self) -> set[str]:
        """The stages at which one of our hooks runs."""
        return _stages(self.repos)

    def node(self, key: str) -> yaml.Node:
        return yaml_entries(self.root)[key]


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


def stages_of_prek(files: Snapshot) -> set[str]:
    """The stages that prek's own kind of config serves. It is read, and never written."""
    with suppress(ValueError, RecursionError):
        if _is_config(data := tomllib.loads(files.text("prek.toml") or "")):
            return _stages(data["repos"] or [])
    return set()


def _stages(repos: list[dict[str, Any]]) -> set[str]:
    return {stage for repo in repos for name in _our_hooks(repo) for stage in _HOOKS[name][1]}


def _with_hooks(config: Config) -> Config:
    """The config with those of our hooks that it lacks."""
    missing = [name for name in _HOOKS if name not in config.listed]
    if not missing:
        return config
    # Where the project has pinned us already, the further hooks come from the same revision.
    home = next((repo for repo in config.listed.values() if repo["repo"] != "local"), None)
    if home:
        index, hooks = config.repos.index(home), [{"id": name} for name in missing]
        node = yaml_entries(config.node("repos").value[index]).get("hooks", config.node("repos"))
        repos = [repo | {"hooks": repo["hooks"] + hooks} if repo is home else repo for repo in config.repos]
        return _edited(config, extend_list(config.text, node, hooks), {"repos": repos})
    new = _repo(missing)
    text = extend_list(config.text, config.node("repos"), [new])
    return _edited(config, text, {"repos": [*config.repos, new]})


def _with_stages(config: Config, installed: list[str]) -> Config:
    """The config with all four stages as those that `pre-commit install` sets up."""
    types = config.data.get(_TYPES) or ["pre-commit"]
    missing = [stage for stage in STAGES if stage not in types]
    if not missing:
        return config
    keys = {_TYPES: types + missing}
    if _TYPES in config.data:
        added = missing if config.data[_TYPES] else types + missing
        config = _edited(config, extend_list(config.text, config.node(_TYPES), added), keys)
        keys = {}
    # A hook that names no stage runs at every installed one, and would be handed the commit message.
    if "default_stages" not in config.data:
        keys["default_stages"] = [*types, *(stage for stage in missing if stage in installed), "manual"]
    assert config.root
    return _edited(config, prepend_keys(config.text, config.root, keys), keys) if keys else config


def _repo(names: list[str]) -> dict[str, Any]:
    """An entry of `repos` for these hooks: from where we were installed, or else from PATH."""
    if source := origin():
        return {"repo": source.url, "rev": source.commit, "hooks": [{"id": name} for name in names]}
    hooks = [
        {"id": name, "name": entry, "entry": entry.replace("todo-lint", LAUNCH), "language": "system"}
        | {"stages": stages, "always_run": True, "pass_filenames": name == "todo-message", "verbose": True}
        for name, (entry, stages) in _HOOKS.items()
        if name in names
    ]
    return {"repo": "local", "hooks": hooks}


def _edited(config: Config, text: str, changes: dict[str, Any]) -> Config:
    """Read an edited config back. It must say exactly what the old one did, and these changes."""
    with suppress(yaml.YAMLError):
        if yaml.safe_load(text) == config.data | changes:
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
