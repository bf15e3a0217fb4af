"""Files as people and their tools save them: each way gives what the clean files give."""

import os
import re
import shutil

import pytest
from projects import TESTS, Project, work_for
from scratch import slow

from todo_lint.formats.changelog.model import parse_changelog
from todo_lint.formats.plan.model import parse_plan
from todo_lint.formats.tree.parse import parse_tree

TREE, LOG, PLAN = "TODO.md", "CHANGELOG.md", ".claude/TODO.md"
MARKDOWN = [TREE, LOG, PLAN, "README.md", "docs/RTM.md"]
FILES = {
    "README.md": f"# Demo\n\nTests: `{TESTS}`\nBase: main\n",
    LOG: """# Changelog

## [Unreleased]

## [1.0.0] - 2026-01-31

### Added

* Export *every* invoice of a month as CSV, with the columns that the manual's table_2 names.

[Unreleased]: https://example.com/compare/v1.0.0...HEAD
[1.0.0]: https://example.com/tag/v1.0.0
""",
    PLAN: """# TODO — Demo

## Phase 1: Storage
> Goal: invoices survive a restart of the server that holds them

- [x] Choose the schema

## Phase 2: Export
> Goal: the accountant gets a file
> Depends: Phase 1

- [-] Send it by fax
""",
    "docs/RTM.md": "| Req | Requirement | Tasks | Verification |\n|-|-|-|-|\n| R1 | Rows | FEAT-001 | |\n",
}
ENGLISH = ["Store each invoice_line with its *tax* - and [its] currency", "Export a month of invoices as CSV"]


def saving(change):
    def save(project):
        project.write({name: change(project.read(name)) for name in MARKDOWN})

    return save


def formatting(*command):
    def save(project):
        if not (program := shutil.which(command[0], path=project.env["PATH"])):
            pytest.skip(f"{command[0]} is not installed")
        done = project.run(program, *command[1:], *MARKDOWN)
        assert done.returncode == 0, done.stderr

    return save


def crlf(text):
    return text.replace("\r\n", "\n").replace("\n", "\r\n")


def autocrlf(project):
    project.git("config", "core.autocrlf", "true")
    saving(crlf)(project)


def symlink(project):
    if not (project.path / LOG).is_symlink():
        (project.path / LOG).rename(project.path / "docs/changes.md")
        os.symlink("docs/changes.md", project.path / LOG)


def is_crlf(project):
    return all(project.read(name) == crlf(project.read(name)) for name in MARKDOWN)


# name: (how the files are saved, the titles, what must still hold after the helper has written)
WAYS = {
    "autocrlf": (autocrlf, ENGLISH, is_crlf),
    "CRLF in git": (saving(crlf), ENGLISH, is_crlf),
    "byte-order mark": (
        saving(lambda text: "\ufeff" + text.removeprefix("\ufeff")),
        ENGLISH,
        lambda project: all(project.read(name).rfind("\ufeff") == 0 for name in MARKDOWN),
    ),
    "other scripts": (saving(str), ["請求書を保存する 🧾 청구서", "تصدير الفواتير · Экспорт счетов"], bool),
    "prettier": (formatting("prettier", "--write"), ENGLISH, bool),
    "prettier, wrapping": (
        formatting("prettier", "--write", "--prose-wrap", "always", "--print-width", "40"),
        ENGLISH,
        bool,
    ),
    "mdformat": (formatting("mdformat", "--no-extensions"), ENGLISH, bool),
    "mdformat, wrapping": (formatting("mdformat", "--wrap", "40"), ENGLISH, bool),
    "symlink": (symlink, ENGLISH, lambda project: (project.path / LOG).is_symlink()),
}
EVERY_RUN = ("autocrlf", "byte-order mark", "symlink")


@pytest.mark.parametrize("way", [way if way in EVERY_RUN else slow(way) for way in WAYS])
def test_a_whole_journey(tmp_path, way):
    """Two trees are worked side by side, with a release between their landings, so that all files merge."""
    save, titles, holds = WAYS[way]
    project = Project(tmp_path / "project").start(FILES)

    def saved(place=project):
        save(place)
        place.commit(message="style: save the files")
        assert place.errors() == []

    def solve(place, word):
        place.write(work_for(word))
        saved(place)

    project.flow("add", titles[0], "--run", f"{TESTS} -p test_one.py", "--phase", "2", "--commit")
    saved()
    project.flow("add", titles[1], "--run", f"{TESTS} -p test_two.py", "--phase", "2", "--commit")
    other = project.at(project.flow("claim", "FEAT-002", "--worktree")["task"]["worktree"])
    task = project.flow("next")["task"]
    assert (task["id"], task["title"]) == ("FEAT-001", titles[0])
    assert "baseline 1 passing" in " ".join(project.read(TREE).split())
    solve(project, "one")
    solve(other, "two")
    other.flow("done")
    project.flow("done", "--merge")
    assert holds(project)
    saved()
    project.flow("release", "--yes")
    project.flow("merge", "FEAT-002")
    assert holds(project) and project.git("status", "--porcelain") == ""

    save(project)
    assert project.lint() == []
    log = parse_changelog(project.read(LOG))
    entries = [(entry.id, entry.section.name, entry.validated) for entry in log.archived()]
    assert entries == [
        ("FEAT-002", "Unreleased", (f"{TESTS} -p test_two.py",)),
        ("FEAT-001", "1.1.0", (f"{TESTS} -p test_one.py",)),
    ]
    assert [entry.title for entry in log.archived()] == titles[::-1]
    assert [box.state for box in parse_plan(project.read(PLAN)).boxes] == ["x", "-", "x", "x"]
    assert parse_tree(project.read(TREE)).tasks == []
    assert "test_one.py" in project.read("docs/RTM.md")

    project.commit()
    sound = project.read(LOG)
    project.write({LOG: sound.replace("CSV,", "TSV,")})
    assert rules(project) == ["C1"]
    project.git("add", "--all")
    assert rules(project, GIT_INDEX_FILE=".git/index") == ["C1"]

    project.write({LOG: re.sub(r"([-*]) Export [*_]", r"\1 Late.\n\g<0>", sound)})
    save(project)
    assert rules(project) == ["C2"]
    assert project.lint("--fix") == []
    assert "Late." in parse_changelog(project.read(LOG)).unreleased.text and holds(project)


def rules(project, **env):
    return [finding["rule"] for finding in project.lint(**env)]
