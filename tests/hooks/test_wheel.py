import sys
import zipfile

import pytest
from backlog_samples import BROKEN

PLACES = {
    "todo_lint/": "todo_lint/",
    "hooks/": "todo_lint/hooks/",
    "skills/": "todo_lint/skills/",
    "ci/templates/": "todo_lint/templates/",
}


@pytest.mark.slow
def test_the_wheel_is_whole_and_works_outside_the_checkout(product, folder, tmp_path):
    def succeed(*command):
        done = folder.run(*command)
        assert done.returncode == 0, done.stdout + done.stderr

    pip, environment = (sys.executable, "-m", "pip"), tmp_path / "environment"
    succeed(*pip, "wheel", "--no-deps", "-w", tmp_path, "git+" + product.path.as_uri())
    (wheel,) = tmp_path.glob("*.whl")
    tracked = product.git("ls-files").split("\n")
    expected = {
        to + path.removeprefix(at) for path in tracked for at, to in PLACES.items() if path.startswith(at)
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if name.startswith("todo_lint/")} == expected

    succeed(sys.executable, "-m", "venv", "--without-pip", environment)
    scripts = environment / ("Scripts" if sys.platform == "win32" else "bin")
    succeed(*pip, "--python", environment, "install", "--no-compile", wheel)
    for words in (["explain", "S1"], ["schema", "settings"], ["completion", "bash"], ["--version"]):
        succeed(scripts / "todo-lint", *words)
    succeed(scripts / "todo-flow", "--help")
    folder.write({"TODO.md": BROKEN})
    assert "error I2" in folder.run(scripts / "todo-lint").stdout
