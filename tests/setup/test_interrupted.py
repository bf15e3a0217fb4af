"""`init`, `--fix` and `report`, killed or failing at each write: files stay whole, and a repeat finishes.

TODO_LINT_THOROUGH=1 tries every step. Otherwise a seeded few are tried for each command.
"""

import random
import re
import shutil
import sys

import pytest
from backlog_samples import task, tree
from scratch import THOROUGH, Scratch

from todo_lint.setup.draft import Disk

# Runs one of the executables, and strikes at its Nth change to the disk. With N = 0 it counts them.
RUNNER = """
import errno, importlib, os, sys

how, left = sys.argv.pop(1), int(sys.argv.pop(1))

def strike(event, args):
    global left
    is_write = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR) and not isinstance(args[0], int)
    if is_write or event in ("os.rename", "os.mkdir", "os.chmod", "os.utime", "os.rmdir", "subprocess.Popen"):
        left -= 1
        if not left and how == "kill":
            os._exit(137)
        if not left:
            raise OSError(errno.ENOSPC, "No space left on device")

sys.dont_write_bytecode = True
main = importlib.import_module("todo_lint.cli." + sys.argv.pop(1)).main
sys.addaudithook(strike)
status = main()
print(-left)
sys.exit(status)
"""
SLIPS = {
    "TODO.md": tree(task()).replace("- [ ]", "* []"),
    "CHANGELOG.md": "# Changelog\n",
    ".claude/TODO.md": "# TODO — Shop\n\n## Phase 1: Sell\n> Goal: money\n\n-[ ] Open\n",
}
OWN = {
    "TODO.md": "".join(f"- [ ] Step {number}\n" for number in range(70)),
    "README.md": "# Shop\n",
    "go.mod": "",
    "pyproject.toml": "[tool.todo-lint]\n",
    ".gitlab-ci.yml": "test:\n  script: [make]\n",
    ".git/hooks/pre-push": "#!/bin/sh\n" + "# mine\n" * 200,
}
SCENARIOS = {
    "init": (OWN, "flow init --migrate --hooks --claude --ci gitlab --pull-requests"),
    "fix": (SLIPS, "lint --fix"),
    "report": ({"TODO.md": tree(task())}, "flow report"),
}


@pytest.mark.slow
@pytest.mark.parametrize(("files", "command"), SCENARIOS.values(), ids=SCENARIOS)
def test_a_repeat_finishes_the_job(repo, contents, tmp_path, files, command):
    repo.commit(files)

    def fresh():
        shutil.rmtree(tmp_path / "copy", ignore_errors=True)
        return Scratch(shutil.copytree(repo.path, tmp_path / "copy"))

    def run(place, how="kill", step=0, limit="unlimited"):
        words = (sys.executable, "-c", RUNNER, how, step, *command.split())
        done = place.run("sh", "-c", f'ulimit -f {limit} && exec "$@"', "sh", *words)
        assert "internal error" not in done.stderr and "Traceback" not in done.stderr, done.stderr
        return done

    def state(place):
        now = rb"\d\d:\d\d UTC"
        return {name: (re.sub(now, b"", data), mode) for name, (data, mode) in contents(place).items()}

    def advice(done):
        return re.findall("next: .*", done.stdout)

    start, clean = state(place := fresh()), run(place)
    end, steps = state(place), range(1, int(clean.stdout.split()[-1]) + 1)
    assert clean.returncode == 0 and end != start
    strikes = [(how, step) for how in ("kill", "fail") for step in steps]
    strikes = strikes if THOROUGH else random.Random(0).sample(strikes, 3)
    for strike in (*strikes, ("kill", 0, 1)):  # the last lets no file grow past a block
        run(place := fresh(), *strike)
        left = {name: one for name, one in state(place).items() if ".todo-lint-" not in name}
        assert left.keys() >= start.keys(), strike
        assert all(one in (start.get(name), end[name]) for name, one in left.items()), strike
        assert (advice(run(place)), state(place)) == (advice(clean), end), strike


def test_undoing_stops_before_it_would_remove_the_only_copy(tmp_path):
    original, tree_file, disk = tmp_path / "original.md", tmp_path / "TODO.md", Disk()
    tree_file.write_text("old")
    disk.write(str(original), "old", None, executable=False)
    disk.write(str(tree_file), "new", "old", executable=False)
    tree_file.unlink()
    tree_file.mkdir()  # so that it cannot be put back
    disk.undo()
    assert original.read_text() == "old"
