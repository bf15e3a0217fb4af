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
    from typing import Any


def _is_inside(path: str, folder: str) -> bool:
    return os.path.normcase(path + os.sep).startswith(os.path.normcase(folder + os.sep))


def _moved(path: str, checkouts: list[str]) -> str:
    """Return the counterpart of a path in the first checkout. Installed packages stay where they are."""
    real = os.path.realpath(path)
    holders = [checkout for checkout in checkouts if _is_inside(real, checkout)]
    if not os.path.isabs(path) or not holders or "site-packages" in real.split(os.sep):
        return path
    holder = max(holders, key=len)
    for prefix in map(os.path.realpath, (sys.prefix, sys.base_prefix)):
        if _is_inside(real, prefix) and _is_inside(prefix, holder):
            return path
    return checkouts[0] + real[len(holder) :]


def redirect(checkouts: list[str]) -> list[str]:
    """Return the folders of other checkouts in which an install looked for modules, or copied them from."""
    given = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    roots = [entry for entry in _redirect_list(sys.path, checkouts) if entry not in given]
    for packages in [entry for entry in sys.path if entry.endswith("site-packages") and os.path.isdir(entry)]:
        for name in os.listdir(packages):
            source = name.endswith(".dist-info") and _source_of_copy(os.path.join(packages, name))
            if source and _moved(source, checkouts) != source:
                sys.path.insert(sys.path.index(packages), _moved(source, checkouts))
                roots.append(source)
    modules = []
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable___"):  # setuptools' finder, for a package that is not under src/
            modules += _redirect_table(getattr(module, "MAPPING", {}), checkouts)
            for folders in getattr(module, "NAMESPACES", {}).values():
                modules += _redirect_list(folders, checkouts)
        elif name == "editables.redirector":  # the finder of hatch and pdm
            modules += _redirect_table(getattr(module.RedirectingFinder, "_redirections", {}), checkouts)
    return roots + [os.path.dirname(path.replace(os.sep + "__init__.py", "")) for path in modules]


def _source_of_copy(distribution: str) -> str | None:
    """Return the folder from which `pip install .` copied a distribution's modules, if it compiled none."""
    try:
        with open(os.path.join(distribution, "direct_url.json"), encoding="utf-8") as file:
            import json
            from urllib.parse import unquote

            project = unquote(json.load(file)["url"]).partition("file://")[2]
        with open(os.path.join(distribution, "RECORD"), encoding="utf-8") as file:
            paths = [line.split(",")[0] for line in file]
    except (OSError, ValueError, KeyError):
        return None
    modules = [path for path in paths if path.endswith(".py") and not path.startswith("..")]
    if project and not any(path.endswith((".so", ".pyd")) for path in paths):
        for folder in (os.path.join(project, "src"), project):
            if any(os.path.isfile(os.path.join(folder, module)) for module in modules):
                return folder
    return None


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
    if not os.path.isdir(checkouts[0]) or not redirect(checkouts):
        return
    path = os.path.join(os.path.dirname(__file__), "overlay.py")
    overlay = type(sys)("overlay")
    overlay.__file__ = path
    with open(path, "rb") as source:
        exec(compile(source.read(), "<overlay>", "exec"), vars(overlay))
    show_packages(overlay.package_folders())
    overlay.enter()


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
