"""What a checkout holds that is not committed."""

from __future__ import annotations

from todo_lint.store import git

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


_OUTPUT_FOLDERS = ("__pycache__", ".pytest_cache", "node_modules", "dist", "build", "target")


def changes(checkout: str, *, untracked: bool = False) -> dict[str, str]:
    """Git's two status letters for each changed path, with "??" for an untracked file."""
    mode = "--untracked-files=" + ("all" if untracked else "no")
    listing = git.run(
        checkout,
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--ignore-submodules=dirty",
        mode,
        shielded=True,
    )
    return {row[3:]: row[:2] for row in listing.split("\0") if row}


def strays(found: Mapping[str, str], checkout: str) -> list[str]:
    """The untracked files among these changes that no tool generated."""
    from functools import cache

    @cache
    def is_output(folder: str) -> bool:
        name = folder.rpartition("/")[2]
        return name in _OUTPUT_FOLDERS and not git.run(
            checkout, "--literal-pathspecs", "ls-files", "--", folder
        )

    def is_generated(path: str) -> bool:
        parts = path.split("/")
        return path.endswith(".log") or any(is_output("/".join(parts[:n])) for n in range(1, len(parts)))

    return [path for path, status in found.items() if status == "??" and not is_generated(path)]


def is_clean(checkout: str) -> bool:
    """Whether it holds nothing but what is committed, ignored or generated."""
    found = changes(checkout, untracked=True)
    return not set(found.values()) - {"??"} and not strays(found, checkout)
