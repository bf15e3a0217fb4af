import os
from pathlib import Path

import pytest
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
