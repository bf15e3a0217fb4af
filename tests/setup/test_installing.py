"""`init` writes install commands: for CI, and for a worktree that cannot borrow what is installed."""

import tomllib

import pytest
import yaml

MODERN_YARN = {"yarn.lock": "# generated\n__metadata:\n  version: 8\n"}
MATURIN = {"pyproject.toml": '[build-system]\nbuild-backend = "maturin"\n'}
CASES = {
    "npm": ({"package-lock.json": "{}"}, None),
    "uv": ({"uv.lock": ""}, None),
    "a native addon": ({"package-lock.json": "{}", "binding.gyp": "{}"}, "npm ci"),
    "plug and play": (MODERN_YARN, "yarn install --frozen-lockfile"),
    "yarn with node_modules": (MODERN_YARN | {".yarnrc.yml": "nodeLinker: node-modules\n"}, None),
    "poetry": ({"poetry.lock": ""}, "poetry install"),
    "poetry in the project": ({"poetry.lock": "", ".venv/pyvenv.cfg": ""}, None),
    "a compiled extension": (MATURIN | {"uv.lock": ""}, "uv sync --locked"),
    "shared gems": ({"Gemfile.lock": ""}, None),
    "two languages": ({"Pipfile.lock": "{}", "composer.lock": "{}"}, "pipenv sync --dev && composer install"),
    "the project's own": ({"poetry.lock": "", ".todo-lint.toml": 'setup = "make"\n'}, "make"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_setup_command_comes_from_the_lock_file(repo, name):
    files, expected = CASES[name]
    repo.commit(files)
    repo.env.pop("VIRTUAL_ENV", None)
    repo.flow("init")
    settings = repo.read(".todo-lint.toml") if (repo.path / ".todo-lint.toml").exists() else ""
    assert tomllib.loads(settings).get("setup") == expected


def test_an_extension_with_no_lock_file_gets_a_note(repo):
    repo.commit(MATURIN)
    assert any("compiled extension" in note for note in repo.flow("init")["notes"])


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"package-lock.json": "{}"}, ["npm ci"]),
        ({"uv.lock": "", "pytest.ini": ""}, ["python -m pip install uv", "uv sync --locked"]),
        ({"requirements.txt": "", "pytest.ini": ""}, ["python -m pip install -r requirements.txt pytest"]),
        ({"Cargo.toml": ""}, []),
    ],
)
def test_the_github_job_installs_the_dependencies_before_it_proves(repo, files, expected):
    repo.commit(files)
    repo.flow("init", "--ci", "github")
    steps = yaml.safe_load(repo.read(".github/workflows/todo-lint.yml"))["jobs"]["todo-verify"]["steps"]
    *installs, _, last = [step["run"] for step in steps if list(step) == ["run"]]
    assert (installs, last) == (expected, "todo-lint verify --format github")


def test_gitlab_gets_the_step_for_its_own_test_job(repo):
    notes = repo.flow("init", "--ci", "gitlab")["notes"]
    assert yaml.safe_load(repo.read(".gitlab-ci.yml"))[".todo-verify"]["script"][-1].endswith(
        "todo-lint verify"
    )
    assert any(".todo-verify" in note for note in notes)
