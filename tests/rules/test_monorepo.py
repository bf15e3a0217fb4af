"""Several changelogs, which `[files] changelog` names by paths and globs."""

import pytest
from changelogs import OLD, log
from projects import ShellProject

from todo_lint.repo.settings import Settings, apply_keys

API, WEB = (f"packages/{name}/CHANGELOG.md" for name in ("api", "web"))
LOG = log("### Added\n\n- One.", OLD)


@pytest.fixture
def project(tmp_path):
    files = dict.fromkeys((API, WEB, "cli/CHANGELOG.md", "vendor/lib/CHANGELOG.md"), LOG)
    project = ShellProject(tmp_path / "project").start(files | {"packages/web/main.js": ""})
    project.flow("init")
    project.commit()
    return project


@pytest.mark.parametrize(
    ("value", "top", "others"),
    [
        ("NEWS.md", "NEWS.md", []),
        ("**/NEWS.md", "NEWS.md", ["a/NEWS.md", "a/b/NEWS.md"]),
        (["a/b/NEWS.md", "a/NEWS.md"], "a/NEWS.md", ["a/b/NEWS.md"]),
        (["*/NEWS.md"], "CHANGELOG.md", ["a/NEWS.md"]),
    ],
)
def test_the_top_changelog_is_the_archive(value, top, others):
    apply_keys(settings := Settings(), {"files": {"changelog": value}}, "")
    paths = [path for path in ("a/NEWS.md", "a/b/NEWS.md", "a/NEWSxmd") if path != top]
    assert (settings.archive, list(filter(settings.is_changelog, paths))) == (top, others)


def test_each_changelog_is_guarded_wherever_the_hook_runs(project):
    assert '["CHANGELOG.md", "cli/CHANGELOG.md", "packages/*/CHANGELOG.md"]' in project.read(
        ".todo-lint.toml"
    )
    start = project.git("rev-parse", "HEAD")
    for files, expected in [
        ({WEB: LOG + "- Slipped in.\n"}, [f"{WEB} C2"]),
        ({WEB: None}, [f"{WEB} C1"]),
        ({WEB: "<<<<<<< ours\n"}, [f"{WEB} H3"]),
        ({API: None, "packages/core/CHANGELOG.md": LOG, "vendor/lib/CHANGELOG.md": ""}, []),
    ]:
        project.write(files)
        runs = [project.errors()]
        project.git("add", "-A")
        runs.append(project.lint(GIT_INDEX_FILE=".git/index"))
        tip = project.commit()
        assert [[f"{one['path']} {one['rule']}" for one in run] for run in runs] == [expected] * 2
        pushed = project.run("todo-lint", "push", stdin=f"refs/heads/main {tip} refs/heads/main {start}\n")
        assert pushed.returncode == len(expected)
        project.git("reset", "-q", "--hard", start)


def test_a_packages_entry_is_merged_and_mended_in_its_own_file(project):
    project.git("switch", "-qc", "work")
    project.commit({WEB: LOG.replace("- One.", "- One.\n- Two.")})
    project.git("switch", "-q", "main")
    release = "## [1.1.0] - 2026-03-01\n\n### Added\n\n- One."
    project.commit({WEB: log(release, OLD)})
    project.git("merge", "-q", "--no-edit", "work")
    assert project.read(WEB) == log("### Added\n\n- Two.", release, OLD)

    project.write({API: LOG + "- Three.\n"})
    assert project.lint("--fix") == [] and project.read(API) == LOG.replace("- One.", "- Three.\n- One.")
