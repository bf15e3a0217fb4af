"""Redirects the imports of a project's own Python from the other checkouts to the worktree it runs in.

Python loads this from PYTHONPATH once it has read the `.pth` files of editable installs. Putting the worktree
first would not be enough: a module that the worktree lacks would still be found in the main checkout.
The project's Python may be as old as 3.7, and cannot import todo_lint.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder

TYPE_CHECKING = False  # every Python of a run loads this, and `typing` is slow
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_LINK_TREE = os.path.join("build", "__editable__.")  # of setuptools' strict editable mode


def _is_inside(path: str, folder: str) -> bool:
    return os.path.normcase(path + os.sep).startswith(os.path.normcase(folder + os.sep))


def _moved(path: str, checkouts: list[str]) -> str:
    """Return the counterpart of a path in the first checkout. Installed packages stay, and so do ours."""
    real = os.path.realpath(path)
    holders = [checkout for checkout in checkouts if _is_inside(real, checkout)]
    is_installed = {"site-packages", ".git"}.intersection(real.split(os.sep)) or _LINK_TREE in real
    if not os.path.isabs(path) or not holders or is_installed:
        return path
    holder = max(holders, key=len)
    for prefix in map(os.path.realpath, (sys.prefix, sys.base_prefix)):
        if _is_inside(real, prefix) and _is_inside(prefix, holder):
            return path
    return checkouts[0] + real[len(holder) :]


def redirect(checkouts: list[str], notes: str) -> list[str]:
    """Return the folders of other checkouts in which an install looked for modules, and those it copied."""
    given = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    roots = [entry for entry in _redirect_list(sys.path, checkouts) if entry not in given]
    installs = list(_installs(checkouts))
    for folder, files, origin in [*_copies(installs), *_link_trees(checkouts)]:
        project, files = _moved(origin, checkouts), _importable(files)
        copy = _load("todo_lint_copies").Copy(folder, files, origin, project, notes)
        if not copy.is_foreign():
            roots.append(copy.give_way())
    for distribution, origin, _ in installs:
        _follow_entry_points(distribution, _moved(origin, checkouts), notes)
    modules = []
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable___"):  # setuptools' finder, for a package that is not under src/
            modules += _redirect_table(getattr(module, "MAPPING", {}), checkouts)
            for folders in getattr(module, "NAMESPACES", {}).values():
                modules += _redirect_list(folders, checkouts)
        elif name == "editables.redirector":  # the finder of hatch and pdm
            modules += _redirect_table(getattr(module.RedirectingFinder, "_redirections", {}), checkouts)
    return roots + [os.path.dirname(path.replace(os.sep + "__init__.py", "")) for path in modules]


def _installs(checkouts: list[str]) -> Iterator[tuple[str, str, bool]]:
    """Yield each distribution that came from a checkout, its project's folder, and whether it is editable."""
    for folder in sys.path:
        if folder.endswith(("site-packages", "dist-packages")) and os.path.isdir(folder):
            for name in os.listdir(folder):
                origin, is_editable = _origin_of(os.path.join(folder, name), checkouts)
                if origin:
                    yield os.path.join(folder, name), origin, is_editable


def _copies(installs: list[tuple[str, str, bool]]) -> Iterator[tuple[str, list[str], str]]:
    """Yield the folder that holds each copy, its files, and its project's folder."""
    for distribution, origin, is_editable in installs:
        if not is_editable:
            files = [row.rsplit(",", 2)[0].strip('"') for row in _lines(distribution, "RECORD")]
            yield os.path.dirname(distribution), files, origin


def _link_trees(checkouts: list[str]) -> Iterator[tuple[str, list[str], str]]:
    """Yield the same of each strict editable install."""
    for folder in sys.path:
        if _LINK_TREE in folder and any(_is_inside(os.path.realpath(folder), top) for top in checkouts):
            paths = [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]
            files = [path[len(folder) + 1 :].replace(os.sep, "/") for path in paths]
            yield folder, files, os.path.dirname(os.path.dirname(folder))


def _follow_entry_points(distribution: str, project: str, notes: str) -> None:
    import json

    # The helper reads them for us, as an old Python cannot read TOML.
    declared = json.loads("".join(_lines(notes, "entry-points")) or "{}").get(project)
    if declared is not None:
        lines = _lines(distribution, "entry_points.txt")
        _load("todo_lint_entries").follow(declared, distribution, lines, notes)


def _importable(files: list[str]) -> list[str]:
    """Leave out the scripts, the metadata and the bytecode."""
    return [name for name in files if not (name.startswith("..") or ".dist-info/" in name or ".pyc" in name)]


def _origin_of(distribution: str, checkouts: list[str]) -> tuple[str | None, bool]:
    """Return the checkout's folder from which a distribution was installed, and whether it is editable."""
    text = "".join(_lines(distribution, "direct_url.json")) if distribution.endswith(".dist-info") else ""
    if "dir_info" not in text:
        return None, False
    import json
    from urllib.parse import unquote

    try:
        record = json.loads(text)
        path = unquote(record["url"]).partition("file:///" if os.name == "nt" else "file://")[2]
        origin, is_editable = os.path.realpath(path), bool(record["dir_info"].get("editable"))
    except (ValueError, KeyError):
        return None, False
    return origin if path and any(_is_inside(origin, top) for top in checkouts) else None, is_editable


def _lines(*path: str) -> list[str]:
    try:
        with open(os.path.join(*path), encoding="utf-8", errors="replace") as file:
            return file.read().splitlines()
    except OSError:
        return []


def _load(name: str) -> Any:
    """Load a module beside this one as code without a file, which coverage tools leave out."""
    module = type(sys)(name)
    module.__file__ = path = os.path.join(os.path.dirname(__file__), f"{name}.py")
    with open(path, "rb") as source:
        exec(compile(source.read(), f"<{name}>", "exec"), vars(module))
    return module


def _redirect_list(paths: list[str], checkouts: list[str]) -> list[str]:
    """Return the paths that were replaced."""
    old = list(paths)
    paths[:] = [_moved(path, checkouts) for path in old]
    real = set(map(os.path.realpath, paths))
    return [path for path in old if os.path.realpath(path) not in real]


def _redirect_table(table: dict[str, str], checkouts: list[str]) -> list[str]:
    paths = list(table.values())
    replaced = _redirect_list(paths, checkouts)
    table.update(zip(list(table), paths))  # noqa: B905
    return replaced


def show_packages(folders: dict[str, str]) -> None:
    """Tell a test that asks `sysconfig.get_path` where the packages really are, which is under the overlay.

    Installers name a scheme or ask `get_paths`, so they still write to the overlay.
    """
    import sysconfig

    ask = sysconfig.get_path

    def get_path(name: str, *more: Any, **options: Any) -> str:
        return folders[name] if name in folders and not (more or options) else ask(name, *more, **options)

    sysconfig.get_path = get_path


def keep_to_worktree() -> None:
    """Redirect this Python, and through an overlay those that it starts, even with -I or other variables."""
    checkouts = os.environ.get("TODO_FLOW_CHECKOUTS", "").split(os.pathsep)
    # A shell in which an overlay was activated outlives the worktree.
    roots = os.path.isdir(checkouts[0]) and redirect(checkouts, os.environ["TODO_FLOW_OVERLAYS"])
    if roots:
        overlay = _load("overlay")
        show_packages(overlay.package_folders())
        # What a command installs into the tree's own environment must arrive there.
        is_own = _is_inside(sys.prefix, checkouts[0]) or all(_moved(top, checkouts) == top for top in roots)
        overlay.enter(keep_prefix=is_own)


def _run_hidden_sitecustomize() -> None:
    """Run the `sitecustomize` that Python would have loaded instead of this one."""
    spec = PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    try:
        keep_to_worktree()
    finally:
        _run_hidden_sitecustomize()
