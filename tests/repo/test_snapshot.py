"""Reading the files: damage, links, sparse checkouts and line ends."""

import os

import pytest
from backlog_samples import BROKEN, FILES, GROWN, LOG, REWRITTEN, TREE, clone, codes, task, tree
from scratch import brief

from todo_lint.repo.errors import Damage
from todo_lint.repo.snapshot import MAX_BYTES, MAX_LINE, decode

IN_COMMIT = {"GIT_INDEX_FILE": ".git/index"}
CONFLICT = f"{'<' * 7} HEAD\nours\n{'=' * 7}\ntheirs\n{'>' * 7} work\n"
posix = pytest.mark.skipif(os.name != "posix", reason="needs symbolic links and named pipes")


@pytest.mark.parametrize(
    ("data", "code", "line", "cause"),
    [
        (LOG.encode("utf-16"), "H2", 1, "UTF-16"),
        (LOG.encode("utf-16-le"), "H2", 1, "UTF-16"),
        (LOG.encode("utf-16-be"), "H2", 1, "UTF-16"),
        (LOG.encode("utf-32"), "H2", 1, "UTF-32"),
        (b"a\nb\ncaf\xe9\n", "H2", 3, "0xE9"),
        (b"ab\nc\0\n", "H2", 2, "NUL"),
        (b"a\rb\r", "H2", 1, "carriage return"),
        (b"a\n" + b"x" * (MAX_LINE + 1), "H2", 2, "100,000"),
        (f"a\n{CONFLICT}".encode(), "H3", 2, "markers"),
        (f"\ufeff{CONFLICT}".replace("\n", "\r\n").encode(), "H3", 1, "markers"),
        (f"a\n{'>' * 7} work\n".encode(), "H3", 2, "markers"),
        (f"```\n{CONFLICT}```\n{CONFLICT}".encode(), "H3", 8, "markers"),
        (f"<!--\n{CONFLICT}-->\n".encode(), "H3", 2, "markers"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_damage_names_its_cause(data, code, line, cause):
    with pytest.raises(Damage, match=cause) as caught:
        decode(data)
    assert (caught.value.code, caught.value.line) == (code, line)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Release\n=======\n",
        f"```\n{CONFLICT}```\n",
        f"see {'<' * 7} HEAD\n",
        ("é" * MAX_LINE + "\r\n") * 2,
    ],
    ids=lambda value: value[:20],
)
def test_what_only_looks_damaged(text):
    assert decode(text.encode()) == text


def test_a_huge_file_is_refused_in_the_folder_and_in_the_index(repo):
    with open(repo.path / "CHANGELOG.md", "wb") as file:
        file.truncate(MAX_BYTES + 1)
    repo.git("add", "-A")
    for variables in ({}, IN_COMMIT):
        (finding,) = repo.lint(**variables)
        assert finding["rule"] == "H2" and "50 MB" in finding["message"]


@posix
@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo] if os.name == "posix" else [])
def test_what_is_not_a_file_is_h2(folder, make):
    make(folder.path / "TODO.md")
    assert codes(folder.lint()) == ["H2"]


def test_damage_does_not_cascade_into_the_other_files(repo):
    entry = "**FEAT-002** (feat): Import. Validated: `pytest`."
    depending = tree(task(marker="/") + "  - Links: Depends: FEAT-002\n")
    repo.commit({"TODO.md": depending, "CHANGELOG.md": LOG.replace("Import invoices.", entry)})
    repo.git("checkout", "-q", "-b", "work")
    repo.write({"TODO.md": depending + CONFLICT})
    assert brief(repo.lint()) == ["H3:8"]
    repo.write({"TODO.md": depending, "CHANGELOG.md": CONFLICT})
    assert codes(repo.lint()) == codes(repo.lint("tree", "--no-history")) == ["H3"]


def test_an_unmerged_path_is_h3_and_not_a_deleted_file(repo):
    repo.commit(FILES)
    repo.git("branch", "work")
    repo.commit({"CHANGELOG.md": GROWN})
    repo.git("checkout", "-q", "work")
    repo.commit({"CHANGELOG.md": GROWN.replace("Print", "Sign")})
    assert repo.run("git", "merge", "main").returncode == 1
    assert codes(repo.lint()) == codes(repo.lint(**IN_COMMIT)) == ["H3"]


def test_a_file_that_is_only_announced_is_not_in_the_commit(repo):
    repo.commit()
    repo.write({"TODO.md": TREE})
    repo.git("add", "--intent-to-add", "TODO.md")
    assert repo.lint(**IN_COMMIT) == []


@posix
def test_links_to_files_and_folders_are_followed_everywhere(repo):
    plan = "# TODO — Ledger\n\n## Phase 1: One\n> Goal: one\n\n- [ ] Write\n"
    (repo.path / "CHANGELOG.md").symlink_to("docs/news")
    (repo.path / ".claude").symlink_to("agents")
    repo.commit({"docs/news": LOG, "agents/TODO.md": plan})
    repo.write(
        {"docs/news": REWRITTEN, "agents/TODO.md": plan + "\n## Phase 1: Two\n> Goal: two\n\n- [ ] Read\n"}
    )
    repo.git("add", "-A")
    assert codes(repo.lint()) == codes(repo.lint(**IN_COMMIT)) == ["C1", "PH1"]


@posix
def test_a_link_out_of_the_repository_is_read_from_the_folder_alone(repo):
    (repo.path.parent / "tasks.md").write_text(BROKEN, "utf-8")
    (repo.path / "TODO.md").symlink_to("../tasks.md")
    repo.write({"CHANGELOG.md": LOG})
    repo.git("add", "-A")
    assert repo.lint(**IN_COMMIT) == []
    assert codes(repo.lint()) == ["I2"]


def test_a_file_left_out_of_a_sparse_checkout_is_not_deleted(repo):
    repo.commit({**FILES, "src/a.py": ""})
    repo.git("sparse-checkout", "set", "--no-cone", "/src/", "/TODO.md")
    assert not (repo.path / "CHANGELOG.md").exists()
    assert repo.lint() == []
    repo.write({"TODO.md": None})
    assert codes(repo.lint()) == ["D1"]


def test_converted_line_ends_are_no_modification(repo):
    repo.commit(FILES)
    repo.commit({"CHANGELOG.md": REWRITTEN})
    copy = clone(repo, "--config", "core.autocrlf=true")
    assert copy.read("TODO.md") == TREE.replace("\n", "\r\n")
    assert codes(copy.lint()) == ["C1"]
