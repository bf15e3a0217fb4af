"""A small real project for the helper to work on, with real tests."""

from scratch import EMPTY_CHANGELOG, EMPTY_TREE, Scratch

TESTS = "python -S -m unittest discover -s tests"


def unit_test(name, body="pass"):
    return f"import unittest\n\n\nclass Test(unittest.TestCase):\n    def test_{name}(self):\n        {body}\n"


class Project(Scratch):
    """Each task is named by a word, and is done when tests/test_<word>.py exists and passes."""

    def start(self, files=None, settings=None):
        self.init()
        own = {
            "README.md": f"# Demo\n\nTests: `{TESTS}`\n",
            "TODO.md": EMPTY_TREE,
            "CHANGELOG.md": EMPTY_CHANGELOG,
            ".gitignore": "__pycache__/\n",
            "tests/test_first.py": unit_test("first"),
        }
        self.commit(own | ({".todo-lint.toml": settings} if settings else {}) | (files or {}), "chore: begin")
        return self

    def add(self, word, *options, **env):
        return self.flow("add", word, "--run", f"{TESTS} -p test_{word}.py", *options, **env)["task"]["id"]

    def at(self, path):
        """The same helpers in another checkout."""
        other = Project(path)
        other.env = self.env
        return other

    def solve(self, task, body="pass"):
        """Do a task's work in its checkout, which is returned."""
        place, word = self.at(task["worktree"]), task["title"]
        place.write({f"tests/test_{word}.py": unit_test(word, body)})
        place.git("add", f"tests/test_{word}.py")
        return place

    def finish(self, *options, **env):
        """Take the next task, do it and merge it."""
        task = self.flow("next", *options, **env)["task"]
        return self.solve(task).flow("done", "--merge", **env)

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads").split()

    def subjects(self, *revisions):
        return self.git("log", "--format=%s", *revisions).splitlines()

    def errors(self, *args):
        return [finding for finding in self.lint(*args) if finding["severity"] == "error"]
