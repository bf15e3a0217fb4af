"""A small real project for the helper to work on, with real tests."""

import json
from concurrent.futures import ThreadPoolExecutor

from scratch import EMPTY_CHANGELOG, EMPTY_TREE, PROJECT, Scratch

TESTS = "python -B -m unittest discover -s tests"
SCRIPTS = "sh tests/all.sh"
REMOTE, PROTECTED = 'remote = "origin"\n', "protected-base = true\n"
SQUASH = 'landing = "squash"\n'


def unit_test(name, body="pass"):
    return (
        f"import unittest\n\n\nclass Test(unittest.TestCase):\n    def test_{name}(self):\n        {body}\n"
    )


def work_for(word, body="pass"):
    """A source file, and a test that fails without it. The body is what the test does besides."""
    reads = f"with open('{word}.src') as file: self.assertEqual(file.read(), '{word}')"
    return {f"{word}.src": word, f"tests/test_{word}.py": unit_test(word, f"{reads}\n        {body}")}


class Project(Scratch):
    """Each task is named by a word, and is done when tests/test_<word>.py finds <word>.src."""

    regression = TESTS

    def first_tests(self):
        return {"tests/test_first.py": unit_test("first")}

    def check(self, word):
        return f"{TESTS} -p test_{word}.py"

    def work_for(self, word, *body):
        return work_for(word, *body)

    def start(self, files=None, settings=None):
        self.init()
        own = {
            "README.md": f"# Demo\n\nTests: `{self.regression}`\n",
            "TODO.md": EMPTY_TREE,
            "CHANGELOG.md": EMPTY_CHANGELOG,
            ".gitignore": "__pycache__/\n",
            **self.first_tests(),
        }
        self.commit(own | ({".todo-lint.toml": settings} if settings else {}) | (files or {}), "chore: begin")
        return self

    def add(self, word, *options, **env):
        return self.flow("add", word, "--run", self.check(word), *options, **env)["task"]["id"]

    def at(self, path):
        """The same helpers in another checkout."""
        other = type(self)(path)
        other.env = self.env
        return other

    def solve(self, task, *body):
        """Do a task's work in its checkout, which is returned."""
        place, files = self.at(task["worktree"]), self.work_for(task["title"], *body)
        place.write(files)
        place.git("add", "--", *files)
        return place

    def finish(self, *options, **env):
        """Take the next task, do it and merge it."""
        task = self.flow("next", *options, **env)["task"]
        return self.solve(task).flow("done", "--merge", **env)

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads").split()

    def worktrees(self):
        """The tasks' worktrees, by name. The helper's own, for its extra runs, are left out."""
        rows = self.git("worktree", "list", "--porcelain").splitlines()
        names = [row.rpartition("/")[2] for row in rows if row.startswith("worktree ")]
        return [name for name in names[1:] if not name.startswith("proof-")]

    def subjects(self, *revisions):
        return self.git("log", "--format=%s", *revisions).splitlines()

    def errors(self, *args):
        return [finding for finding in self.lint(*args) if finding["severity"] == "error"]

    def install_hooks(self):
        for stage in ("pre-commit", "pre-merge-commit", "commit-msg", "pre-push"):
            self.hook(stage, (PROJECT / "hooks" / stage).read_text())

    def hook(self, stage, script):
        path = self.path / self.git("rev-parse", "--git-path", f"hooks/{stage}")
        path.write_text(script)
        path.chmod(0o755)

    def clone(self, source, name):
        self.git("clone", "-q", str(source), str(self.path.parent / name))
        return self.at(self.path.parent / name)

    def publish(self):
        """Push to a new bare repository, as `origin`, which is returned."""
        server = self.at(self.path.parent / "server.git").init("--bare")
        self.git("remote", "add", "origin", str(server.path))
        self.git("push", "-q", "-u", "origin", "main")
        return server

    def join(self, *options):
        """The same checkout, used by a new member of the team."""
        agent = self.at(self.path)
        agent.handle = self.flow("join", *options)["handle"]
        agent.env = self.env | {"TODO_AS": agent.handle}
        return agent

    def attempt(self, *args, **env):
        """The exit status and JSON reply of `todo-flow`, whatever they are."""
        done = self.run("todo-flow", "--json", *args, **env)
        return done.returncode, json.loads(done.stdout)

    def task(self, task_id):
        return self.flow("show", task_id)["task"]


class ShellProject(Project):
    """The same with shell scripts for tests, for all that does not depend on a runner's results by name.

    Landing a task runs the tests five times, and a Python for each would be half of the cost.
    """

    regression = SCRIPTS

    def first_tests(self):
        every_test = 'for test in tests/test_*.sh; do sh "$test" || exit 1; done\n'
        return {"tests/all.sh": every_test, "tests/test_first.sh": "test -f README.md\n"}

    def check(self, word):
        return f"sh tests/test_{word}.sh"

    def work_for(self, word, body=""):
        return {
            f"{word}.src": word,
            f"tests/test_{word}.sh": f"grep -qx {word} {word}.src || exit 1\n{body}\n",
        }


def served(tmp_path, settings="", kind=ShellProject):
    """A project whose races its own server decides, and that server."""
    project = kind(tmp_path / "project").start(settings=REMOTE + settings)
    return project, project.publish()


def merge_pull_request(hub, branch):
    """Squash a branch into the server's main and delete it, as a hosting service does once CI passes."""
    hub.git("pull", "-q", "--ff-only")
    hub.git("merge", "--squash", f"origin/{branch}")
    hub.git("commit", "-qm", f"Merge {branch}")
    assert hub.errors("--base", "origin/main") == []
    hub.git("push", "-q", "origin", "main", f":{branch}")


def together(*calls):
    """Run the calls at the same time, and return their results."""
    with ThreadPoolExecutor(len(calls)) as pool:
        return [future.result() for future in [pool.submit(call) for call in calls]]
