"""Arguments, output and exit statuses."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest
from backlog_samples import BROKEN, FILES, task, tree
from scratch import PROJECT

from todo_lint.check.message import stored_lines
from todo_lint.cli.reporting import as_annotation, as_text
from todo_lint.rules.rule import Finding

WARNED = tree(task(command="frobnicate"))  # W3


def test_a_clean_run_and_missing_files_print_nothing(folder):
    for files in ({}, FILES):
        folder.write(files)
        done = folder.run("todo-lint")
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_three_formats(folder):
    folder.write({"TODO.md": BROKEN})
    (one,) = folder.lint()
    assert list(one) == ["rule", "severity", "path", "line", "column", "message", "hint", "fixable"]
    done = folder.run("todo-lint")
    assert done.returncode == 1
    assert done.stdout == f"TODO.md:7:{one['column']}: error I2 {one['message']}\n  hint: {one['hint']}\n"
    for words in (["--format", "github", "tree"], ["tree", "--format=github", "TODO.md"]):
        assert folder.run("todo-lint", *words).stdout.startswith("::error file=TODO.md,line=7,col=")


def test_a_findings_text_stays_text():
    finding = Finding("I3", "warning", "a,b:c%.md", 1, 2, "100%\r\n::error::\x1b[2J", "mend it")
    assert as_annotation(finding).startswith(
        "::warning file=a%2Cb%3Ac%25.md,line=1,col=2,title=I3::100%25%0D%0A::error::"
    )
    assert as_text(finding).count("\n") == 1 and "\x1b" not in as_text(finding)


@pytest.mark.parametrize(
    ("level", "flags", "status", "shown"),
    [
        ("warning", [], 0, True),
        ("warning", ["--strict"], 1, True),
        ("error", [], 1, True),
        ("off", ["--strict"], 0, False),
    ],
)
def test_levels_and_strict(folder, level, flags, status, shown):
    folder.write({"TODO.md": WARNED, ".todo-lint.toml": f'[rules]\nW3 = "{level}"\n'})
    done = folder.run("todo-lint", *flags)
    assert (done.returncode, f"{level} W3" in done.stdout) == (status, shown)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("tre", "did you mean tree?"),
        ("--fast", "--fast"),
        ("--format xml", "xml"),
        ("--base main --no-history", "--no-history"),
        ("--base nowhere", "nowhere"),
        ("--base=--all", "--all"),
        ("--base @{upstream}", "upstream"),
        ("--fix push", "--fix"),
        ("tree a b", "b"),
        ("tree missing.md", "missing.md"),
        ("tree .", "folder"),
        ("message", "FILE"),
        ("message missing", "missing"),
        ("explain I77", "I7"),
        ("schema nothing", "findings"),
        ("tests", "Tests:"),
    ],
)
def test_wrong_usage(repo, words, said):
    repo.commit(FILES)
    done = repo.run("todo-lint", *words.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr and "hint:" in done.stderr and "internal" not in done.stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--version", f"todo-lint {version('todo-lint')}"),
        ("--help", "Exit status"),
        ("explain", "PH6"),
        ("explain i7", "Good, "),
        ("completion bash", "--no-history"),
        ("completion zsh", "#compdef todo-lint"),
    ],
)
def test_information(folder, words, said):
    done = folder.run("todo-lint", *words.split(), PYTHONIOENCODING="ascii")
    assert done.returncode == 0 and said in done.stdout


def test_a_closed_pipe_keeps_the_status_and_says_nothing(folder):
    folder.write({"TODO.md": BROKEN})
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        ["todo-lint"], cwd=folder.path, env=folder.env, stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(folder, no_color, coloured):
    folder.write({"TODO.md": BROKEN})
    screen, terminal = os.openpty()
    env = folder.env | {"NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run(["todo-lint"], cwd=folder.path, env=env, stdout=terminal)
    assert (b"\x1b[" in os.read(screen, 4096)) == coloured
    os.close(screen)
    os.close(terminal)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c(folder):
    folder.write({"README.md": "Tests: `kill -INT $PPID; exec sleep 1`\n"})
    done = folder.spawn("todo-lint", "tests")
    assert (done.returncode, done.stderr) == (130, "")


def test_tests_runs_at_the_top_without_the_hooks_variables(repo):
    script = "import os, sys\nsys.exit(3 if os.path.exists('red') else 'GIT_INDEX_FILE' in os.environ)\n"
    repo.commit({"check.py": script, ".todo-lint.toml": f"tests = '\"{sys.executable}\" check.py'\n"})
    assert repo.run("todo-lint", "tests", GIT_INDEX_FILE=".git/index").returncode == 0
    repo.write({"red": ""})
    assert repo.run("todo-lint", "tests").returncode == 1


def test_comments_and_the_diff_are_not_part_of_a_message():
    scissors = "# " + "-" * 24 + " >8 " + "-" * 24
    text = f"\ufeff\r\n# Say why\r\nfeat: x\r\n\r\nBody\r\n{scissors}\r\nRefs: FEAT-999\r\n"
    assert "\n".join(stored_lines(text).values()).strip() == "feat: x\n\nBody"


@pytest.mark.parametrize("key", ["core.commentChar", "core.commentString"])
def test_another_comment_character(repo, key):
    repo.commit(FILES)
    repo.git("checkout", "-q", "-b", "todo/FEAT-001-part")
    repo.write({"message": "; Say why\nfeat: write it\n"})
    assert [finding["rule"] for finding in repo.lint("message", "message")] == ["M2"]
    repo.git("config", key, ";")
    assert repo.lint("message", "message") == []


def test_a_subject_that_starts_like_a_comment_is_judged_when_git_keeps_it(repo):
    repo.commit(FILES)
    repo.git("checkout", "-q", "-b", "todo/FEAT-001-part")
    shutil.copy(PROJECT / "hooks/commit-msg", repo.path / ".git/hooks")
    commit = ("commit", "--allow-empty", "-m", "#12 Write it", "-m", "feat: write it")
    assert "error M2" in repo.run("git", *commit).stderr
    repo.git("-c", "commit.cleanup=strip", *commit)
    assert repo.run("git", *commit, "--edit", GIT_EDITOR="true").returncode == 0


def test_tests_names_a_readme_that_cannot_be_read(folder):
    folder.write({"README.md": b"Tests: `pytest` caf\xe9\n"})
    done = folder.run("todo-lint", "tests")
    assert done.returncode == 2 and "README.md:1: the file is not UTF-8" in done.stderr
