"""What the helper writes, as the tools beside it see it: commitlint, markdownlint, prettier, and a host."""

import shlex
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies
from projects import PROTECTED, ShellProject, served

from todo_lint.formats.messages import WIDTH, folded, header, unfolded

LONG = "Split " + "the parser 🌳 " * 12 + "in two."


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Add tax.", "feat: add tax"),
        ("API keys expire", "feat: `API` keys expire"),
        ("Éviter le gel", "feat: éviter le gel"),
        ("`Cart` totals", "feat: `Cart` totals"),
        ("x" * 200, f"feat: {'x' * 93}…"),
        (LONG, f"feat: split {'the parser 🌳 ' * 6}".rstrip() + "…"),
    ],
)
def test_a_title_becomes_a_header(title, expected):
    assert header("feat", title) == expected


@settings(derandomize=True, max_examples=100, deadline=None)
@given(strategies.lists(strategies.sampled_from(["a", "b" * 60, " ", "  ", "🌳" * 40, "\\", "\nc"])))
def test_a_folded_text_fits_and_reads_back(parts):
    text = "".join(parts)
    assert unfolded(folded(text)) == text
    assert all(len(line.encode("utf-16-le")) <= 2 * WIDTH for line in folded(text).split("\n"))


@pytest.mark.parametrize(("is_committed", "landing"), [(False, "merge"), (True, "merge"), (True, "squash")])
def test_a_footer_reaches_the_base(project, is_committed, landing):
    project.commit({".todo-lint.toml": f'landing = "{landing}"\n'})
    project.add("tax")
    project.solve(project.flow("next", "--no-baseline")["task"])
    if is_committed:
        project.commit()
    project.flow("done", "--merge", "-m", "Closes #12")
    message = project.git("log", "-1", "--format=%B", "--grep=#12", "main")
    assert message.split("\n")[0].endswith(": tax") and "Closes #12" in message.split("\n")


def test_a_subject_may_have_any_type_that_the_specification_allows(project):
    project.install_hooks()
    project.add("tax")
    project.solve(project.flow("next", "--no-baseline")["task"]).flow("done", "-m", "i18n: name the tax")
    assert "i18n: name the tax" in project.subjects()


def land_by_rebase(hub, branch):
    """Rebase a branch with plain git, which has no merge driver, and put it on the base as a host does."""
    hub.git("fetch", "-q")
    hub.git("switch", "-q", "--detach", f"origin/{branch}")
    hub.git("rebase", "-q", "--force-rebase", "origin/main")
    assert hub.errors("--base", "origin/main") == hub.errors("verify", "--base", "origin/main") == []
    hub.git("push", "-q", "origin", "HEAD:main", f":{branch}")


def test_pull_requests_have_conventional_titles_and_can_all_be_merged_by_rebase(tmp_path):
    project, server = served(tmp_path, PROTECTED)
    hub, replies = project.clone(server.path, "hub"), []
    project.add("one")
    project.add("part", "--parent", project.add("two"))
    for message in ("feat!: one\n\nCloses #12", "part", "two"):
        place = project.solve(project.flow("next", "--no-baseline")["task"])
        replies.append(place.flow("done", "-m", message))
        if message != "part":
            project.git("switch", "-q", "main")
    words = shlex.split(replies[0]["pull_request"])
    assert words[-1] == "feat!: one (FEAT-001)" and words[-3].endswith(" Closes #12.")

    first, second = (reply["task"]["branch"] for reply in replies[::2])
    hub.commit({"CHANGELOG.md": hub.read("CHANGELOG.md") + "\n### Added\n\n- By hand.\n"})
    hub.git("push", "-q")
    project.flow("refresh", "FEAT-001", "--rebase")
    land_by_rebase(hub, first)
    project.flow("refresh", "--all")
    assert server.git("log", "--merges", f"main..{second}")  # nobody has asked for a rebase of this one
    project.write({".todo-lint.toml": project.read(".todo-lint.toml") + "rebase-pull-requests = true\n"})
    project.flow("refresh", "--all")
    assert server.git("log", "--format=%s", second, "--", "part.src") == "feat: part"
    land_by_rebase(hub, second)
    project.flow("sync")
    assert project.branches() == ["main"] and project.task("FEAT-002")["state"] == "archived"


TITLES = (LONG, "Support <b> and [x] in *.md, see https://example.com/a_b or ann@example.com", "API keys")


@pytest.mark.slow
@pytest.mark.skipif(
    not all(map(shutil.which, ("commitlint", "markdownlint", "prettier"))), reason="a tool is not installed"
)
@pytest.mark.parametrize(
    "choices",
    ["", 'landing = "squash"\n[files]\narchive = "DONE.md"\n'],
    ids=["usual", "squashed, with an archive"],
)
def test_two_releases_pass_commitlint_markdownlint_and_prettier(tmp_path, choices):
    project = ShellProject(tmp_path / "project").start(settings=choices)
    project.commit(
        {"TODO.md": "# To do\n\n## Bugs\n\n- [ ] Look at http://example.com\n", "CHANGELOG.md": None}
    )

    def assert_tidy():
        names = project.git("ls-files", "-co", "--exclude-standard", "*.md", "*.yml", "*.json").split()
        names = [name for name in names if "original" not in name]
        pages = [name for name in names if name.endswith(".md")]
        for command in (
            ("markdownlint", "--disable", "MD013", "--", *pages),
            ("prettier", "--check", *names),
        ):
            done = project.run(*command)
            assert done.returncode == 0, done.stdout + done.stderr

    project.run(
        "sh",
        "-c",
        project.flow("init", "--migrate", "--hooks", "--claude", "--agents", "--ci", "github")["command"],
    )
    for number, version in enumerate(("0.1.0", "0.2.0")):
        project.write({"TODO.md": project.read("TODO.md") + "- [ ] Write the guide\n"})
        project.lint("--fix")
        for place, title in enumerate(TITLES):
            word = f"{'w' * 90}{number}{place}"
            extras = ("--lane", "web", "--ref", "https://example.com/spec", "--phase", "1")
            root = project.flow("add", title, "--run", project.check(word), *extras)["task"]["id"]
            if place == 0:
                child = project.add(f"part{number}", "--parent", root)
                project.flow("claim", child, "--no-baseline")
                project.flow("block", child, "-m", LONG)
                project.flow("ready", child)
                project.solve(project.flow("next")["task"]).flow("done")
            project.flow("next")
            project.write(project.work_for(word))
            project.git("add", ".")
            if place == 1:
                project.flow("block", root, "-m", "See https://example.com/why")
                assert_tidy()
                project.flow("ready", root)
                project.flow("next")
            project.flow("done", "--merge", "-m", "Closes #12")
        project.flow("drop", project.add("gone"), "-m", LONG)
        project.flow("done", project.flow("add", "Name it")["task"]["id"], "--signed-off", LONG)
        project.flow("release", "--version", version, "--yes")
        project.git("tag", f"v{version}")
    assert_tidy()

    preset = Path(shutil.which("commitlint")).parent.parent / "@commitlint/config-conventional/lib/index.js"
    first = project.git("rev-list", "--max-parents=0", "HEAD")
    done = project.run("commitlint", "--extends", preset, "--from", first, "--strict")
    assert done.returncode == 0, done.stdout + done.stderr
    assert project.run("commitlint", "--extends", preset, stdin="feat: Capital").returncode == 1
