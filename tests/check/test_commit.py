"""What a commit is shown, and what it costs: modules and git processes are counted, not timed."""

import sys

import pytest
from backlog_samples import BROKEN, FILES, GROWN, add_remote, codes, on_branch, task, tree
from scratch import brief

from todo_lint.check.touched import touched_lines

IN_COMMIT = {"GIT_INDEX_FILE": ".git/index"}
MATRIX = "## RTM\n\n| Req | Requirement | Tasks | Verification |\n|-|-|-|-|\n| A | a | FEAT-009 | |\n"
HEAVY = {
    "argparse",
    "dataclasses",
    "datetime",
    "difflib",
    "git",
    "json",
    "mistletoe",
    "pathlib",
    "subprocess",
    "tomllib",
    "typing",
}
WATCHED_RUN = """
import sys
started, known = [], set(sys.modules)
sys.addaudithook(lambda event, args: event in ("subprocess.Popen", "os.posix_spawn") and started.append(args))
from todo_lint.cli.lint import main
status = main()
print(status, len(started), *set(sys.modules) - known)
"""


def staged(repo, files):
    repo.write(files)
    repo.git("add", "-A")
    return repo.lint(**IN_COMMIT)


def test_only_the_files_and_the_matrix_start_a_check(repo):
    repo.commit({"TODO.md": BROKEN, "README.md": "# Ledger\n\n" + MATRIX})
    assert staged(repo, {"a.py": "", "README.md": "# Books\n\n" + MATRIX}) == []
    assert "R1" in codes(staged(repo, {"README.md": "# Books\n\n" + MATRIX.replace("009", "008")}))


def test_warnings_are_shown_for_touched_tasks_only(repo):
    warned = [task(number, command="frobnicate") for number in (1, 2, 3)]
    repo.commit({"TODO.md": tree(*warned[1:])})
    assert brief(staged(repo, {"TODO.md": tree(*warned)})) == ["W3:6"]
    assert codes(repo.lint()) == ["W3"] * 3


@pytest.mark.parametrize(
    ("old", "new", "touched"),
    [
        ("a b c", "a x c", [2]),
        ("a b c", "c a b", []),
        ("a same", "b same a same", [1, 2]),
        ("a _field b", "a b", [1]),
        ("a _-_[_] b", "a b", []),
        ("a b", "a\r b\r", []),
    ],
)
def test_touched_lines(old, new, touched):
    lines = touched_lines(*(text.replace(" ", "\n").replace("_", " ") for text in (old, new)))
    assert [number for number, is_touched in enumerate(lines, 1) if is_touched] == touched


def cost(repo, *words, **variables):
    done = repo.run(sys.executable, "-c", WATCHED_RUN, *words, **variables)
    status, processes, *modules = done.stdout.split()
    assert status == "0", done.stdout + done.stderr
    assert not HEAVY.intersection(modules)
    return int(processes), modules


def test_the_cost_of_each_kind_of_run(repo):
    repo.commit({**FILES, "README.md": "Ledger", "pyproject.toml": "[project]\n"})
    add_remote(repo)
    repo.commit()
    on_branch(repo, {})
    staged(repo, {"a.py": "", "README.md": "Books"})
    for words in ([], ["tree"]):
        processes, modules = cost(repo, *words, **IN_COMMIT)
        assert processes == 1
        assert not [name for name in modules if name.startswith(("todo_lint.rules", "todo_lint.formats."))]
    staged(repo, {"CHANGELOG.md": GROWN, "TODO.md": tree(task(), task(2))})
    assert cost(repo, **IN_COMMIT)[0] == 2
    repo.write({".git/message": "feat: print\n"})
    assert cost(repo, "message", ".git/message", **IN_COMMIT)[0] <= 2
    repo.commit()
    assert cost(repo)[0] == 3


def test_a_commit_of_other_files_does_not_parse_settings_that_rename_nothing(repo):
    repo.commit({"TODO.md": tree(task(1)), ".todo-lint.toml": "max-lines = 200\n"})
    assert staged(repo, {"app.py": ""}) == []
    cost(repo, **IN_COMMIT)
    repo.write({".todo-lint.toml": "max-line = 200\n"})
    repo.git("add", "-A")
    assert repo.run("todo-lint", **IN_COMMIT).returncode == 2
