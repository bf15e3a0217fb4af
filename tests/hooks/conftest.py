"""The product as users get it: a git repository of its files, and projects with its hooks installed."""

import json
import shutil

import pytest
from backlog_samples import FILES, add_remote
from scratch import PROJECT, slow

STAGES = ["pre-commit", "pre-merge-commit", "commit-msg", "pre-push"]
SHIPPED = [
    "pyproject.toml",
    "README.md",
    ".pre-commit-hooks.yaml",
    "todo_lint",
    "hooks",
    "skills",
    "ci/templates",
]


@pytest.fixture(scope="session")
def product(once):
    def copy(folder):
        for name in SHIPPED:
            if (PROJECT / name).is_dir():
                ignore = shutil.ignore_patterns("__pycache__")
                shutil.copytree(PROJECT / name, folder.path / name, ignore=ignore, dirs_exist_ok=True)
            else:
                shutil.copy(PROJECT / name, folder.path)
        folder.init().commit()

    return once("product", copy)


@pytest.fixture(scope="session")
def config(product):
    """The README's snippet, with any hooks. JSON is YAML."""

    def files(*hooks):
        hooks = hooks or ("todo-lint", "todo-message", "todo-push")
        listed = [hook if isinstance(hook, dict) else {"id": hook} for hook in hooks]
        source = {"repo": product.path.as_uri(), "rev": product.git("rev-parse", "HEAD"), "hooks": listed}
        return {
            ".pre-commit-config.yaml": json.dumps({"default_install_hook_types": STAGES, "repos": [source]})
        }

    return files


@pytest.fixture(params=[slow("pre-commit"), slow("prek"), "plain"])
def runner(request):
    return request.param


@pytest.fixture
def project(repo, runner, once, config):
    """A project on main, with a remote and with the hooks installed by one runner."""
    repo.commit({**FILES, **config()})
    add_remote(repo)
    if runner == "plain":
        for stage in STAGES:
            shutil.copy(PROJECT / "hooks" / stage, repo.path / ".git" / "hooks")
        return repo

    def install(*options, home):
        repo.env |= {"PRE_COMMIT_HOME": str(home.path), "PREK_HOME": str(home.path), "PREK_UV_SOURCE": "pip"}
        done = repo.run(runner, "install", *options)
        assert done.returncode == 0, done.stdout + done.stderr

    install(home=once(f"{runner}-home", lambda home: install("--install-hooks", home=home)))
    return repo
