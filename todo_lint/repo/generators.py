"""The release tools that write a changelog, known by their configuration."""

import re
from pathlib import Path
from typing import NamedTuple


class Generator(NamedTuple):
    name: str
    how: str  # how to release with it
    signs: dict[str, str]  # a glob of files, and a pattern that one of them holds
    rewrites: bool = False  # whether it writes every release again, from the commits under its tag


_ANY = ""
_WORKFLOWS = ".github/workflows/*.y*ml"
# Many use commitizen only to word their commits.
_BUMPS = r"^\s*\"?(?:version|update_changelog|changelog)"

GENERATORS = (
    Generator(
        "release-please",
        "merge its release pull request",
        {"*release-please-*.json": _ANY, _WORKFLOWS: r"^[^#\n]*uses:.*release-please-action"},
    ),
    Generator(
        "semantic-release",
        "let your CI run `semantic-release`",
        {
            ".releaserc*": _ANY,
            "release.config.*js": _ANY,
            "package.json": r'"(?:semantic-release|@semantic-release/changelog)"',
            "pyproject.toml": r"^\[tool\.semantic_release\b",
        },
    ),
    Generator("changesets", "run `npx changeset version`", {".changeset/config.json": _ANY}),
    Generator(
        "towncrier",
        "run `towncrier build`",
        {"towncrier.toml": _ANY, "pyproject.toml": r"^\[+tool\.towncrier\b"},
    ),
    Generator("changie", "run `changie batch auto`, then `changie merge`", {".changie.y*ml": _ANY}),
    Generator(
        "commit-and-tag-version",
        "run `npx commit-and-tag-version`",
        {".versionrc*": _ANY, "package.json": r'"(?:commit-and-tag-version|standard-version)[" ]'},
    ),
    Generator(
        "commitizen",
        "run `cz bump --changelog`",
        dict.fromkeys(
            ("cz.toml", "cz.json", "cz.yaml", ".cz.toml", ".cz.json", ".cz.yaml"), "version|changelog"
        )
        | {"pyproject.toml": rf"^\[tool\.commitizen\].*\n(?:(?!\[).*\n)*?{_BUMPS}"},
        rewrites=True,
    ),
    Generator(
        "git-cliff",
        "run `git-cliff --bump`, with `--output` or `--prepend`",
        {
            "cliff.toml": _ANY,
            ".cliff.toml": _ANY,
            ".config/cliff.toml": _ANY,
            "pyproject.toml": r"^\[tool\.git-cliff\b",
            "Cargo.toml": r"^\[\w+\.metadata\.git-cliff\b",
        },
        rewrites=True,
    ),
)


def find_generator(top: str) -> Generator | None:
    """The tool that the project in this folder releases with."""
    for generator in GENERATORS:
        for glob, pattern in generator.signs.items():
            for path in filter(Path.is_file, Path(top).glob(glob)):
                if re.search(pattern, path.read_text("utf-8-sig", "replace"), re.MULTILINE):
                    return generator
    return None
