"""Plain git, once `init` has run."""

import pytest
from scratch import EMPTY_TREE

from todo_lint.formats.changelog.model import parse_changelog

ACCIDENTS = [
    "Textualize+rich-855cdbe2ab86",
    "Textualize+rich-5fafb92f3d4e",
    "stm32-rs+stm32f4xx-hal-0668e1cd7289",
]


def tree(*tasks):
    lines = (
        f"- [ ] **FEAT-00{one[0]}** · P1 · mid · {one[1:]}\n  - Done when: ok; `pytest`\n" for one in tasks
    )
    return EMPTY_TREE + "\n" + "".join(lines)


def diverge(repo, name, base, main, branch):
    repo.flow("init")
    repo.commit({name: base})
    repo.git("branch", "side")
    repo.commit({name: main})
    repo.git("switch", "-q", "side")
    repo.commit({name: branch})


def entries(sections):
    return [entry.text for section in sections for entry in section.entries]


@pytest.mark.parametrize("verb", ["merge", "rebase"])
@pytest.mark.parametrize("name", ACCIDENTS)
def test_a_new_entry_stays_out_of_the_release(repo, corpus, name, verb):
    texts = [
        (corpus / "accidents" / name / f"{one}.md").read_bytes().decode()
        for one in ("base", "main", "branch")
    ]
    diverge(repo, "CHANGELOG.md", *texts)
    repo.git(verb, "main")
    base, main, branch, merged = map(parse_changelog, [*texts, repo.read("CHANGELOG.md")])
    added = set(entries(branch.sections)) - set(entries(base.sections))
    assert added and added <= set(entries([merged.unreleased]))
    released = ([one for one in log.sections if not one.is_open] for log in (main, merged))
    assert entries(next(released)) == entries(next(released))
    assert [one for one in repo.lint() if one["severity"] == "error"] == []


def test_two_new_tasks_at_the_end_merge(repo):
    diverge(repo, "TODO.md", tree("1One"), tree("1One", "2Two"), tree("1One", "3Three"))
    repo.git("merge", "main")
    assert all(title in repo.read("TODO.md") for title in ("One", "Two", "Three"))
    assert repo.lint() == []


CONFLICTS = {
    "one title": (tree("1One"), tree("1Theirs"), tree("1Ours")),
    "one ID": (tree("1One", "2Two"), tree("3Theirs", "1One", "2Two"), tree("1One", "2Two", "3Ours")),
}


def assert_marked(repo, done):
    assert done.returncode == 1 and "UU TODO.md" in repo.git("status", "--porcelain")
    assert all(part in repo.read("TODO.md") for part in ("<<<<<<< ", ">>>>>>> ", "Ours", "Theirs"))


@pytest.mark.parametrize("verb", ["merge", "rebase"])
@pytest.mark.parametrize("texts", CONFLICTS.values(), ids=CONFLICTS)
def test_a_conflict_ends_in_markers(repo, texts, verb):
    diverge(repo, "TODO.md", *texts)
    assert_marked(repo, repo.run("git", verb, "main"))


def test_without_todo_flow_a_conflict_still_has_markers(repo, bare_path):
    diverge(repo, "TODO.md", *CONFLICTS["one title"])
    assert_marked(repo, repo.run("git", "merge", "main", PATH=bare_path))


@pytest.mark.parametrize("trouble", ["missing", "failing"])
def test_git_merges_by_line_when_todo_flow_cannot(repo, bare_path, trouble):
    diverge(repo, "TODO.md", tree("1A", "2B", "3C"), tree("1Theirs", "2B", "3C"), tree("1A", "2B", "3Ours"))
    repo.write({".todo-lint.toml": "not toml"})
    done = repo.run("git", "merge", "main", **({"PATH": bare_path} if trouble == "missing" else {}))
    assert (done.returncode, repo.read("TODO.md")) == (0, tree("1Theirs", "2B", "3Ours"))
