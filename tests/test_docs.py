"""The commands in the README and the manual run and print what is shown, and their links lead somewhere.

A page's blocks run in order, in one shell. An `sh` block must succeed. In a `console` block, each line that
starts with `$ ` is a command, and the lines under it are all that it prints.
"""

import re
import sys
from pathlib import Path

import pytest
from projects import Project, unit_test
from scratch import PROJECT

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
# These are run by tests of their own, or are the suite itself.
ELSEWHERE = ("./ci/", ".ci/", "python3 ci/", "pip install", "TODO_LINT_THOROUGH")
RELEASED = "# Changelog\n\n## [Unreleased]\n\n## [1.0.0] - 2026-01-15\n\n### Added\n\n- A shopping cart.\n"


def fences(page):
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text("utf-8"))


def blocks(page, language):
    return [text for name, text in fences(page) if name == language]


def steps(page):
    """Each command of a page, with the output that the page shows for it. An `sh` block shows none."""
    found = []
    for language, text in fences(page):
        if language == "console":
            found += re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", text)
        elif language == "sh" and (
            lines := [one for one in text.splitlines() if not one.startswith(ELSEWHERE)]
        ):
            found.append(("\n".join(lines), None))
    return found


def starting_point(page, folder):
    """An empty folder for the tutorial, and else a small project. The README's has the TODO.md it shows."""
    if page.name == "tutorial.md":
        return Project(folder)
    project = Project(folder / "shop").init()
    files = {
        "README.md": "Tests: `pytest`\n",
        ".gitignore": "__pycache__/\n",
        "tests/test_first.py": unit_test("first"),
    }
    if page.name == "README.md":
        files |= {"TODO.md": blocks(page, "markdown")[0], "CHANGELOG.md": RELEASED}
    project.commit(files)
    project.publish()
    if page.name == "README.md":
        project.install_hooks()
    return project


def replay(project, commands):
    """Run the steps in one shell, and return the output and exit status of each."""
    script = "".join(
        f"set {'-e' if shown is None else '+e'}\n{command}\nprintf '\\0%s\\0' $?\n"
        for command, shown in commands
    )
    done = project.run("sh", "-c", f"exec 2>&1\n{script}", TARGET_BRANCH="main", COLUMNS="80")
    assert done.returncode == 0, done.stdout
    return re.findall(r"([^\0]*)\0(\d+)\0", done.stdout)


def masked(output, folder):
    """The output with the pages' two made-up folders in place of the real ones, and with no date."""
    output = output.replace(str(folder), "/src").replace(str(Path(sys.executable).parent), "/opt/venv/bin")
    return re.sub(r"\d{4}-\d\d-\d\d", "DATE", output)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [one for one in PAGES if steps(one) or blocks(one, "python")], ids=lambda page: page.name
)
def test_the_commands_run_and_print_what_is_shown(page, tmp_path):
    project, commands = starting_point(page, tmp_path), steps(page)
    on_page, printed = [], []
    for (command, shown), (output, status) in zip(commands, replay(project, commands), strict=True):
        if shown is not None:
            on_page.append(f"$ {command}\n{shown}fails: {'error' in shown}\n")
            printed.append(f"$ {command}\n{output}fails: {status != '0'}\n")
    assert masked("".join(printed), tmp_path) == masked("".join(on_page), tmp_path)
    for program in blocks(page, "python"):
        done = project.run(sys.executable, "-c", program)
        assert "landed" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^(`{3,}).*?^\1$|`[^`\n]*`", "", page.read_text("utf-8"))
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        path, _, anchor = target.partition("#")
        linked = page.parent / path if path else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], (
                target
            )


def test_the_readme_snippet_names_published_hooks():
    (snippet,) = blocks(PROJECT / "README.md", "yaml")
    published = (PROJECT / ".pre-commit-hooks.yaml").read_text("utf-8")
    assert [f"- id: {name}\n" in published for name in re.findall(r"id: ([\w-]+)", snippet)] == [True] * 3
