"""Finished tasks in a file of their own, which `[files] archive` names."""

import pytest
from projects import ShellProject
from scratch import EMPTY_TREE

SEPARATE = '[files]\narchive = "DONE.md"\n'
OLD = "- **FEAT-007** (feat): Old work. Validated: `true`.\n"
NOTES = f"# Changelog\n\n## [Unreleased]\n\n### Added\n\n{OLD}\n## [1.0.0] - 2026-01-15\n\n- First.\n"


@pytest.fixture
def project(tmp_path):
    return ShellProject(tmp_path / "project").start({"CHANGELOG.md": NOTES}, SEPARATE)


def places(findings):
    return [f"{finding['path']} {finding['rule']}" for finding in findings]


def test_a_task_goes_to_the_archive_and_those_in_the_changelog_stay_archived(project):
    project.install_hooks()
    assert project.add("export", "--depends", "FEAT-007") == "FEAT-008"
    assert project.finish()["landed"]
    assert project.read("CHANGELOG.md") == NOTES
    assert project.read("DONE.md").startswith("# Finished tasks\n")
    assert "\n## [Unreleased]\n\n### Added\n\n- **FEAT-008**" in project.read("DONE.md")
    assert [project.task(name)["state"] for name in ("FEAT-007", "FEAT-008")] == ["archived"] * 2

    project.git("revert", "--no-edit", "-m1", "HEAD")
    project.flow("revert", "FEAT-008")
    assert project.task("FEAT-008")["state"] == "open" and project.errors() == []


def test_both_files_are_judged_and_release_notes_may_name_a_task(project):
    project.add("export")
    project.commit()
    project.git("switch", "-qc", "work")
    entry = "- **FEAT-008** (feat): export."
    head = "## [Unreleased]\n\n### Added\n\n"
    drained = {"TODO.md": EMPTY_TREE, "DONE.md": f"{head}{entry} Validated: `{project.check('export')}`.\n"}
    for files, expected in [
        ({"CHANGELOG.md": NOTES.replace(OLD, ""), "DONE.md": head + OLD}, []),
        ({"CHANGELOG.md": NOTES.replace(OLD, "")}, ["CHANGELOG.md D7"]),
        ({"CHANGELOG.md": NOTES.replace(OLD, f"{OLD}* **FEAT-008:** export (1a2b3c4)\n")}, []),
        ({"CHANGELOG.md": NOTES.replace(OLD, f"{OLD}{entry}\n"), **drained}, []),
        ({"CHANGELOG.md": NOTES.replace(OLD, f"{OLD}{entry}\n"), "TODO.md": EMPTY_TREE}, ["CHANGELOG.md D5"]),
        ({"DONE.md": f"{head}{entry}\n", "TODO.md": EMPTY_TREE}, ["DONE.md D5"]),
        ({"DONE.md": "# Finished tasks\n"}, ["DONE.md C3"]),
    ]:
        project.commit(files)
        assert places(project.errors()) == expected, files
        project.git("reset", "-q", "--hard", "main")


def test_a_release_closes_both_files_and_its_notes_have_only_titles(tmp_path):
    notes = NOTES.replace(f"### Added\n\n{OLD}\n", "")
    project = ShellProject(tmp_path / "project").start({"CHANGELOG.md": notes}, SEPARATE)
    project.add("export")
    project.finish()
    assert project.flow("release", "--yes")["version"] == project.task("FEAT-001")["version"] == "1.1.0"
    assert "### Added\n\n- export.\n\n## [1.0.0]" in project.read("CHANGELOG.md") and project.errors() == []


@pytest.mark.parametrize("file", [".todo-lint.toml", "pyproject.toml"])
def test_init_moves_a_project_over_when_a_generator_has_come(tmp_path, file):
    shipped = OLD.replace("007", "006")
    settings = '[tool.todo-lint]\nbase = "main"\n\n[tool.other]\n' if file[0] == "p" else 'base = "main"\n'
    files = {"CHANGELOG.md": NOTES + shipped, file: settings, "cliff.toml": ""}
    project = ShellProject(tmp_path / "project").start(files)
    project.flow("init")
    released = "## [1.0.0] - 2026-01-15\n\n"
    assert project.read("CHANGELOG.md") == f"# Changelog\n\n{released}- First.\n{shipped}"
    assert project.read("DONE.md").endswith(f"### Added\n\n{OLD}\n## 1.0.0 - 2026-01-15\n\n{shipped}")
    assert project.lint() == []
    project.commit()
    project.flow("init")
    assert project.git("status", "--porcelain") == ""
    assert "git-cliff" in project.run("todo-flow", "release").stderr


def test_a_generator_may_write_above_the_entries_that_were_left(project):
    project.write({"CHANGELOG.md": NOTES.replace("## [Un", "## 1.1.0 (2026-02-01)\n\n* More\n\n## [Un")})
    assert project.errors() == []
