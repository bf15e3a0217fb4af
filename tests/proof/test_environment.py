"""A furnished worktree runs its own code on the main checkout's dependencies, and never harms those."""

import json
import os
import shutil
import sys

import pytest
from scratch import Scratch

from todo_lint.proof.environment import furnish, variables
from todo_lint.proof.running import run
from todo_lint.store.changes import submodules_hold_work

needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
needs_uv = pytest.mark.skipif(not shutil.which("uv"), reason="uv is not installed")

PROJECT = '[project]\nname = "calc"\nversion = "1"\nscripts = { calc = "calc:main" }\n'
SETUPTOOLS = PROJECT + '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n'
HATCH = PROJECT + '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
POETRY = PROJECT + '[build-system]\nrequires = ["poetry-core"]\nbuild-backend = "poetry.core.masonry.api"\n'
IGNORED = "__pycache__/\n*.egg-info/\n.venv/\n.env\n_version.py\n"


def says(word):
    return f"def main():\n    print({word!r})\n"


def worktree_of(repo, place="../worktree"):
    repo.git("worktree", "add", "-q", "--detach", place)
    tree = Scratch((repo.path / place).resolve())
    assert furnish(tree.path, repo.path) == []
    return tree


def output(checkout, *command, **env):
    done = checkout.run(*command, **env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def make_venv(repo, folder):
    output(repo, sys.executable, "-m", "venv", "--without-pip", folder)
    return next(folder.glob("lib/*/site-packages"))


def install_editable(repo, folder):
    make_venv(repo, folder)
    done = repo.run(
        sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "-q", "-e", "."
    )
    if "No matching distribution" in done.stderr:
        pytest.skip("the build backend cannot be installed")
    assert done.returncode == 0, done.stderr


EDITABLE = {
    "setuptools' path file": (SETUPTOOLS, "src/calc/__init__.py"),
    "setuptools' finder": (SETUPTOOLS + '[tool.setuptools]\npackages = ["calc"]\n', "calc/__init__.py"),
    "hatch's path file": (HATCH, "src/calc/__init__.py"),
    "hatch's finder": (HATCH + "[tool.hatch.build]\ndev-mode-exact = true\n", "src/calc/__init__.py"),
    "poetry": (POETRY, "src/calc/__init__.py"),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", EDITABLE)
def test_an_editable_install_runs_the_worktrees_code(repo, kind):
    settings, module = EDITABLE[kind]
    repo.commit({"pyproject.toml": settings, module: says("main"), ".gitignore": IGNORED})
    install_editable(repo, repo.path / ".venv")
    installed = contents(repo.path / ".venv")
    tree = worktree_of(repo)
    assert tree.git("status", "--short") == ""
    tree.write({module: says("worktree")})

    assert output(tree, ".venv/bin/calc") == "worktree"
    shared = repo.path / ".venv/bin/calc"
    assert output(tree, shared) == "main"
    assert output(tree, shared, **variables(tree.path, repo.path, tree.env)) == "worktree"

    repo.git("worktree", "remove", "--force", tree.path)
    assert contents(repo.path / ".venv") == installed


@pytest.mark.parametrize("place", ["../worktree", ".git/inside"])
def test_a_module_that_the_worktree_lacks_is_not_found_in_the_main_checkout(repo, tmp_path, place):
    repo.commit({"src/calc.py": says("main")})
    Scratch(make_venv(repo, tmp_path / "venv")).write({"calc.pth": str(repo.path / "src")})
    tree = worktree_of(repo, place)
    repo.write({"src/division.py": ""})
    tree.env = variables(tree.path, repo.path, tree.env)
    python = tmp_path / "venv/bin/python"
    assert output(tree, python, "-c", "import calc; print(calc.__file__)") == str(tree.path / "src/calc.py")
    assert "No module named 'division'" in tree.run(python, "-c", "import division").stderr


OWN_PATH = "PYTHONPATH=tests python -c 'import calc; calc.main()'"
ISOLATED = "python -I -c 'import calc; calc.main()'"


@pytest.mark.parametrize("command", [OWN_PATH, ISOLATED, "python -Im cli", "python -I src/cli.py"])
@pytest.mark.parametrize("is_in_script", [False, True])
def test_a_python_that_loses_the_search_path_imports_the_worktrees_code(
    repo, tmp_path, command, is_in_script
):
    repo.commit(
        {"src/calc.py": says("main"), "src/cli.py": "import calc\ncalc.main()\n", "check.sh": command}
    )
    command = "sh check.sh" if is_in_script else command
    Scratch(make_venv(repo, tmp_path / "venv")).write({"calc.pth": str(repo.path / "src")})
    tree = worktree_of(repo)
    tree.write({"src/calc.py": says("worktree")})
    activated = tree.env | {"PATH": f"{tmp_path}/venv/bin:{tree.env['PATH']}"}
    environment = variables(tree.path, repo.path, activated)
    result = run(command, tree.path, log=tmp_path / "the logs/run.log", timeout=60, environment=environment)
    assert result.tail == "worktree"


def test_an_install_of_a_third_checkout_is_redirected_too(repo, tmp_path):
    repo.commit({"src/calc.py": says("main")})
    Scratch(make_venv(repo, tmp_path / "venv")).write({"calc.pth": str(repo.path / "src")})
    lender, tree = worktree_of(repo, "../lender"), worktree_of(repo)
    tree.write({"src/calc.py": says("worktree")})
    tree.env = variables(tree.path, lender.path, tree.env)
    assert output(tree, tmp_path / "venv/bin/python", "-c", "import calc; calc.main()") == "worktree"


def test_an_activated_environment_becomes_the_worktrees(repo):
    repo.commit({"calc.py": ""})
    Scratch(make_venv(repo, repo.path / "env")).write({"library.py": ""})
    tree = worktree_of(repo)
    activated = {"VIRTUAL_ENV": str(repo.path / "env"), "PATH": f"{repo.path}/env/bin:{os.environ['PATH']}"}
    tree.env = variables(tree.path, repo.path, tree.env | activated)
    assert output(tree, "python", "-c", "import library, sys; print(sys.prefix)") == str(tree.path / "env")
    assert tree.env["VIRTUAL_ENV"] == str(tree.path / "env")
    assert tree.git("status", "--short") == ""


def test_the_users_own_sitecustomize_still_runs(repo, tmp_path):
    repo.commit({"calc.py": ""})
    Scratch(tmp_path / "site").write({"sitecustomize.py": "print('customised')"})
    tree = worktree_of(repo)
    tree.env = variables(tree.path, repo.path, tree.env | {"PYTHONPATH": str(tmp_path / "site")})
    assert output(tree, sys.executable, "-c", "pass") == "customised"


def test_the_main_checkout_keeps_its_variables(repo):
    assert variables(repo.path, repo.path, {"PATH": "/bin"}) == {"PATH": "/bin"}


@pytest.mark.slow
@needs_uv
@pytest.mark.parametrize("is_shared", [False, True], ids=["in the checkout", "elsewhere"])
def test_uv_runs_the_worktrees_code_and_leaves_the_main_environment(repo, tmp_path, is_shared):
    repo.write({"pyproject.toml": HATCH, "src/calc/__init__.py": says("main"), ".gitignore": IGNORED})
    repo.env |= {"UV_PYTHON": sys.executable}
    if is_shared:
        repo.env["UV_PROJECT_ENVIRONMENT"] = str(tmp_path / "shared")
    output(repo, "uv", "sync")
    repo.commit()
    tree = worktree_of(repo)
    tree.write({"src/calc/__init__.py": says("worktree")})
    assert output(tree, "uv", "run", "calc", **variables(tree.path, repo.path, repo.env)) == "worktree"
    assert output(repo, "uv", "run", "--no-sync", "calc") == "main"


def test_a_generated_version_file_comes_along(repo):
    repo.commit({"calc/__init__.py": "from ._version import version\n", ".gitignore": IGNORED})
    repo.write({"calc/_version.py": "version = '1.2'\n"})
    assert output(worktree_of(repo), sys.executable, "-c", "import calc; print(calc.version)") == "1.2"


@pytest.mark.parametrize(("disposable", "expected"), [(True, True), (False, False)])
def test_only_a_disposable_worktree_follows_later_installs(repo, disposable, expected):
    repo.commit({"index.js": ""})
    repo.write({"node_modules/old/index.js": ""})
    tree = worktree_of(repo)
    repo.write({"node_modules/new/index.js": ""})
    furnish(tree.path, repo.path, disposable=disposable)
    assert (tree.path / "node_modules/new").exists() == expected


def test_a_worktrees_own_installation_is_never_replaced(repo):
    repo.commit({"index.js": ""})
    tree = worktree_of(repo)
    repo.write({"node_modules/theirs/index.js": ""})
    tree.write({"node_modules/own/index.js": ""})
    furnish(tree.path, repo.path, disposable=True)
    assert os.listdir(tree.path / "node_modules") == ["own"]


def test_an_edit_of_a_borrowed_file_stays_in_the_worktree(repo):
    repo.commit({"index.js": ""})
    repo.write({"node_modules/a/index.js": "main"})
    worktree_of(repo).write({"node_modules/a/index.js": "edited"})
    assert repo.read("node_modules/a/index.js") == "main"


def test_borrowing_that_was_cut_short_is_finished(repo):
    repo.commit({"index.js": ""})
    tree = worktree_of(repo)
    repo.write({"node_modules/a/index.js": "a", "node_modules/b/index.js": "b"})
    tree.write({"node_modules/.todo-borrowed": "", "node_modules/a/index.js": "a"})
    furnish(tree.path, repo.path)
    assert tree.read("node_modules/b/index.js") == "b"


@pytest.fixture
def workspace(repo, tmp_path):
    """An npm workspace with one package of its own and one installed from an archive."""
    library = Scratch(tmp_path / "library")
    library.write(
        {
            "package.json": json.dumps({"name": "library", "version": "1.0.0", "bin": {"greet": "greet.js"}}),
            "greet.js": "#!/usr/bin/env node\nconsole.log(require('calc'))\n",
        }
    )
    repo.env |= {"npm_config_cache": str(tmp_path / "cache"), "npm_config_offline": "true"}
    output(repo, "npm", "pack", library.path)
    manifest = {
        "workspaces": ["packages/*"],
        "dependencies": {"library": "file:library-1.0.0.tgz"},
        "scripts": {"test": "greet"},
    }
    repo.write(
        {
            "package.json": json.dumps({"name": "app", **manifest}),
            "packages/calc/package.json": json.dumps({"name": "calc", "version": "1.0.0"}),
            "packages/calc/index.js": "module.exports = 'main'\n",
            ".gitignore": "node_modules/\n",
        }
    )
    output(repo, "npm", "install")
    repo.commit()
    return repo


@pytest.mark.slow
@needs_npm
def test_a_workspace_resolves_to_the_worktrees_own_packages(workspace):
    tree = worktree_of(workspace)
    assert tree.git("status", "--short") == ""
    tree.write({"packages/calc/index.js": "module.exports = 'worktree'\n"})
    assert output(tree, "npm", "test", "--silent") == "worktree"


@pytest.mark.slow
@needs_npm
@pytest.mark.parametrize("command", ["ci", "uninstall library"])
def test_npm_in_the_worktree_leaves_the_main_checkout_as_it_was(workspace, command):
    installed = contents(workspace.path / "node_modules")
    tree = worktree_of(workspace)
    output(tree, "npm", *command.split(), **workspace.env)
    workspace.git("worktree", "remove", "--force", tree.path)
    assert contents(workspace.path / "node_modules") == installed


def test_an_ignored_file_is_copied_only_if_it_is_named(repo):
    repo.commit({".gitignore": ".env\n*.key\n", ".worktreeinclude": ".env\nnotes.txt\n"})
    repo.write({".env": "A=1", "api/.env": "B=2", "secret.key": "", "notes.txt": ""})
    tree = worktree_of(repo)
    assert tree.git("ls-files", "--others").split() == [".env", "api/.env"]
    assert tree.read("api/.env") == "B=2"


@pytest.mark.parametrize(("disposable", "expected"), [(True, "A=1"), (False, "edited")])
def test_an_edited_copy_is_overwritten_only_in_a_disposable_worktree(repo, disposable, expected):
    repo.commit({".gitignore": ".env\n", ".worktreeinclude": ".env\n"})
    repo.write({".env": "A=1"})
    tree = worktree_of(repo)
    tree.write({".env": "edited"})
    furnish(tree.path, repo.path, disposable=disposable)
    assert (tree.read(".env"), repo.read(".env")) == (expected, "A=1")


@pytest.fixture
def nested(repo, tmp_path):
    """A repository with a submodule inside a submodule, whose servers are gone."""
    inner, outer = Scratch(tmp_path / "inner").init(), Scratch(tmp_path / "outer").init()
    inner.commit({"data.txt": "inner"})
    for parent, child, path in ((outer, inner, "inner"), (repo, outer, "vendor/outer")):
        parent.git("-c", "protocol.file.allow=always", "submodule", "add", child.path, path)
        parent.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive")
    shutil.rmtree(inner.path)
    shutil.rmtree(outer.path)
    return repo


def test_submodules_are_checked_out_without_their_servers(nested, tmp_path):
    configuration = nested.read(".git/config")
    tree = worktree_of(nested)
    assert tree.read("vendor/outer/inner/data.txt") == "inner"
    assert tree.git("-C", "vendor/outer", "remote", "get-url", "origin") == str(tmp_path / "outer")
    assert tree.git("status", "--short") == ""
    assert not submodules_hold_work(str(tree.path))
    assert nested.read(".git/config") == configuration


def test_a_disposable_worktree_follows_a_submodule_that_moved(nested):
    tree = worktree_of(nested)
    Scratch(nested.path / "vendor/outer").commit({"new.txt": "new"})
    tree.git("checkout", "-q", "--detach", nested.commit())
    assert furnish(tree.path, nested.path, disposable=True) == []
    assert tree.read("vendor/outer/new.txt") == "new"


def test_a_submodule_that_the_main_checkout_leaves_out_stays_out(nested):
    nested.git("submodule", "deinit", "--force", "vendor/outer")
    assert os.listdir(worktree_of(nested).path / "vendor/outer") == []


def test_a_submodule_whose_commit_is_nowhere_is_named(nested):
    tree = worktree_of(nested)
    tree.git("update-index", "--cacheinfo", f"160000,{'1' * 40},vendor/outer")
    assert furnish(tree.path, nested.path, disposable=True) == ["vendor/outer"]
