import shlex

import pytest
from projects import ShellProject

# An agent is a shell script. Each task is named by a word, which it finds in its brief.
PRELUDE = """#!/bin/sh
notes=$(dirname "$0")
echo "$TODO_TASK $TODO_MODEL" >> "$notes/runs"
try=$(grep -c "^$TODO_TASK " "$notes/runs")
brief="$notes/$TODO_TASK-$try"
cat > "$brief"
word=$(sed -n 's/^check: .*test_\\(.*\\)\\.sh$/\\1/p' "$brief" | tail -n 1)
write_test() { echo "grep -qx $word $word.src" > "tests/test_$word.sh"; }
solve() { write_test; echo "$word" > "$word.src"; }
hang() { setsid sleep 300 & echo $$ $! >> "$notes/pids"; sleep 300; }
"""


class Night(ShellProject):
    """A project with a scripted agent, which keeps its notes in a folder beside it."""

    def agent(self, script):
        self.write({"../agent/main": PRELUDE + script})
        (self.path / "../agent/main").chmod(0o755)
        return shlex.quote(str(self.path.parent / "agent/main"))

    def work(self, script, *options, status=0):
        return self.flow("run", "--agent", self.agent(script), *options, status=status)

    def noted(self, name):
        return self.read(f"../agent/{name}")

    def runs(self):
        return [line.strip() for line in self.noted("runs").splitlines()]


@pytest.fixture
def project(tmp_path):
    readme = f"Tests: `{Night.regression}`\nModels: low=small, mid=medium, high=large\n"
    return Night(tmp_path / "project").start({"README.md": readme, ".gitignore": ".env\n"})
