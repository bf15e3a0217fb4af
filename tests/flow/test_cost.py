"""What the helper's speed rests on: which modules load, and how many git processes start."""

import sys

import pytest
from projects import SCRIPTS

WATCH = """
import sys
from todo_lint.cli.flow import main

started = []
sys.addaudithook(lambda event, args: event in ("subprocess.Popen", "os.posix_spawn") and started.append(args))
assert main() == 0
print(len(started), *sys.modules, file=sys.stderr)
"""
NEVER = {"mistletoe", "jsonschema", "jinja2", "yaml", "git"}
WRITERS = {"filelock"}


@pytest.mark.parametrize(
    ("command", "processes", "absent"),
    [
        (("status",), 3, WRITERS),
        (("show", "FEAT-001"), 3, WRITERS),
        (("search", "one"), 3, WRITERS),
        (("add", "two", "--run", SCRIPTS), 6, set()),
        (("next", "--no-baseline"), 16, set()),
        (("check", "--as", "worker-1"), 3, WRITERS),
        (("comment", "FEAT-001", "hello"), 8, WRITERS),
    ],
)
def test_a_command_loads_and_starts_only_what_it_needs(project, command, processes, absent):
    project.add("one", "--commit")
    project.join()
    count, *modules = project.run(sys.executable, "-c", WATCH, *command).stderr.split()
    assert int(count) <= processes and not (absent | NEVER) & set(modules)
