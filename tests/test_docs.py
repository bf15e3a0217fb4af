"""The commands in the README and the manual really run, page by page, and their links lead somewhere."""

import re
import sys

import pytest
from projects import Project, unit_test
from scratch import PROJECT

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
# These are run by tests of their own, or are the suite itself.
ELSEWHERE = ("./ci/", "python3 ci/", "pip install", "TODO_LINT_THOROUGH")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def script(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return "\n".join(line for line in lines if not line.startswith(ELSEWHERE))


@pytest.mark.parametrize(
    "page", [one for one in PAGES if script(one) or blocks(one, "python")], ids=lambda page: page.name
)
def test_the_commands_run(page, tmp_path):
    project = Project(tmp_path / "project").init()
    files = {
        "README.md": "Tests: `pytest`\n",
        ".gitignore": "__pycache__/\n",
        "tests/test_first.py": unit_test("first"),
    }
    project.commit(files)
    project.publish()
    done = project.run("sh", "-ex", "-c", script(page), TARGET_BRANCH="main")
    assert done.returncode == 0, done.stdout + done.stderr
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
    assert [f"- id: {name}\n" in published for name in re.findall(r"id: (\S+)", snippet)] == [True] * 3
