import pytest


@pytest.fixture
def contents():
    """Every file of a folder that `init` could write, with its mode."""

    def read(place):
        paths = (path for path in place.path.rglob("*") if path.is_file())
        return {
            name: (path.read_bytes(), path.stat().st_mode)
            for path in paths
            if not (name := path.relative_to(place.path).as_posix()).startswith(".git/")
            or name.startswith((".git/hooks", ".git/config"))
        }

    return read


@pytest.fixture
def follow():
    """Run the command that a reply ends with."""

    def run(place, reply):
        done = place.run("sh", "-c", reply["command"])
        assert done.returncode == 0, done.stdout + done.stderr

    return run


@pytest.fixture
def bare_path(tmp_path):
    """A PATH with git and the shell's tools, and no todo-lint."""
    import shutil

    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("git", "sh", "cat", "dirname", "env", "grep"):
        (folder / name).symlink_to(shutil.which(name))
    return str(folder)
