"""Changelogs and trees for tests, and a quick way to judge a change to them."""

from scratch import EMPTY_TREE

from todo_lint.check.fix import fixed_texts
from todo_lint.check.run import run_checks
from todo_lint.repo.change import Change
from todo_lint.repo.git import GitReader
from todo_lint.repo.settings import Settings
from todo_lint.repo.snapshot import Edited, Revision

LOG = "CHANGELOG.md"
OLD = "## [1.0.0] - 2026-01-15\n\n### Added\n\n- Add CSV export.\n- Add a dark theme.\n"


def log(*blocks):
    """A changelog whose first block stands under Unreleased, on line 5."""
    return "\n".join(block.rstrip("\n") + "\n" for block in ("# Changelog", "## [Unreleased]", *blocks))


def task(task_id, marker=" ", title=None, state=None):
    indent = "  " * task_id.count(".")
    priority, title = "" if indent else "P1 · ", title or f"Build {task_id.lower()}"
    lines = [
        f"- [{marker}] **{task_id}** · {priority}mid · {title}",
        "  - Done when: it works; `pytest tests/a`",
        *([f"  - State: {state}"] if state else []),
    ]
    return "".join(f"{indent}{line}\n" for line in lines)


def tree(*tasks):
    return EMPTY_TREE + "\n" * bool(tasks) + "".join(tasks)


def entry(task_id, rest="", kind="feat"):
    return f"- **{task_id}** ({kind}): Build {task_id.lower()}. Validated: `pytest tests/a`.{rest}\n"


class Judge:
    """Changes on a branch against one commit on main, judged in process."""

    def __init__(self, repo, before):
        self.head = repo.commit(before)
        self.git = GitReader(str(repo.path), repo.env)
        self.before = Revision(self.git, self.head, Settings())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.git.close()

    def change(self, files):
        where = {"tips": [self.head], "branch": "work", "base": "main", "base_tip": self.head}
        return Change(Edited(self.before, files), [self.before], git=self.git, **where)

    def found(self, files):
        return [f"{one.rule}:{one.line}" for one in run_checks(self.change(files), ["changelog"])]

    def fixed(self, files):
        return files | fixed_texts(self.change(files), ["changelog"])
