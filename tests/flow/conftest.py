import pytest
from projects import ShellProject


@pytest.fixture
def project(tmp_path):
    return ShellProject(tmp_path / "project").start()
