"""Python environments outside a worktree whose editable install leads to another checkout.

A run reaches such a Python through PYTHONPATH, or starts the worktree's overlay in its place. This finds
them, and the commands that would do neither.
"""

import json
import os
import re
import shutil
import subprocess
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from todo_lint.formats.command.calls import Segment
from todo_lint.formats.text import Pattern
from todo_lint.proof import git
from todo_lint.proof.files import Role, role_of
from todo_lint.proof.runners.ending import make_recipes, shell_script
from todo_lint.proof.runners.launch import STARTUP, package_script, steps_of
from todo_lint.proof.runners.python import with_imports_redirected
from todo_lint.repo.git import native

CHECKOUTS = "TODO_FLOW_CHECKOUTS"  # tells `STARTUP` the worktree, and then the checkouts to keep out of
OVERLAYS = "TODO_FLOW_OVERLAYS"  # and the folder for the worktree's overlays
OVERLAY_FOLDER = "todo-python"  # in the worktree's git folder, so that the two go together
_PACKAGING_FILES = ("pyproject.toml", "setup.py")
_ORIGINAL = "original"  # in an overlay, a link to the programs of the environment under it
_PATIENCE = 60  # seconds for a Python to answer
_RECIPE_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
}
_PROJECT_MANAGERS = ("uv", "poetry", "pdm", "pipenv")  # whose `run` starts the project's `.venv`
_ASSIGNMENT = Pattern(r"(?m)^[ \t]*(?:export +)?(\w+) *(?:[:?+]*=|: ) *(.*)")
_VARIABLE = Pattern(r"\$\((\w+)\)|\$\{(\w+)(?::?[-=]([^{}]*))?\}|\$(\w+)|\{\{ *\.?(\w+) *\}\}")
_OWN_PATH = Pattern(r"(?<![\w{])PYTHONPATH *(?:[:?+]+= *|= +(?=\S+$)|=|: )(\S*)")
_ISOLATION = Pattern(
    r"\bpython[\d.]*(?: +-[XW] *\S+| +-[a-bd-ln-zA-Z]+)*? +-[a-bd-ln-zA-VY-Z]*[IE](?! \S*isolated\.py)"
    r"|\benv +(?:-i|-|--ignore-environment) |(?:\bunset|\bunexport|-u) +PYTHONPATH"
)
_SPAWNING = r"subprocess|pexpect|os\.system|sys\.executable|script_runner"
_PLAIN_PYTEST = Pattern(r"[ /]pytest(?!\S)(?!.* (?:-[co]|--config-file|--override-ini))")
_PYTEST_SETTINGS = ("pytest.toml", "pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")  # the first wins
_PYTEST_TABLE = Pattern(r"(?m)\Apytest|\[(?:tool[.:])?pytest[.\]]")
_PYTEST_PATH = Pattern(r"(?m)^pythonpath *=([^#\n]*(?:\n[ \t]+[^#\n]*)*)")
# The quotes are gone by then, so a path may go on past a space.
_SPACED_PATH = Pattern(r"(?<![^\s=:])(?=(/[^=:;&|]{1,300}?/bin/[\w.-]*))")
_IRRELEVANT = Pattern(r"\s*(?:#|echo )[^;&]*$|[^;&]* -m (?:pip|build|venv)\b[^;&]*$")


@dataclass(frozen=True)
class Install:
    """A Python environment that imports the project from another checkout."""

    prefix: str
    roots: list[str]  # the folders there in which it looks for the project's modules
    overlay: str | None

    def entered(self, environment: Mapping[str, str]) -> dict[str, str]:
        """Return the variables with the overlay in this environment's place."""
        result = dict(environment)
        if self.overlay:
            entries, programs = result["PATH"].split(os.pathsep), os.readlink(Path(self.overlay, _ORIGINAL))
            if programs in entries:  # a version manager's shim must still be free to choose another
                entries.insert(entries.index(programs), os.path.join(self.overlay, "bin"))
                result["PATH"] = os.pathsep.join(entries)
            if result.get("VIRTUAL_ENV") == self.prefix:
                result["VIRTUAL_ENV"] = self.overlay
        return result


def without_overlays(environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables as they were before an overlay was entered, since that is one worktree's alone."""

    def programs_under(overlay: Path) -> str | None:
        is_overlay = overlay.parent.name == OVERLAY_FOLDER and (overlay / _ORIGINAL).is_symlink()
        return os.readlink(overlay / _ORIGINAL) if is_overlay else None

    result = {name: value for name, value in environment.items() if name not in (CHECKOUTS, OVERLAYS)}
    if str(STARTUP) in (entries := result.get("PYTHONPATH", "").split(os.pathsep)):
        result["PYTHONPATH"] = os.pathsep.join(entry for entry in entries if entry != str(STARTUP))
    if path := result.get("PATH"):
        entries = [programs_under(Path(entry).parent) or entry for entry in path.split(os.pathsep)]
        result["PATH"] = os.pathsep.join(entries)
    if programs := programs_under(Path(result.get("VIRTUAL_ENV", ""))):
        result["VIRTUAL_ENV"] = os.path.dirname(programs)
    return result


def install_on_path(worktree: Path, environment: Mapping[str, str]) -> Install | None:
    """Return the environment of the Python on PATH, if that imports the project from another checkout."""
    python = _python_on_path(worktree, environment)
    return _install_of(python, worktree, environment) if python and is_installable(worktree) else None


def is_installable(checkout: Path) -> bool:
    return bool(git.ask(checkout, "ls-files", "--", *(f"*{name}" for name in _PACKAGING_FILES)))


@contextmanager
def declared_entry_points(checkout: Path, environment: Mapping[str, str]) -> Iterator[None]:
    """Tell each Python that starts meanwhile the scripts and entry points of the checkout's projects."""
    names = (
        git.ask_rows(checkout, "ls-files", "-z", "--", "*pyproject.toml") if OVERLAYS in environment else []
    )
    if not names:
        yield
        return
    folders = {(checkout / native(name)).parent for name in names}
    note = Path(environment[OVERLAYS], "entry-points")
    note.parent.mkdir(exist_ok=True)
    draft = note.with_suffix(f".{os.getpid()}")
    draft.write_text(json.dumps({str(folder): _entry_points(folder) for folder in folders}))
    draft.replace(note)
    try:
        yield
    finally:
        note.unlink(missing_ok=True)


def _entry_points(folder: Path) -> dict[str, dict[str, str]] | None:
    """Return a project's entry points by group. None unless its `[project]` table has them all."""
    try:
        settings = tomllib.loads(_text(folder / "pyproject.toml"))
        project = settings["project"]
        elsewhere = {*project.get("dynamic", ()), *settings.get("tool", {}).get("poetry", ())}
        is_in_setup = "entry_points" in _text(folder / "setup.py") + _text(folder / "setup.cfg")
        if is_in_setup or elsewhere & {"scripts", "gui-scripts", "entry-points", "plugins"}:
            return None
        scripts = {"console_scripts": project.get("scripts"), "gui_scripts": project.get("gui-scripts")}
        return {
            group: {name: target.replace(" ", "") for name, target in entries.items()}
            for group, entries in (scripts | project.get("entry-points", {})).items()
            if entries
        }
    except (ValueError, KeyError, TypeError, AttributeError):  # no table, or one that no build would take
        return None


def take_stale_copy(environment: Mapping[str, str]) -> tuple[str, ...]:
    """Return the folder of an outdated copy that was imported since the last call, and what it differs in."""
    if OVERLAYS not in environment:
        return ()
    note = Path(environment[OVERLAYS], "stale")
    lines = _text(note).splitlines()
    note.unlink(missing_ok=True)
    return tuple(lines)


def _python_on_path(worktree: Path, environment: Mapping[str, str]) -> Path | None:
    path = environment.get("PATH", "")
    python = shutil.which("python", path=path) or shutil.which("python3", path=path)
    return worktree / python if python else None


def _install_of(python: Path, worktree: Path, environment: Mapping[str, str]) -> Install | None:
    """Ask a Python where it imports from. If that is another checkout, it also lays its overlay."""
    output = _output_of([python, "-B", STARTUP / "overlay.py"], worktree, environment)
    try:
        install = Install(**json.loads(output.splitlines()[-1]))
    except (ValueError, IndexError):
        return None
    return install if install.roots else None


def _output_of(command: list[str | Path], worktree: Path, environment: Mapping[str, str]) -> str:
    """Run a program without our redirection. "" if it fails."""
    try:
        output = subprocess.check_output(
            command,
            cwd=worktree,
            env={name: value for name, value in environment.items() if name != "PYTHONPATH"},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_PATIENCE,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return os.fsdecode(output)


def out_of_reach(command: str, worktree: Path, environment: Mapping[str, str]) -> str | None:
    """Return the environment through which a command would import another checkout's code, if any.

    Such a script starts the environment itself, not its overlay, and keeps our PYTHONPATH from it.
    """
    if CHECKOUTS not in environment:
        return None
    lines = _written_out(with_imports_redirected(command), worktree, environment)
    is_isolated = any(map(_ISOLATION.search, lines))
    paths = [path for line in lines for path in _OWN_PATH.findall(line)]
    paths = [path for path in paths if "PYTHONPATH" not in path and str(STARTUP) not in path]
    if not (is_isolated or paths) or not _has_python(worktree):
        return None
    for install in _installs_named(lines, worktree, environment):
        uses = [line for line in lines if install.prefix in line and not re.fullmatch(r"\w+=\S*", line)]
        first = _put_first(uses, worktree, is_isolated=is_isolated)
        given = [[]] if is_isolated else [path.split(":") for path in paths]
        searched = [{worktree / entry for entry in (*entries, *first)} for entries in given]
        if not all(_is_hidden(root, worktree, searched) for root in install.roots):
            return install.prefix
    return None


def _put_first(uses: list[str], worktree: Path, *, is_isolated: bool) -> list[str]:
    """Return the folders that the Python of each of these lines puts first on its own search path.

    A Python that a test starts does not inherit them, so they do not count where a test may start one.
    """
    spawning = git.ask_rows(worktree, "grep", "-lzE", "--untracked", _SPAWNING, "--", "*.py")
    if not uses or any(role_of(path) is not Role.SOURCE for path in spawning):
        return []
    folders = ["."] if not is_isolated and all(" -m " in line for line in uses) else []
    if all(map(_PLAIN_PYTEST.search, uses)):
        texts = {name: _text(worktree / name) for name in _PYTEST_SETTINGS if (worktree / name).is_file()}
        settings = next((text for name, text in texts.items() if _PYTEST_TABLE.search(name + text)), "")
        folders += re.findall(r"[\w./-]+", "".join(_PYTEST_PATH.findall(settings)))
    return folders


def install_named_by(command: str, worktree: Path, environment: Mapping[str, str]) -> Install | None:
    """Return an environment that a command or its scripts name, and that imports from another checkout."""
    lines = _written_out(command, worktree, environment) if _has_python(worktree) else []
    return next(_installs_named(lines, worktree, environment), None)


def _installs_named(lines: list[str], worktree: Path, environment: Mapping[str, str]) -> Iterator[Install]:
    pythons = dict.fromkeys(_pythons_named(lines, worktree, environment))
    return filter(None, (_install_of(python, worktree, environment) for python in pythons))


def _is_hidden(root: str, worktree: Path, searched: list[set[Path]]) -> bool:
    """Say whether each search path finds all the modules of another checkout's folder in the worktree."""
    own = worktree / (git.ask(Path(root), "rev-parse", "--show-prefix") or "")
    modules = git.ask_rows(Path(root), "ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.py")

    def is_found(name: str) -> bool:
        # Python looks no further for a module of a package that it has found.
        return (own / name).exists() or (own / name.partition("/")[0] / "__init__.py").exists()

    return all(own in folders for folders in searched) and all(map(is_found, map(native, modules)))


def _written_out(command: str, worktree: Path, environment: Mapping[str, str]) -> list[str]:
    """Return the lines of a command and of the scripts that it starts, with their variables filled in."""
    texts = [command]
    known = {**environment, "PWD": str(worktree), "CURDIR": str(worktree)}

    def line_of(step: Segment, folder: Path) -> str:
        program = step.call.program
        recipes = "".join(_text(folder / name) for name in _RECIPE_FILES.get(program, ()))
        known.update((name, _filled(value, known)) for name, value in _ASSIGNMENT.findall(recipes))
        if program == "make" and (planned := "\n".join(make_recipes(step, folder, environment))):
            # A dry run does not show what the Makefile exports.
            settings = re.sub(r"(?m)^\t(?!\s*export ).*", "", recipes)  # less the other targets' commands
            texts.extend(found[0] for found in _ASSIGNMENT.finditer(settings) if found[1].endswith("PATH"))
            recipes = planned
        elif program in (".", "source"):
            recipes = "".join(_text(folder / name) for name in step.call.args[:1] if "activate" not in name)
        texts.append(recipes or package_script(step, folder) or shell_script(step, folder))
        return texts[-1] if texts.count(texts[-1]) == 1 else ""

    steps_of(command, worktree, line_of)
    lines = []
    for line in "\n".join(texts).replace("\\\n", " ").splitlines():
        if not _IRRELEVANT.match(line):
            lines.append(_filled(line, known))
            known.update(_ASSIGNMENT.findall(lines[-1]))
    return lines


def _filled(line: str, known: Mapping[str, str]) -> str:
    """Return a line without quotes, and with the values of its variables, the search paths aside."""

    def value(found: re.Match[str]) -> str:
        name = found[1] or found[2] or found[4] or found[5]
        if name in ("PATH", "PYTHONPATH"):
            return name
        return known.get("PWD" if name == "pwd" else name) or _filled(found[3] or "", known) or found[0]

    line = re.sub(r"(?<![\w/])~(?=/)", "${HOME}", re.sub("[\"']", "", line))
    return _VARIABLE.sub(value, line)


def _pythons_named(lines: list[str], worktree: Path, environment: Mapping[str, str]) -> Iterator[Path]:
    """Yield each Python that the lines name: by a path, through PATH, or as its manager does."""
    words = dict.fromkeys(word for line in lines for word in re.findall(r"[^\s=:;&|()<>`]+", line))
    home = Path(environment.get("HOME", ""))
    managed = [*map(Path, _text(home / ".conda/environments.txt").splitlines())]
    managed += Path(environment.get("WORKON_HOME") or home / ".virtualenvs").glob("*")
    has_manager = not words.keys().isdisjoint(("workon", "conda", "mamba", "micromamba"))
    names = {part for word in words for part in word.split("/")} if has_manager else set()
    prefixes = [prefix for prefix in managed if prefix.name in names]
    if not words.keys().isdisjoint(_PROJECT_MANAGERS):
        prefixes.append(worktree / environment.get("UV_PROJECT_ENVIRONMENT", ".venv"))
    if "poetry" in words:
        prefixes += map(
            Path, _output_of(["poetry", "env", "info", "--path"], worktree, environment).splitlines()
        )
    spaced = (path for line in lines for path in _SPACED_PATH.findall(line))
    for word in (*words, *spaced):
        prefix, is_inside, name = f"{word}/".rpartition("/bin/")
        if is_inside and re.fullmatch(r"python[\d.]*/", name):
            yield from [worktree / word] if os.path.isfile(worktree / word) else []
        elif is_inside:
            prefixes.append(worktree / prefix)
    if not words.keys().isdisjoint(("python", "python3")):
        yield from filter(None, [_python_on_path(worktree, environment)])
    yield from filter(os.path.isfile, (prefix / "bin/python" for prefix in prefixes))


def _has_python(worktree: Path) -> bool:
    return bool(git.ask(worktree, "ls-files", "--", "*.py"))


def _text(path: Path) -> str:
    with suppress(OSError, ValueError):
        return path.read_text(errors="replace")
    return ""
