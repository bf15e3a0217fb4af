"""The repository in which a replay works. It reads the original's objects, and never writes there."""

import subprocess
from pathlib import Path

from bench.sites import Failure, Folder

_PATIENCE = 600  # seconds for one command
# The copy has a backlog of its own, so these are never taken from a commit.
_BACKLOG_FILES = ("TODO.md", "CHANGELOG.md", ".todo-lint.toml")
_NEVER_TRACKED = (".venv/", "node_modules/", "__pycache__/", "*.egg-info/")


class Copy(Folder):
    def create(self, original: Path) -> None:
        self.path.mkdir(parents=True)
        objects = self.git(
            "-C", str(original), "rev-parse", "--path-format=absolute", "--git-path", "objects"
        )
        self.git("init", "--template=", "-b", "main")
        self.git("config", "gc.auto", "0")  # no ref holds the trees of the versions
        self.write(
            {
                ".git/objects/info/alternates": objects + "\n",
                ".git/info/exclude": "\n".join(_NEVER_TRACKED) + "\n",
                "TODO.md": "# Active Backlog\n\n## 🌳 Task Tree\n",
                "CHANGELOG.md": "# Changelog\n\n## [Unreleased]\n",
                ".todo-lint.toml": "",
            }
        )
        self.git("add", "--all")
        self.git("commit", "-m", "chore: start")

    def run(self, command: str | list[str], patience: float = _PATIENCE) -> subprocess.CompletedProcess[str]:
        """Run a shell command, or a list of words. One that outlasts our patience is killed, and so fails."""
        try:
            return self.execute(command, patience)
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(command, 1, "", f"no end after {patience:.0f} s")
        except OSError as error:
            raise Failure(f"in {self.path}: {error}") from error

    def git(self, *args: str) -> str:
        done = self.run(["git", "--literal-pathspecs", *args])
        if done.returncode:
            raise Failure(f"`git {' '.join(args)}` failed in {self.path}:\n{done.stderr}")
        return done.stdout.removesuffix("\n")

    def names(self, *args: str) -> list[str]:
        """Run a git command that was given `-z`, and return its rows."""
        return [name for name in self.git(*args).split("\0") if name]

    def changed(self, old: str, new: str, *options: str) -> list[str]:
        return self.names("diff", "-z", "--name-only", "--no-renames", *options, old, new)

    def stage(self, tree: str) -> None:
        """Make the files and the index those of a commit or tree, less its submodules and backlog files."""
        self.git("read-tree", "-u", "--reset", tree)
        rows = self.names("ls-files", "-z", "--stage")
        submodules = [row.partition("\t")[2] for row in rows if row.startswith("160000 ")]
        self.git("update-index", "--force-remove", "--", ".gitmodules", *submodules)
        self.git("checkout", "HEAD", "--", *_BACKLOG_FILES)
        self.git("clean", "-fd")

    def save(self) -> str:
        """Return the id of a tree that has the tracked files as they are now."""
        self.git("add", "--update")
        return self.git("write-tree")
