import os
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings
from projects import Project
from scratch import Scratch

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _executables(request, monkeypatch):
    """Start the real executables in a test that is marked so."""
    monkeypatch.setattr(Scratch, "spawns", bool(request.node.get_closest_marker("executables")))


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """Build a folder once for the session, and for all of pytest-xdist's workers together."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def build(name, fill):
        with FileLock(shared / f"{name}.lock"):
            folder, done = Scratch(shared / name), shared / f"{name}.done"
            if not done.exists():
                fill(folder)
                done.touch()
        return folder

    return build


@pytest.fixture
def folder(tmp_path):
    """A folder outside git."""
    return Scratch(tmp_path / "project")


@pytest.fixture
def repo(folder):
    """A repository on main, with no commit yet."""
    return folder.init()


@pytest.fixture(scope="session")
def corpus():
    """The folder of real changelogs and merges, which is not part of the project."""
    if not os.environ.get("TODO_LINT_CORPUS"):
        pytest.skip("TODO_LINT_CORPUS is not set")
    return Path(os.environ["TODO_LINT_CORPUS"])


@pytest.fixture
def counted(tmp_path):
    """A repository with an empty backlog and one passing test, which its runner reports by name."""
    return Project(tmp_path / "project").start()


@pytest.fixture
def project(counted):
    """The usual repository. The helper's own folders take a `ShellProject` instead."""
    return counted
