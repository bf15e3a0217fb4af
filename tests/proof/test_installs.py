"""However pip installed the project, the tests see the tree under test, or the run is refused."""

import site
import sys

import pytest
from proof.calc import ADD, BAD_MUL, DIV, DIVS, MUL, TEST_DIV, Calc
from scratch import Scratch

from todo_lint.proof.environment import furnish, variables
from todo_lint.proof.interpreters import declared_entry_points, out_of_reach, take_stale_copy

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="needs links")]

PROJECT = '[project]\nname = "calc"\nversion = "1"\n'
IGNORED = "__pycache__/\n*.egg-info/\nbuild/\n.venv/\n"
MODULE = "src/calc/__init__.py"
BUILDS = """
import pathlib, setuptools.command.build_py as base
class Build(base.build_py):
    def run(self):
        super().run()
        for name in {names}:
            pathlib.Path(self.build_lib, "calc", name).write_text("BUILT = 1")
__import__("setuptools").setup(cmdclass=dict(build_py=Build))
"""


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    """A folder with setuptools in it, so that no build needs an environment of its own."""
    folder = Scratch(tmp_path_factory.mktemp("backend"))
    done = folder.run(sys.executable, "-m", "pip", "install", "--no-compile", "-t", ".", "setuptools>=70.1")
    if done.returncode:
        pytest.skip("the build backend cannot be installed")
    return folder.path


@pytest.fixture
def install(backend):
    def install(checkout, prefix, *options):
        """Install a checkout in an environment that has our pip and pytest, and activate that."""
        if not prefix.exists():
            checkout.run(sys.executable, "-m", "venv", "--without-pip", prefix)
            paths = "\n".join(map(str, [backend, *site.getsitepackages()]))
            Scratch(next(prefix.glob("lib/*/site-packages"))).write({"tools.pth": paths})
            (prefix / "bin/pytest").write_text(f'#!/bin/sh\nexec {prefix}/bin/python -m pytest "$@"\n')
            (prefix / "bin/pytest").chmod(0o755)
            checkout.env |= {"VIRTUAL_ENV": str(prefix), "PATH": f"{prefix}/bin:{checkout.env['PATH']}"}
        pip = (prefix / "bin/python", "-m", "pip", "install", "--no-build-isolation", "--no-index")
        done = checkout.run(*pip, *options, ".")
        assert done.returncode == 0, done.stderr

    return install


def project(tmp_path, files=None):
    own = {"pyproject.toml": PROJECT, "pytest.ini": "", ".gitignore": IGNORED, MODULE: ADD + MUL}
    calc = Calc(tmp_path / "calc").begin(own | (files or {}))
    calc.commit({"calc.py": None})
    return calc


def worktree_of(repo):
    repo.git("worktree", "add", "-q", "--detach", "../worktree")
    tree = Scratch((repo.path / "../worktree").resolve())
    furnish(tree.path, repo.path)
    return tree


def last_line(tree, repo, code, python="python"):
    """What Python says last in a tree, when it is started as the helper starts it."""
    done = tree.run("sh", "-c", f'{python} -B -c "{code}"', **variables(tree.path, repo.path, repo.env))
    return (done.stdout + done.stderr).splitlines()[-1]


def test_the_main_checkout_is_tested_and_not_its_installed_copy(tmp_path, install):
    calc = project(tmp_path)
    calc.plan()
    install(calc, tmp_path / "venv")
    calc.take()
    assert "test_mul" in calc.stage({MODULE: ADD + BAD_MUL + DIV, DIVS: TEST_DIV}).refusal()
    assert calc.stage({MODULE: ADD + MUL + DIV}).land()["red_to_green"]


def test_a_copy_lends_only_what_its_build_made(repo, install):
    built = BUILDS.format(names=["_version.py", "table.txt"])
    files = {"pyproject.toml": PROJECT, "setup.py": built, ".gitignore": IGNORED, MODULE: ""}
    old = ["src/old.py", "src/space/old.py", "src/calc/old.py", "src/package/__init__.py"]
    repo.commit(files | dict.fromkeys(old, ""))
    repo.write({"src/new.py": ""})
    plain = dict(repo.env)
    install(repo, repo.path / ".venv")
    repo.env, python = plain, ".venv/bin/python"
    other = worktree_of(repo)
    assert "No module named 'new'" in last_line(other, repo, "import new", python)
    for tree in (other, repo):
        tree.git("rm", "-q", *old)
        tree.write({MODULE: f"from ._version import BUILT\nWHERE = {tree.path.name!r}\n"})
        for name in ("old", "space.old", "calc.old", "package"):
            assert "No module named" in last_line(tree, repo, f"import {name}", python)
        code = "import calc; print(calc.WHERE, open(calc.__path__[0] + '/table.txt').read())"
        assert last_line(tree, repo, code, python) == f"{tree.path.name} BUILT = 1"

    # A command that installs again reaches the environment itself.
    repo.env = variables(repo.path, repo.path, repo.env)
    install(repo, repo.path / ".venv")
    assert "WHERE" in next(repo.path.glob(".venv/lib/*/site-packages/calc/__init__.py")).read_text()


def test_a_copy_does_not_stand_in_for_an_uncommitted_module_or_a_renamed_package(repo, tmp_path, install):
    repo.commit({"pyproject.toml": PROJECT, ".gitignore": IGNORED, "calc/__init__.py": ""})
    repo.write({"calc/draft.py": ""})
    install(repo, tmp_path / "venv")
    repo.write({"calc/draft.py": None})
    assert "No module named" in last_line(repo, repo, "import calc.draft", "python -I")
    repo.git("mv", "calc", "sums")
    assert last_line(repo, repo, "import calc; print('imported')") == "imported"
    assert take_stale_copy(variables(repo.path, repo.path, repo.env))[1:] == ("calc",)


def test_a_dependency_that_was_installed_from_an_ignored_folder_stays(repo, tmp_path, install):
    repo.commit({"pyproject.toml": "", ".gitignore": "vendor/\n"})
    clone = Scratch(repo.path / "vendor/calc").init()
    clone.commit({"pyproject.toml": PROJECT, MODULE: "print('installed')"})
    install(clone, tmp_path / "venv")
    assert last_line(worktree_of(repo), repo, "import calc", tmp_path / "venv/bin/python") == "installed"


def test_a_strict_editable_install_leads_to_the_tree(repo, install):
    files = {"pyproject.toml": PROJECT, ".gitignore": IGNORED, ".worktreeinclude": "build/\n"}
    repo.commit(files | {MODULE: "", "src/calc/old.py": ""})
    install(repo, repo.path / ".venv", "--config-settings", "editable_mode=strict", "-e")
    tree = worktree_of(repo)
    tree.write({"src/calc/old.py": None, "src/calc/new.py": "print('new')"})
    for python in ("python", repo.path / ".venv/bin/python"):
        assert last_line(tree, repo, "import calc.new", python) == "new"
        assert "No module named" in last_line(tree, repo, "import calc.old", python)


def test_a_copy_that_cannot_be_redirected_is_refused_once_it_differs(tmp_path, install):
    layout = '[tool.setuptools]\npackages = ["calc"]\npackage-dir = { calc = "lib" }\n'
    calc = project(tmp_path, {"pyproject.toml": PROJECT + layout, "lib/__init__.py": ADD + MUL})
    calc.commit({MODULE: None})
    calc.plan("--type", "task", check="pytest -q")
    install(calc, tmp_path / "venv")
    calc.take()
    said = calc.stage({"lib/__init__.py": "broken ("}).refusal("--waive", "please")
    assert "lib/__init__.py" in said and "pip install -e ." in said and calc.attempts == 0
    assert calc.stage({"lib/__init__.py": ADD + MUL, "notes.txt": "tidy"}).land()


def test_a_compiled_copy_differs_once_its_modules_or_their_sources_do(repo, tmp_path, install):
    files = {"pyproject.toml": PROJECT, "setup.py": BUILDS.format(names=["fast.so"]), ".gitignore": IGNORED}
    repo.commit(files | {MODULE: "", "fast.c": ""})
    install(repo, tmp_path / "venv")
    tree = worktree_of(repo)
    tree.env = variables(tree.path, repo.path, repo.env)

    def differing(code="import calc"):
        assert tree.run("sh", "-c", f"python -I -c '{code}'").returncode == 0
        return take_stale_copy(tree.env)[1:]

    assert differing() == ()
    tree.write({MODULE: "edited = 1", "fast.c": "edited"})
    assert differing() == (MODULE, "fast.c")
    assert differing("import os") == ()


def test_a_built_file_reaches_a_worktree_through_its_overlay(tmp_path, install):
    module = f"from ._version import BUILT\n{ADD}{MUL}"
    calc = project(tmp_path, {"setup.py": BUILDS.format(names=["_version.py"]), MODULE: module})
    install(calc, tmp_path / "venv")
    assert last_line(worktree_of(calc), calc, "import calc; print(calc.BUILT)") == "1"


def test_a_script_is_refused_only_if_it_would_import_the_copy(tmp_path, install):
    calc = project(tmp_path)
    plain = dict(calc.env)
    install(calc, calc.path / ".venv")
    tree = worktree_of(calc)
    calc.write({"src/calc/new.py": ""})

    def is_refused(recipe):
        tree.write({"Makefile": f"test:\n\t{recipe}\ndocs:\n\tPYTHONPATH=docs sphinx-build docs out\n"})
        return bool(out_of_reach("make test", tree.path, variables(tree.path, calc.path, plain)))

    assert is_refused("PYTHONPATH=. uv run --no-sync pytest")
    assert not is_refused("PYTHONPATH=src .venv/bin/python -m pytest")
    assert not is_refused(".venv/bin/python -m pytest")


def test_a_feature_may_be_a_new_script(tmp_path, install):
    test = "import subprocess\ndef test_hello():\n    assert subprocess.check_output('hello') == b'hi\\n'\n"
    calc = project(tmp_path, {"src/calc/cli.py": "def hello():\n    print('hi')\n"})
    calc.plan()
    calc.take()
    calc.stage({"pyproject.toml": PROJECT + 'scripts = { hello = "calc.cli:hello" }\n', DIVS: test})
    install(calc, tmp_path / "venv", "-e")
    assert calc.land()["red_to_green"]


def test_scripts_and_entry_points_are_the_trees(repo, tmp_path, install):
    def declaring(function, scripts):
        entries = "".join(f'{name} = "calc:{function}"\n' for name in scripts)
        tables = f"[project.scripts]\n{entries}[project.entry-points.sums]\n{entries}"
        return {"pyproject.toml": PROJECT + tables}

    module = "import sys\ndef old():\n    print('old')\ndef new():\n    print('new', *sys.argv[1:])\n"
    repo.commit(declaring("old", ["changed", "removed"]) | {MODULE: module, ".gitignore": IGNORED})
    install(repo, tmp_path / "venv", "-e")
    listing = "import importlib.metadata as m; print(*[e.value for e in m.entry_points(group='sums')])"
    for tree in (worktree_of(repo), repo):
        tree.write(declaring("new", ["changed", "added"]))
        tree.env = variables(tree.path, repo.path, repo.env)
        with declared_entry_points(tree.path, tree.env):
            for script in ("changed", tmp_path / "venv/bin/changed"):
                assert tree.run("sh", "-c", f"{script} 1").stdout == "new 1\n"
            assert "not in pyproject.toml" in tree.run("sh", "-c", "removed").stderr
            assert last_line(tree, repo, "import os; os.system('added 2')") == "new 2"
            assert last_line(tree, repo, listing) == "calc:new calc:new"
