"""Redirects the imports of a project's own Python from the other checkouts to the worktree it runs in.

Python loads this from PYTHONPATH once it has read the `.pth` files of editable installs. Putting the worktree
first would not be enough: a module that the worktree lacks would still be found in the main checkout.
The project's Python may be as old as 3.7, and cannot import todo_lint.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder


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


def redirect(checkouts: list[str]) -> None:
    sys.path[:] = [_moved(entry, checkouts) for entry in sys.path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable___"):  # setuptools' finder, for a package that is not under src/
            _redirect_table(getattr(module, "MAPPING", {}), checkouts)
            for folders in getattr(module, "NAMESPACES", {}).values():
                folders[:] = [_moved(folder, checkouts) for folder in folders]
        elif name == "editables.redirector":  # the finder of hatch and pdm
            _redirect_table(getattr(module.RedirectingFinder, "_redirections", {}), checkouts)


def _redirect_table(paths: dict[str, str], checkouts: list[str]) -> None:
    for name, path in paths.items():
        paths[name] = _moved(path, checkouts)


def _run_hidden_sitecustomize() -> None:
    """Run the `sitecustomize` that Python would have loaded instead of this one."""
    spec = PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    if os.environ.get("TODO_FLOW_CHECKOUTS"):
        redirect(os.environ["TODO_FLOW_CHECKOUTS"].split(os.pathsep))
    _run_hidden_sitecustomize()
