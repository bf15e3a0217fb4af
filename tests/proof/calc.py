"""A small pytest project, and pieces of work on it."""

from projects import Project

ADD = "def add(a, b):\n    return a + b\n"
MUL = "def mul(a, b):\n    return a * b\n"
BAD_MUL = MUL.replace("*", "+")
DIV = "def div(a, b):\n    return a / b\n"
TEST_ADD = "import calc\ndef test_add():\n    assert calc.add(2, 3) == 5\n"
TEST_MUL = "def test_mul():\n    assert calc.mul(2, 3) == 6\n"
TEST_DIV = "import calc\ndef test_div():\n    assert calc.div(6, 3) == 2\n"
EMPTY_TEST = "def test_nothing():\n    pass\n"
SKIP = "import pytest\n@pytest.mark.skip\n"

SUMS, DIVS = "tests/test_sums.py", "tests/test_div.py"
ALL, CHECK = "pytest -q", f"pytest -q {DIVS}"
SETTINGS = "[pytest]\npythonpath = .\n"
DIVISION = {"calc.py": ADD + MUL + DIV, DIVS: TEST_DIV}
BREAKS_MUL = DIVISION | {"calc.py": ADD + BAD_MUL + DIV}


class Calc(Project):
    def begin(self, files=None, settings=None):
        self.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # which is most of pytest's start-up
        own = {
            "README.md": f"Tests: `{ALL}`\n",
            ".gitignore": "__pycache__/\n.env\n",
            "pytest.ini": SETTINGS,
            "calc.py": ADD + MUL,
            "tests/test_first.py": "",
            SUMS: TEST_ADD + TEST_MUL,
        }
        return self.start(own | (files or {}), settings)

    def at(self, path):
        other = Calc(path)
        other.env = self.env
        return other

    def plan(self, *options, check=CHECK):
        return self.flow("add", "Divide", "--run", check, "--commit", *options)["task"]["id"]

    def take(self, *options):
        """Start the next task, and return its checkout."""
        return self.at(self.flow("next", *options)["task"]["worktree"])

    def stage(self, files):
        self.write(files)
        self.git("add", "--", *files)
        return self

    def refusal(self, *options):
        """What `done` says when it refuses, which must leave the base as it was."""
        before = self.git("rev-parse", "main")
        reply = self.flow("done", "--merge", *options, status=6)
        assert self.git("rev-parse", "main") == before
        return f"{reply['error']}\nhint: {reply['hint']}"

    def land(self, *options):
        """The evidence of a `done` that lands."""
        reply = self.flow("done", "--merge", *options)
        assert reply["landed"]
        return reply["evidence"]

    @property
    def attempts(self):
        return int(self.read("TODO.md").partition("attempts ")[2][0])
