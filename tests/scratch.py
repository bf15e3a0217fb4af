"""Scratch repositories, driven through real git and the commands of the two executables."""

import json
import os
import subprocess
import sys
from pathlib import Path

import in_process
import pytest

PROJECT = Path(__file__).parent.parent
THOROUGH = bool(os.environ.get("TODO_LINT_THOROUGH"))  # the long trials whole, and not a sample
thorough = pytest.mark.skipif(not THOROUGH, reason="TODO_LINT_THOROUGH is not set")
EMPTY_TREE = "# Active Backlog\n\n## 🌳 Task Tree\n"
EMPTY_CHANGELOG = "# Changelog\n\n## [Unreleased]\n"

ENV = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(
        ("GIT_", "GITHUB_", "GITLAB_", "PRE_COMMIT", "CI", "TODO_AS", "PYTEST_", "PYTHONDONT")
    )
    and not name.startswith(("JENKINS_", "BUILDKITE", "TF_BUILD", "BITBUCKET_"))
} | {
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    "GIT_CONFIG_GLOBAL": str(PROJECT / "tests/gitconfig"),
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.com",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.com",
}


class Scratch:
    """A folder, which `init` makes a repository."""

    spawns = False  # whether every command is a process of its own; see the mark `executables`

    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.env = dict(ENV)

    def init(self, *options):
        self.git("init", "-q", "-b", "main", *options)
        return self

    def run(self, *command, stdin="", **env):
        """Run a command here. `todo-lint` and `todo-flow` are called in this process."""
        changed = [name for name, value in (self.env | env).items() if ENV.get(name) != value]
        if self.spawns or not in_process.can_call(command, changed):
            return self.spawn(*command, stdin=stdin, **env)
        return in_process.call([str(word) for word in command], self.path, self.env | env, stdin)

    def spawn(self, *command, stdin="", **env):
        """Run a command as a process of its own, for a test of what only a process has."""
        return subprocess.run(
            [str(word) for word in command],
            cwd=self.path,
            env=self.env | env,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )

    def git(self, *args):
        done = self.run("git", *args)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def write(self, files):
        """Write text or bytes by path; None or False deletes."""
        for name, content in files.items():
            path = self.path / name
            if content is None or content is False:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def commit(self, files=None, message="chore: change"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "--no-verify", "-m", message)
        return self.git("rev-parse", "HEAD")

    def lint(self, *args, **env):
        """The findings of `todo-lint`, as its JSON gives them."""
        done = self.run("todo-lint", *args, "--format", "json", **env)
        assert done.returncode in (0, 1) and done.stdout, done.stderr
        return json.loads(done.stdout)["findings"]

    def flow(self, *args, status=0, **env):
        """The JSON reply of `todo-flow`, which must exit with `status`."""
        done = self.run("todo-flow", "--json", *args, **env)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout)


def slow(*values, **options):
    """A test's parameters, for a variant that only the slow run tries."""
    return pytest.param(*values, marks=pytest.mark.slow, **options)


def lines_run(function, *args):
    """Count the lines of Python that a call runs: a measure of its work that no other load disturbs."""
    count, before = 0, sys.gettrace()

    def note(*_):
        nonlocal count
        count += 1
        return note

    sys.settrace(note)
    try:
        function(*args)
    finally:
        sys.settrace(before)
    return count


def brief(findings):
    """Findings as "RULE:line"."""
    return [f"{finding['rule']}:{finding['line']}" for finding in findings]
