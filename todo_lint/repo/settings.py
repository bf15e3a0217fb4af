"""The settings in `.todo-lint.toml` or under `[tool.todo-lint]`. None is needed."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Mapping, Sequence

from todo_lint.repo.errors import Damage, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Schema = dict[str, Any]

SOURCES = SETTINGS_FILE, PYPROJECT = ".todo-lint.toml", "pyproject.toml"


class Settings:
    """Each key, with its default."""

    base: str | None = None
    tests: str | None = None
    max_lines = 120
    runners: Sequence[str] = ()
    schema: str | None = None
    setup: str | None = None
    timeout: float = 1800
    lease_minutes: float = 120
    require_red = True
    test_paths: Sequence[str] = ()
    require_review = False
    parallel_lanes = False
    landing = "merge"
    remote: str | None = None
    protected_base = False
    rebase_pull_requests = False

    # [files], from the top of the repository
    tree = "TODO.md"
    changelog = "CHANGELOG.md"
    changelog_globs: Sequence[str] = ()  # the further changelogs, such as those of a monorepo's packages
    separate_archive: str | None = None
    plan = ".claude/TODO.md"

    # Where the README, the matrix and `Ref:` paths are: "" for the top, or a PATH argument's "folder/".
    home = ""

    def __init__(self) -> None:
        self.rules: Mapping[str, str] = {}  # code: "error", "warning" or "off"
        self.profiles: Mapping[str, Mapping[str, Any]] = {}  # name: {"role", "lanes", "prompt"}

    @property
    def archive(self) -> str:
        """Where finished tasks go."""
        return self.separate_archive or self.changelog

    @archive.setter
    def archive(self, path: str) -> None:
        self.separate_archive = None if path == self.changelog else path

    @property
    def archives(self) -> tuple[str, ...]:
        """The files that may hold finished tasks. A changelog keeps those from before the archive moved."""
        return (self.archive, self.changelog) if self.separate_archive else (self.changelog,)

    @property
    def paths(self) -> dict[str, str]:
        """The backlog files, by their key under [files]."""
        paths = {"tree": self.tree, "changelog": self.changelog, "plan": self.plan}
        return paths | {"archive": self.archive} if self.separate_archive else paths

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(self.paths.values())

    def is_changelog(self, path: str) -> bool:
        """Whether a file is one of the changelogs, or the archive."""
        if path in self.files or not self.changelog_globs:
            return path in self.archives
        import re

        signs = {r"\*\*/": "(?:.*/)?", r"\*\*": ".*", r"\*": "[^/]*", r"\?": "[^/]"}
        pattern = "|".join(map(re.escape, self.changelog_globs))
        pattern = re.sub("|".join(map(re.escape, signs)), lambda found: signs[found[0]], pattern)
        return bool(re.fullmatch(pattern, path))


def load_settings(read: Callable[[str], bytes | None], top: str | None = None) -> Settings:
    """The settings among the files that `read` gives, by their path from the top.

    Loading the TOML parser is a third of a hook's run. Given `top`, unchanged settings are not parsed again.
    """
    settings = Settings()
    source, table = _find_table(read, top)
    if table is not None:
        apply_keys(settings, table, source)
    return settings


def may_hold_settings(source: str, data: bytes) -> bool:
    """Whether a file may hold our table, told without parsing.

    Many a pyproject.toml names todo-lint only as a dependency.
    """
    if source == SETTINGS_FILE:
        return True
    bare = data.translate(None, b" \t\"'") if b"todo-lint" in data else b""
    return any(sign in bare for sign in (b"tool.todo-lint", b"[tool]", b"tool="))


def parse_table(source: str, data: bytes) -> Any:
    """Our table in a settings file, unchecked; None if there is none. ValueError for what is not TOML."""
    import tomllib

    document = tomllib.loads(data.decode("utf-8-sig"))
    if source == SETTINGS_FILE:
        return document
    tools = document.get("tool")
    return tools.get("todo-lint") if isinstance(tools, dict) else None


def _find_table(read: Callable[[str], bytes | None], top: str | None) -> tuple[str, object]:
    for source in SOURCES:
        try:
            data = read(source)
            if data is not None and may_hold_settings(source, data):
                return source, _kept_table(top, source, data) if top else parse_table(source, data)
        except (Damage, ValueError, RecursionError) as error:
            raise UsageError(f"{source}: {error}", "make it valid TOML, in UTF-8") from None
    return "", None


def _kept_table(top: str, source: str, data: bytes) -> object:
    from todo_lint.repo.cache import remembered

    return remembered(top, "settings", (source, data), lambda: parse_table(source, data))


# Every key and what it accepts, written as JSON Schema so that it can be published as it is


_FAMILY_SIZES = {"H": 3, "I": 10, "W": 13, "R": 3, "S": 2, "G": 5, "C": 6, "D": 9, "PH": 6, "M": 3, "V": 2}
RULE_CODES = [f"{family}{number + 1}" for family, size in _FAMILY_SIZES.items() for number in range(size)]

_TEXT = {"type": "string", "minLength": 1}
_TEXTS = {"type": "array", "items": _TEXT}
_SWITCH = {"type": "boolean"}
_AMOUNT = {"type": "number", "exclusiveMinimum": 0, "maximum": 10**9}
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "string": ((str,), "text in quotes, and not empty"),
    "array": ((list,), 'a list, such as ["one", "two"]'),
    "boolean": ((bool,), "true or false"),
    "integer": ((int,), "a whole number from 1 to 1,000,000,000"),
    "number": ((int, float), "a number above 0, and at most 1,000,000,000"),
    "object": ((dict,), "a table"),
}


def _key(schema: Schema, description: str) -> Schema:
    return {"description": description, **schema}


def _table(keys: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": keys, "additionalProperties": False}


_FILES = {
    "tree": _key(_TEXT, "The task tree"),
    "changelog": _key({"anyOf": [_TEXT, _TEXTS]}, "The changelog, or a list of paths and globs"),
    "archive": _key(_TEXT, "Where finished tasks go, if not to the changelog"),
    "plan": _key(_TEXT, "The phase plan"),
}
_PROFILE = {
    "role": _key({"enum": ["worker", "reviewer", "pm"]}, "What an agent with this profile does"),
    "lanes": _key(_TEXTS, "The lanes it takes work from"),
    "prompt": _key({"type": "string"}, "Printed when it joins"),
}
SCHEMA = _table(
    {
        "base": _key(_TEXT, "The branch where finished work lands"),
        "tests": _key(_TEXT, "The project's test command"),
        "max-lines": _key(_AMOUNT | {"type": "integer"}, "The most lines the task tree may have (I4)"),
        "runners": _key(_TEXTS, "Further commands that count as test runners (W3)"),
        "schema": _key(_TEXT, "The path of the team's own JSON Schema (S1)"),
        "setup": _key(_TEXT, "A command to run once in each new worktree"),
        "timeout": _key(_AMOUNT, "Seconds that one verification command may take"),
        "lease-minutes": _key(_AMOUNT, "How long a silent agent keeps its claim"),
        "require-red": _key(_SWITCH, "Whether a feature's or a fix's check must fail without the work"),
        "test-paths": _key(_TEXTS, "Globs of further files that count as tests"),
        "require-review": _key(_SWITCH, "Whether a tree needs an approval before it lands"),
        "parallel-lanes": _key(_SWITCH, "Whether a named lane may have several trees claimed"),
        "landing": _key({"enum": ["merge", "squash"]}, "Whether a root lands with its commits or as one"),
        "remote": _key(_TEXT, "The remote that decides races between clones"),
        "protected-base": _key(_SWITCH, "Whether the base changes only through pull requests"),
        "rebase-pull-requests": _key(_SWITCH, "Whether a drained branch is rebased, and left with no merge"),
        "files": _key(_table(_FILES), "Where the files are, from the top of the repository"),
        "rules": _key(
            _table({code: {"enum": ["error", "warning", "off"]} for code in RULE_CODES}), "Each rule's level"
        ),
        "profiles": _key(
            {"type": "object", "additionalProperties": _table(_PROFILE)}, "The team's own profiles"
        ),
    }
)


def apply_keys(settings: Settings, table: Any, source: str) -> None:
    """Check a TOML table against the schema, and copy its values to the settings."""
    _check(table, SCHEMA, "", source)
    for key, value in table.items():
        if key != "files":
            setattr(settings, key.replace("-", "_"), value)
    files = table.get("files", {})
    for key in filter(files.__contains__, _FILES):  # the archive after the changelog, which it may be
        values = [files[key]] if isinstance(files[key], str) else files[key]
        paths = [_path(value, key, source) for value in values]
        if key == "changelog":
            settings.changelog = _top_changelog(paths)
            settings.changelog_globs = [path for path in paths if path != settings.changelog]
        else:
            setattr(settings, key, paths[0])
    if len(set(settings.files)) < len(settings.files):
        raise UsageError(f"{source}: two keys of [files] name one file", "give each its own path")


def _top_changelog(globs: Sequence[str]) -> str:
    """The first of the named files that are nearest the top. Of globs, only `**/NAME` names one."""
    paths = (glob.removeprefix("**/") for glob in globs)
    named = [path for path in paths if "*" not in path and "?" not in path]
    return min(named, key=lambda path: path.count("/"), default=Settings.changelog)


def _path(value: str, key: str, source: str) -> str:
    path = posixpath.normpath(value.replace("\\", "/"))
    if path.partition("/")[0] in ("", ".", "..") or path[1:2] == ":":
        hint = "give a file's path from the top of the repository"
        raise UsageError(f"{source}: files.{key} is not a file in the repository", hint)
    return path


def _check(value: Any, schema: Schema, name: str, source: str) -> None:
    """Check a value against the small part of JSON Schema that the keys use.

    The library costs more than a whole hook.
    """
    if "enum" in schema:
        if value not in schema["enum"]:
            choices = ", ".join(f'"{choice}"' for choice in schema["enum"])
            raise UsageError(f"{source}: {name} cannot be {value!r}", f"make {name} one of {choices}")
        return
    if "anyOf" in schema:  # text, or a list
        schema = schema["anyOf"][isinstance(value, list)]
    types, wanted = _TYPES[schema["type"]]
    if (
        type(value) not in types
        or ("minLength" in schema and not value.strip())
        or ("maximum" in schema and not 0 < value <= schema["maximum"])
    ):
        name = name or "tool.todo-lint"
        raise UsageError(f"{source}: {name} cannot be {value!r:.60}", f"make {name} {wanted}")
    if isinstance(value, list):
        for number, item in enumerate(value):
            _check(item, schema["items"], f"{name}[{number}]", source)
    elif isinstance(value, dict):
        known = schema.get("properties", {})
        for key, item in value.items():
            full = f"{name}.{key}" if name else key
            inner = known.get(key, schema["additionalProperties"])
            if not inner:
                raise UsageError(f"{source}: unknown key {full}", _suggestion(key, known))
            _check(item, inner, full, source)


def _suggestion(key: str, known: Iterable[str]) -> str:
    from todo_lint.formats.text import nearest

    if key in SCHEMA["properties"]:
        return f"{key} is a top-level key: move it above the first [table]"
    if key in _FILES or key in RULE_CODES:
        return f"move {key} under [{'files' if key in _FILES else 'rules'}]"
    by_lower = {name.lower(): name for name in known}
    close = nearest(key.lower(), by_lower)
    return f"did you mean {by_lower[close[0]]}?" if close else f"the keys here are {', '.join(known)}"
