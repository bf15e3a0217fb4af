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
    assert project.read("DONE.md").startswith(
        "# Finished tasks\n\n## [Unreleased]\n\n### Added\n\n- **FEAT-008**"
    )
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
