"""Changelogs of public projects, and three merges that went wrong in them."""

import re

import pytest
from changelogs import LOG, Judge
from scratch import Scratch, brief

from todo_lint.formats.changelog.edit import add_entry
from todo_lint.formats.changelog.model import parse_changelog
from todo_lint.formats.changelog.release import propose_version, release
from todo_lint.merge.changelog import merge_changelog

ACCIDENTS = {
    "Textualize+rich-855cdbe2ab86": 35,
    "Textualize+rich-5fafb92f3d4e": 22,
    "stm32-rs+stm32f4xx-hal-0668e1cd7289": 16,
}
WORD = re.compile(r"(?<= )[A-Za-z]{2,}(?=[ .,]|$)")


@pytest.fixture
def real(corpus, tmp_path):
    """Each changelog, with a repository of its own."""
    paths = sorted(corpus.glob("changelogs/*.md"))
    assert len(paths) == 10
    return [(path.read_bytes().decode(), Scratch(tmp_path / path.stem).init()) for path in paths]


def test_adoption_reports_nothing(real):
    for text, repo in real:
        repo.commit({"README.md": ""})
        repo.commit({LOG: text})
        assert repo.lint() == [], repo.path.name


def test_an_entry_and_its_release_pass(real):
    for text, repo in real:
        added = add_entry(text, "Fixed", "Keep the last row.")
        version = propose_version(parse_changelog(added), "2027-01-02")
        released = release(added, version, "2027-01-02")
        shipped = parse_changelog(released).releases[version][0]
        assert shipped.date in ("2027-01-02", None) and "Keep the last row." in shipped.text
        assert not parse_changelog(released).unreleased.entries
        with Judge(repo, {LOG: text}) as judge:
            assert judge.found({LOG: added}) == judge.found({LOG: released}) == [], repo.path.name


def test_one_changed_word_in_any_release_is_reported(real):
    for text, repo in real:
        lines, changed = text.split("\n"), []
        for section in parse_changelog(text).sections:
            prose = [one for one in section.pieces if one.kind in ("entry", "text") and not section.is_open]
            numbers = (number for one in prose[::-1] for number in range(one.line, one.end + 1))
            if number := next((one for one in numbers if WORD.search(lines[one - 1])), None):
                lines[number - 1] = WORD.sub("zebra", lines[number - 1], count=1)
                changed.append(f"C1:{number}")
        with Judge(repo, {LOG: text}) as judge:
            assert judge.found({LOG: "\n".join(lines)}) == changed != [], repo.path.name


@pytest.mark.slow
def test_a_formatter_may_run(real):
    mdformat = pytest.importorskip("mdformat")
    for (text, repo), wrap in zip(real, [60, "no", "keep"] * 4, strict=False):
        with Judge(repo, {LOG: text}) as judge:
            assert judge.found({LOG: mdformat.text(text, options={"wrap": wrap})}) == [], repo.path.name


def versions(corpus, name):
    folder = corpus / "accidents" / name
    return [(folder / f"{one}.md").read_bytes().decode() for one in ("base", "main", "branch", "merged")]


def new_entries(base, text):
    """The entries of Unreleased that the base did not have there."""
    old, new = ({one.text for one in parse_changelog(one).unreleased.entries} for one in (base, text))
    return new - old


@pytest.mark.parametrize("name", ACCIDENTS)
@pytest.mark.parametrize(("into", "other"), [("main", "work"), ("work", "main")])
def test_an_accident_is_caught_and_mended(corpus, repo, name, into, other):
    base, main, branch, merged = versions(corpus, name)
    repo.commit({LOG: base})
    repo.git("checkout", "-q", "-b", "work")
    repo.commit({LOG: branch})
    repo.git("checkout", "-q", "main")
    repo.commit({LOG: main})
    repo.git("checkout", "-q", into)
    repo.git("merge", "-q", "--no-commit", "-s", "ours", other)
    repo.write({LOG: merged})
    repo.git("add", "-A")
    assert brief(repo.lint(GIT_INDEX_FILE=".git/index")) == [f"C2:{ACCIDENTS[name]}"]
    repo.commit()
    assert brief(repo.lint()) == [f"C2:{ACCIDENTS[name]}"]
    assert repo.lint("--fix") == []
    assert new_entries(base, branch) <= new_entries(base, repo.read(LOG))
    repo.commit()
    assert repo.lint() == []


@pytest.mark.parametrize("name", ACCIDENTS)
def test_the_merge_does_not_make_the_mistake(corpus, repo, name):
    base, main, branch, _ = versions(corpus, name)
    with Judge(repo, {LOG: main}) as judge:
        for merged in (merge_changelog(base, main, branch), merge_changelog(base, branch, main)):
            assert judge.found({LOG: merged}) == []
            kept = new_entries(base, main) if parse_changelog(main).unreleased else set()
            assert new_entries(base, merged) == new_entries(base, branch) | kept
