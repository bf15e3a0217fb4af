"""With an editable install in an environment elsewhere, a command tests its worktree's code or is not run."""

import json
import os
import re
import shutil
import site
import sys

import pytest
from proof.calc import ADD, BAD_MUL, DIV, DIVS, MUL, TEST_DIV, Calc
from scratch import Scratch

from todo_lint.proof.environment import furnish, variables
from todo_lint.proof.interpreters import out_of_reach
from todo_lint.proof.running import run

pytestmark = pytest.mark.skipif(sys.platform == "win32" or not shutil.which("make"), reason="needs make")

SHOW = "-c 'import calc; calc.main()'"
PYTHON = "~/.virtualenvs/x/bin/python"


def install(checkout, home):
    """Make an environment that imports the checkout's src/, and return the variables that activate it."""
    prefix = home / ".virtualenvs/x"
    assert checkout.run(sys.executable, "-m", "venv", "--without-pip", prefix).returncode == 0
    folders = [checkout.path / "src", *site.getsitepackages()]
    Scratch(next(prefix.glob("lib/*/site-packages"))).write({"calc.pth": "\n".join(map(str, folders))})
    (prefix / "bin/calc").write_text(f"#!{prefix}/bin/python\nimport calc\ncalc.main()\n")
    (prefix / "bin/calc").chmod(0o755)
    checkout.env |= {"HOME": str(home), "CONDA_PREFIX": str(prefix)}
    checkout.env.pop("VIRTUAL_ENV", None)
    return {"VIRTUAL_ENV": str(prefix), "PATH": f"{prefix}/bin:{checkout.env['PATH']}"}


def make(recipe, head=""):
    other = f"other:\n\t$(PY) -I {SHOW}\n"
    return "make -s test", {"Makefile": f"PY = {PYTHON}\n{head}\ntest:\n\t{recipe}\n{other}"}


def script(text):
    return "sh check.sh", {"check.sh": text}


def spawning(call):
    text = f"import os, subprocess, sys, sysconfig\nCODE = 'import calc; calc.main()'\nsubprocess.run({call})"
    return f"{PYTHON} spawn.py", {"spawn.py": text}


REACHED = [
    make(f"$(PY) {SHOW}"),
    make(f"PYTHONPATH=tests:$$PYTHONPATH $(PY) {SHOW}"),
    make(f"PYTHONPATH=src $(PY) {SHOW}"),
    make(f"PYTHONPATH=tests $(VIRTUAL_ENV)/bin/python {SHOW}"),
    make("calc", "export PYTHONPATH := tests"),
    script(f'"$VIRTUAL_ENV/bin/python" -E {SHOW}'),
    script('env -i PATH="$PATH" calc'),
    script(f"{PYTHON} -I -m pip --version >/dev/null\n~/.virtualenvs/x/bin/calc"),
    (f"PYTHONPATH=tests {PYTHON} -I {SHOW}", {}),
    spawning("[sys.executable, '-I', '-c', CODE]"),
    spawning("[sys.executable, '-c', CODE], env={}"),
    spawning("[sysconfig.get_path('scripts') + '/calc'], env={}"),
    spawning("[os.environ['CONDA_PREFIX'] + '/bin/python', '-I', '-c', CODE]"),
    spawning("['calc'], env={'PATH': os.environ['PATH']}"),
]
OUT_OF_REACH = [
    make(f"PYTHONPATH=tests $(PY) {SHOW}"),
    make(f"$(PY) -B -I {SHOW}"),
    make(f"$(PY) {SHOW}", "export PYTHONPATH = tests"),
    make("PYTHONPATH=tests $(CONDA_PREFIX)/bin/calc"),
    make("$(MAKE) other"),
    script(f'ENV="${{ENV:-$HOME/.virtualenvs/x}}"\n"$ENV/bin/python" -E {SHOW}'),
    script(". ~/.virtualenvs/x/bin/activate\nexport PYTHONPATH=tests\ncalc"),
    (f"env -i {PYTHON} {SHOW}", {}),
]


def test_a_command_is_refused_exactly_where_it_would_import_the_main_checkout(repo, tmp_path):
    repo.commit({"src/calc.py": "def main():\n    print('main')\n", "pyproject.toml": ""})
    activated = install(repo, tmp_path)
    before = {path: path.lstat().st_mtime_ns for path in (tmp_path / ".virtualenvs").rglob("*")}
    repo.git("worktree", "add", "-q", "--detach", "../work tree")
    tree = Scratch((repo.path / "../work tree").resolve())
    tree.write({"src/calc.py": "def main():\n    print('worktree')\n"})
    environment = variables(tree.path, repo.path, repo.env | activated)
    for case in REACHED + OUT_OF_REACH:
        command, files = case
        tree.write(files)
        said = run(command, tree.path, log=tmp_path / "run.log", timeout=60, environment=environment).tail
        expected = ("worktree", None) if case in REACHED else ("main", activated["VIRTUAL_ENV"])
        assert (said, out_of_reach(command, tree.path, environment)) == expected, case
    assert {path: path.lstat().st_mtime_ns for path in (tmp_path / ".virtualenvs").rglob("*")} == before

    # A module that the work deleted would still be found.
    tree.write(make(f"PYTHONPATH=src $(PY) {SHOW}")[1] | {"src/calc.py": None})
    assert out_of_reach("make test", tree.path, environment)


def test_a_path_that_pytest_sets_counts_unless_a_test_starts_another_python(repo, tmp_path):
    test = "import calc\ndef test_where():\n    assert calc.WHERE == 'worktree'\n"
    spawning = f"import subprocess, sys\ndef test_where():\n    exec({test!r})\n"
    spawning += f"    subprocess.check_call([sys.executable, '-c', {test + 'test_where()'!r}])\n"
    repo.commit({"src/calc.py": "WHERE = 'main'\n"})
    install(repo, tmp_path)
    repo.git("worktree", "add", "-q", "--detach", "../worktree")
    tree = Scratch((repo.path / "../worktree").resolve())
    settings = '[tool.pytest.ini_options]\npythonpath = [\n  "src",\n]\n'
    tree.write({"src/calc.py": "WHERE = 'worktree'\n", "pyproject.toml": settings, "tests/test_a.py": test})
    environment = variables(tree.path, repo.path, repo.env)
    for files, is_reached in [
        (make("$(PY) -I -m pytest")[1], True),
        (make("PYTHONPATH=tests $(PY) -m pytest")[1], True),
        ({"pytest.ini": ""}, False),
        ({"pytest.ini": "[pytest]\npythonpath = . src\n", "tests/test_a.py": spawning}, False),
    ]:
        tree.write(files)
        result = run("make test", tree.path, log=tmp_path / "run.log", timeout=60, environment=environment)
        assert result.succeeded is is_reached, result.tail
        assert (out_of_reach("make test", tree.path, environment) is None) is is_reached, files


def test_a_worktree_wins_over_the_copy_that_a_plain_install_made(repo, tmp_path):
    module = "def main():\n    print('main')\n"
    repo.commit({"src/calc.py": module, "pyproject.toml": ""})
    activated = install(repo, tmp_path)
    origin = json.dumps({"url": repo.path.as_uri(), "dir_info": {}})
    record = {"calc-1.dist-info/direct_url.json": origin, "calc-1.dist-info/RECORD": "calc.py,,\n"}
    packages = Scratch(next(tmp_path.glob(".virtualenvs/x/lib/*/site-packages")))
    packages.write({"calc.pth": None, "calc.py": module} | record)
    repo.git("worktree", "add", "-q", "--detach", "../worktree")
    tree = Scratch((repo.path / "../worktree").resolve())
    tree.write({"src/calc.py": module.replace("'main'", "'worktree'")})
    tree.env = variables(tree.path, repo.path, repo.env | activated)
    for command in (f"python -I {SHOW}", f"{PYTHON} {SHOW}"):
        assert tree.run("sh", "-c", command).stdout == "worktree\n"
    # A test finds the packages, and an installer is kept out of them.
    ask = "import sysconfig as s; print(s.get_path('purelib')); print(s.get_paths()['purelib'])"
    for python in ("python -I", "python", PYTHON):
        read, written = tree.run("sh", "-c", f'{python} -c "{ask}"').stdout.splitlines()
        assert read == str(packages.path) and written.startswith(tree.env["VIRTUAL_ENV"])

    shutil.copytree(activated["VIRTUAL_ENV"], repo.path / ".venv", symlinks=True)
    furnish(tree.path, repo.path)
    assert tree.run("sh", "-c", f".venv/bin/python {SHOW}").stdout == "worktree\n"


def test_a_shell_imports_the_main_checkout_again_once_its_worktree_is_gone(repo, tmp_path):
    repo.commit({"src/calc.py": "def main():\n    print('main')\n"})
    activated = install(repo, tmp_path)
    repo.git("worktree", "add", "-q", "--detach", "../worktree")
    repo.env = variables(repo.path / "../worktree", repo.path, repo.env | activated)
    repo.git("worktree", "remove", "--force", "../worktree")
    assert repo.run("calc").stdout == "main\n"


def test_an_environment_is_known_by_a_path_with_a_space_or_by_its_name(repo, tmp_path):
    repo.commit({"src/calc.py": ""})
    prefix = install(repo, tmp_path / "my home")["VIRTUAL_ENV"]
    repo.git("worktree", "add", "-q", "--detach", "../worktree")
    tree = Scratch((repo.path / "../worktree").resolve())
    environment = variables(tree.path, repo.path, repo.env)
    for command, files in [
        script(f'"{prefix}/bin/python" -I {SHOW}'),
        script("workon x\nPYTHONPATH=tests pytest"),
        ("just test", {"justfile": f'py := "{PYTHON}"\ntest:\n  PYTHONPATH=tests {{{{py}}}} -m pytest\n'}),
        ("npm test", {"package.json": f'{{"scripts": {{"test": "{PYTHON} -Im pytest"}}}}'}),
    ]:
        tree.write(files)
        assert out_of_reach(command, tree.path, environment) == prefix, files

    # A project that cannot be installed gets no overlay on PATH, though a path file may lead to it.
    environment = variables(tree.path, repo.path, repo.env | {"PATH": f"{prefix}/bin:{repo.env['PATH']}"})
    tree.write(script(f"python -I {SHOW}")[1])
    assert out_of_reach(script("")[0], tree.path, environment) == prefix


def test_the_main_checkout_runs_its_own_code_after_an_install_from_a_worktree(repo, tmp_path):
    repo.commit({"src/calc.py": "def main():\n    print('main')\n", "pyproject.toml": ""})
    repo.git("worktree", "add", "-q", "--detach", "../worktree")
    tree = Scratch((repo.path / "../worktree").resolve())
    tree.write({"src/calc.py": "def main():\n    print('worktree')\n"})
    repo.env = variables(repo.path, repo.path, repo.env | install(tree, tmp_path))
    assert repo.run("calc").stdout == "main\n"


@pytest.mark.slow
def test_next_gives_the_worktree_a_python_and_done_refuses_a_script_that_avoids_it(tmp_path):
    makefile = make("PYTHONPATH=tests $(PY) -m pytest -q")[1]
    files = {"pytest.ini": "", "src/calc.py": ADD + MUL, "README.md": "Tests: `make test`\n"}
    calc = Calc(tmp_path / "calc").begin(files | makefile)
    calc.commit({"calc.py": None})
    install(calc, tmp_path)
    calc.plan(check="make test")
    reply = calc.flow("next", "--worktree")
    notes = "\n".join(reply["notes"])
    tree = calc.at(reply["task"]["worktree"]).stage({"src/calc.py": ADD + BAD_MUL + DIV, DIVS: TEST_DIV})
    by_hand = re.search(r"by hand in the worktree, run `(.*?)`", notes)[1]
    for python in ("python -I", PYTHON):
        assert tree.run("sh", "-c", f"{by_hand}; {python} -c 'from calc import div'").returncode == 0

    said = tree.refusal("--waive", "please")
    assert "would test other code" in said and "would test other code" in notes
    assert os.path.join(".virtualenvs", "x") in said and tree.attempts == 0

    calc.commit(make("PYTHONPATH=tests:$$PYTHONPATH $(PY) -m pytest -q")[1])
    tree.commit()
    tree.git("merge", "-q", "--no-edit", "main")
    assert "test_mul" in tree.refusal()
    assert tree.stage({"src/calc.py": ADD + MUL + DIV}).land()["red_to_green"]
