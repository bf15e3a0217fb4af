import os

import pytest
from backlog_samples import BROKEN, FILES, TREE, codes

SLIPPED = TREE.replace("- [ ] **FEAT-001** · P1", "* [] feat-001 - p1")


@pytest.mark.parametrize("dress", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), str.rstrip])
def test_a_fix_keeps_every_other_byte_and_is_idempotent(folder, dress):
    folder.write({"TODO.md": dress(SLIPPED)})
    assert all(finding["fixable"] for finding in folder.lint())
    for _ in range(2):
        assert folder.lint("--fix") == []
        assert folder.read("TODO.md") == dress(TREE)
    assert os.listdir(folder.path) == ["TODO.md"]


def test_what_is_left_is_reported(folder):
    folder.write({"TODO.md": BROKEN.replace("P1", "p1", 1)})
    assert codes(folder.lint("--fix")) == ["I2"]
    assert folder.read("TODO.md") == BROKEN


def test_a_rule_that_is_off_fixes_nothing(folder):
    folder.write({"TODO.md": SLIPPED, ".todo-lint.toml": '[rules]\nI3 = "off"\n'})
    folder.lint("--fix")
    assert folder.read("TODO.md") == SLIPPED


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links and modes")
def test_a_link_and_a_mode_survive(folder):
    folder.write({"docs/tasks.md": SLIPPED})
    (folder.path / "docs/tasks.md").chmod(0o640)
    (folder.path / "TODO.md").symlink_to("docs/tasks.md")
    assert folder.lint("--fix") == []
    assert (folder.path / "TODO.md").is_symlink() and folder.read("docs/tasks.md") == TREE
    assert (folder.path / "docs/tasks.md").stat().st_mode & 0o777 == 0o640


def test_in_a_commit_unstaged_text_is_kept_and_the_index_is_still_judged(repo):
    repo.commit(FILES)
    repo.write({"TODO.md": SLIPPED})
    repo.git("add", "-A")
    repo.write({"TODO.md": SLIPPED + "<!-- not staged -->\n"})
    done = repo.run("todo-lint", "--fix", GIT_INDEX_FILE=".git/index")
    assert done.returncode == 1 and "git add" in done.stderr
    assert repo.read("TODO.md") == TREE + "<!-- not staged -->\n"
    assert repo.git("show", ":TODO.md") == SLIPPED.strip()
