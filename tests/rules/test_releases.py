"""C1 to C6: tables of single changes, then what needs a history."""

import pytest
from changelogs import LOG, OLD, Judge, entry, log, task, tree
from scratch import Scratch, brief

from todo_lint.formats.changelog.model import parse_changelog

NEW = "## [1.1.0] - 2026-03-01\n\n### Fixed\n\n- Keep the **last** row of\n  a [file](a.md).\n- Round tax.\n"
BEFORE = log(NEW, OLD)
AMENDED = "<!-- amended: a typo -->"
IN_COMMIT = {"GIT_INDEX_FILE": ".git/index"}


def edited(old, new, text=BEFORE):
    assert old in text
    return text.replace(old, new, 1)


def above(heading):
    return log(f"## {heading}", "### Added\n\n- More.", NEW, OLD)


CHANGES = {
    "a word on a wrapped line": (edited("a [file]", "a [page]"), ["C1:10"]),
    "punctuation": (edited("Round tax.", "Round tax!"), ["C6:11"]),
    "struck through": (edited("Round tax.", "~~Round tax.~~"), ["C1:11"]),
    "the date": (edited("03-01", "03-02"), ["C6:5"]),
    "an impossible date": (edited("03-01", "02-30"), ["C1:5"]),
    "a typo on a wrapped line": (edited("[file]", "[flie]"), ["C6:10"]),
    "a typo and a word": (edited("Keep", "Kepe", edited("tax", "VAT")), ["C1:11"]),
    "a typo and an entry": (edited("- Round tax.", "- Print.\n- Ruond tax."), ["C2:11", "C6:12"]),
    "a typo, amended": (edited("Round tax.", f"Ruond tax. {AMENDED}"), []),
    "the date removed": (edited(" - 2026-03-01", ""), ["C1:5"]),
    "the version": (edited("1.1.0", "1.1.1"), ["C1:5"]),
    "a heading": (edited("### Fixed", "### Changed"), ["C1:7"]),
    "two sections": (edited("CSV", "TSV", edited("tax", "VAT")), ["C1:11", "C1:17"]),
    "entries swapped": (edited("- Add CSV export.\n", "") + "- Add CSV export.\n", ["C1:17"]),
    "prose added": (BEFORE + "\nA note.\n", ["C1:20"]),
    "a nested item added": (BEFORE + "  - At last.\n", ["C1:19"]),
    "an entry replaced": (edited("- Round tax.", "- Something else."), ["C1:11"]),
    "one reworded, one added": (edited("- Round tax.", "- Print.\n- Round the tax."), ["C1:11", "C2:11"]),
    "two added with a heading": (BEFORE + "\n### Fixed\n\n- A.\n- B.\n", ["C2:22", "C2:23"]),
    "an entry doubled": (BEFORE + "- Add a dark theme.\n", ["C2:19"]),
    "a heading lost": (edited("## [1.0.0] - 2026-01-15\n\n", ""), ["C1:16"]),
    "an unclosed fence": (log("```", NEW, OLD), ["C1:5"]),
    "emptied": ("", ["C1:1", "C1:1"]),
    "emphasis and escapes": (edited("**last** row", "__last__ r&#111;w", edited("tax.", "tax\\.")), []),
    "a link's target": (edited("(a.md)", "(b.md)"), []),
    "a link made a reference": (edited("(a.md)", "[a]") + "\n[a]: a.md\n", []),
    "line ends": ("\ufeff" + BEFORE.replace("\n", "  \r\n"), []),
    "underlined": (edited("## [1.0.0] - 2026-01-15", "[1.0.0] - 2026-01-15\n---"), []),
    "yanked, with escapes": (edited("03-01", "03-01 \\[YANKED\\]"), []),
    "a comment": (edited("Round tax.", "Round tax. <!-- by line -->"), []),
    "an appendix": (BEFORE + "\n## Contributors\n\n- Everyone.\n", []),
    "amended in a line": (edited("tax.", f"VAT. {AMENDED}"), []),
    "amended, with an entry": (BEFORE + f"- More.\n\n{AMENDED}\n", []),
    "amended elsewhere": (edited("tax", "VAT") + f"\n{AMENDED}\n", ["C1:11"]),
    "amended for no reason": (edited("tax.", "VAT.\n\n<!-- amended: -->"), ["C1:11"]),
    "amended in code": (edited("tax.", f"VAT. `{AMENDED}`"), ["C1:11"]),
    "amended at the top": (AMENDED + "\n" + log(NEW.replace("tax", "VAT")), []),
    "the top excuses no entry": (f"{AMENDED}\n{BEFORE}- More.\n", ["C2:20"]),
    "a second open section": (log("## 2.0.0 - TBD", NEW, OLD), ["C3:5"]),
    "a release on top": (
        edited("## [Un", "## [1.2.0] - 2026-04-01\n\n### Added\n\n- A.\n\n## [Un"),
        ["C3:3"],
    ),
    "Unreleased moved down": (edited("## [Unreleased]\n\n", "") + "\n## [Unreleased]\n", ["C3:18"]),
    "digits of another script": (edited("Round tax.", "Round tax.\n\n## ١.٢ - 2026-04-01"), ["C1:13"]),
    "reopened": (edited("2026-03-01\n", "TBD\n\n- More.\n"), ["C1:5"]),
    "a leap day": (above("[1.2.0] - 2028-02-29"), []),
    "no leap day": (above("[1.2.0] - 2027-02-29"), ["C4:5"]),
    "month thirteen": (above("[1.2.0] - 2026-13-01"), ["C4:5"]),
    "an old version again": (above("v1.0.0 - 2026-04-01"), ["C4:5"]),
    "a backport": (above("[1.0.1] - 2026-04-01"), []),
    "a backport out of place": (above("[1.0.1] - 2026-02-01"), ["C4:5"]),
    "a step back": (above("[0.9.0] - 2026-04-01"), ["C4:5"]),
    "a late prerelease": (above("[1.1.0-rc.1] - 2026-04-01"), ["C4:5"]),
    "a backport by version": (log(NEW, "## [1.0.1] - 2026-04-01\n\n### Fixed\n\n- A.", OLD), []),
    "an unknown heading": (log("### Fixes\n\n- A.", NEW, OLD), ["C5:5"]),
    "no heading": (log("- A.", NEW, OLD), ["C5:5"]),
    "an empty release": (log("## [1.2.0] - 2026-04-01", NEW, OLD), ["C5:5"]),
}


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    with Judge(Scratch(tmp_path_factory.mktemp("releases")).init(), {LOG: BEFORE}) as judge:
        yield judge


@pytest.mark.parametrize("name", CHANGES)
def test_change(judge, name):
    after, expected = CHANGES[name]
    assert judge.found({LOG: after}) == expected


LINKS = "\n[1.1.0]: https://example.com/2\n[1.0.0]: https://example.com/1\n"
ODD = "### Odds\n\n- A."
DEV = "## 1.5.0-dev\n\n- One.\n\n## 1.4.0\n\n- Old.\n\n## 1.4.0-dev\n\n- Tried.\n"
CANDIDATES = log("## 2.0.0-rc.2 - 2026-03-02\n\n- Second.", "## 2.0.0-rc.1 - 2026-03-01\n\n- First.", OLD)
ARCHIVED = "- **FEAT-001** (feat): Exprot rows. Validated: `true`. Waived: slow.\n"


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (BEFORE + LINKS, above("[1.2.0] - 2026-04-01") + LINKS, ["C5:5"]),
        (log(ODD, NEW, OLD), log("## [1.2.0] - 2026-04-01", ODD + "\n- B.", NEW, OLD), []),
        (log("## 1.0\n\n### News\n\n- A."), log("- B.", ODD, "## 1.0\n\n### News\n\n- A."), []),
        (log("## 2.0 - TBD", OLD), log("### Added\n\n- A.", "## 2.0 - TBD", OLD), []),
        (f"{OLD}\n## Unreleased\n", f"{NEW}\n{OLD}\n## Unreleased\n", []),
        (f"## 1.1.0\n\nOne.\n\n{OLD}", f"## 1.1.0\n\nTwo.\n\n{OLD}", []),
        (log(OLD, OLD), log(OLD, OLD.replace("CSV", "TSV")), ["C1:16"]),
        (edited("03-01", "03-01 [YANKED]"), BEFORE, ["C1:5"]),
        (log(OLD, "```js\nf('a')\n```"), log(OLD, '```js\nf("a");\n```'), []),
        (log(OLD, "```js\na < b\n```"), log(OLD, "```js\na > b\n```"), ["C1:13"]),
        (log(OLD, "```sh\nrm a\n```"), log(OLD, "```sh\nrm -a\n```"), ["C1:13"]),
        (log(OLD, "|a|b|\n|-|-|\n|1|2|"), log(OLD, "| a | b |\n| --- | --- |\n| 1 | 2 |"), []),
        (log("## [1.0](https://a.b/1 (2026-01-15)"), log("## [1.0](https://a.b/1) (2026-01-15)"), ["C6:5"]),
        (log(OLD + "- See [it] (https://a.b/1).\n"), log(OLD + "- See [it](https://a.b/1).\n"), ["C6:11"]),
        (DEV, DEV.replace("- One.", "- Two.\n- Three."), []),
        (DEV, DEV.replace("-dev", "", 1), []),
        (DEV, f"## Unreleased\n\n- Two.\n\n## 1.6.0-SNAPSHOT\n\n{DEV}", []),
        (DEV, DEV.replace("- Old.", "- Older ones."), ["C1:7"]),
        (DEV, DEV.replace("- Tried.", "- Gone."), ["C1:11"]),
        (CANDIDATES, CANDIDATES.replace("-rc.2", ""), []),
        (CANDIDATES, log("## 2.0.0 - 2026-03-09\n\n### Added\n\n- Third.\n- Second.\n- First!", OLD), []),
        (CANDIDATES, log("## 2.0.0 - 2026-03-09\n\n- Second.", OLD), ["C1:9"]),
        (
            CANDIDATES.replace("First", "Needs > 2"),
            log("## 2.0.0 - 2026-03-09\n\n- Second.\n- Needs < 2.", OLD),
            ["C1:10"],
        ),
        (CANDIDATES, log("- Second.\n- First.", OLD), ["C1:8", "C1:8"]),
        (CANDIDATES, CANDIDATES.replace("2.0.0-rc.2", "1.9.0"), ["C1:5"]),
        (log(OLD + ARCHIVED), log(OLD + ARCHIVED.replace("Exprot", "Export")), ["C1:11"]),
        (log(OLD + ARCHIVED), log(OLD + ARCHIVED.replace("Waived", "waived")), ["C1:11"]),
        (log(OLD + ARCHIVED), log(OLD + ARCHIVED.replace("rows", "*rows*")), ["C6:11"]),
        (log(OLD + "- 支持导出\n  文件\n"), log(OLD + "- 支持导出文件\n"), []),
    ],
)
def test_other_files(repo, before, after, expected):
    with Judge(repo, {LOG: before}) as judge:
        assert judge.found({LOG: after}) == expected


@pytest.mark.parametrize(
    ("after", "fixed"),
    [
        (BEFORE + "\n### Fixed\n\n* A\n  b.\n* C.\n", log("### Fixed\n\n- A\n  b.\n- C.", NEW, OLD)),
        (log("### Added\n\n- A.", NEW, OLD + "- A.\n"), log("### Added\n\n- A.", NEW, OLD)),
        (log("### Added\n\n- A.", "## Unreleased", "### Added\n\n- B.", NEW, OLD), None),
    ],
)
def test_fix(judge, after, fixed):
    assert judge.fixed({LOG: after})[LOG] == (fixed or log("### Added\n\n- B.\n- A.", NEW, OLD))


def test_a_task_tree_needs_an_open_section(judge):
    files = {LOG: edited("## [Unreleased]\n\n", ""), "TODO.md": tree()}
    assert judge.found(files) == ["C3:3"]
    assert judge.fixed(files)[LOG] == BEFORE


def staged(repo, text):
    """The findings of a commit of this changelog, which is then made."""
    repo.write({LOG: text})
    repo.git("add", "-A")
    found = repo.lint(**IN_COMMIT)
    repo.commit()
    return [f"{one['rule']} {one['severity']}" for one in found]


def with_remote(repo):
    repo.git("init", "-q", "--bare", "../origin")
    repo.git("remote", "add", "origin", "../origin")
    repo.git("push", "-q", "-u", "origin", "main")


def pushed(repo, branch, old):
    line = f"refs/heads/{branch} {repo.git('rev-parse', branch)} refs/heads/{branch} {old}\n"
    return repo.run("todo-lint", "push", stdin=line).stdout


@pytest.mark.parametrize("branch", ["work", "main"])
def test_an_amendment_lasts_until_it_is_published(repo, branch):
    start = repo.commit({LOG: BEFORE})
    with_remote(repo)
    repo.git("checkout", "-q", "-B", branch)
    assert staged(repo, BEFORE + f"\n{AMENDED}\n") == []
    assert staged(repo, edited("CSV", "TSV") + f"\n{AMENDED}\n") == []
    assert (repo.lint(), pushed(repo, branch, start)) == ([], "")
    repo.git("push", "-q", "origin", "HEAD:main")
    assert staged(repo, edited("CSV", "ODS") + f"\n{AMENDED}\n") == ["C1 error"]
    assert brief(repo.lint()) == ["C1:17"]


@pytest.mark.parametrize("branch", ["release", "main"])
def test_a_release_may_be_edited_until_it_is_published(repo, branch):
    repo.commit({LOG: log(OLD)})
    with_remote(repo)
    repo.git("checkout", "-q", "-B", branch)
    repo.commit({LOG: BEFORE})
    assert staged(repo, edited("tax", "VAT")) == []
    assert staged(repo, edited("tax.", "VAT.\n- More.")) == ["C2 warning"]
    assert staged(repo, log(OLD)) == []
    repo.commit({LOG: BEFORE})
    repo.git("tag", "v1.1.0")
    assert staged(repo, edited("tax", "duty")) == ["C1 error"]


def test_a_removal_that_is_already_pushed_is_still_seen(repo):
    repo.commit({LOG: BEFORE})
    repo.commit({LOG: log(OLD)})
    with_remote(repo)
    assert brief(repo.lint()) == ["C1:5"]


def test_a_section_may_go_back_to_its_first_text(repo):
    for text in (
        log(OLD),
        BEFORE,
        edited("tax", "VAT"),
        edited("tax.", "VAT.\n- More."),
        edited("tax", "duty"),
    ):
        repo.commit({LOG: text})
    assert staged(repo, edited("tax", "VAT")) == ["C1 error"]
    assert staged(repo, BEFORE) == []
    assert repo.lint() == []


def test_a_changelog_keeps_its_sections_while_history_is_read(judge):
    after = judge.change({LOG: BEFORE}).after
    sections = after.changelog_at(LOG).sections
    for number in range(20):
        parse_changelog(log(f"## 1.{number}"))
    assert after.changelog_at(LOG).sections == sections


def test_a_branch_may_take_the_text_of_the_base(repo):
    repo.commit({LOG: BEFORE})
    repo.git("branch", "work")
    repo.commit({LOG: edited("tax", "VAT")})
    repo.git("checkout", "-q", "work")
    assert staged(repo, edited("tax", "VAT")) == []


@pytest.mark.parametrize(
    ("theirs", "result", "expected"),
    [
        (edited("tax", "VAT"), edited("tax", "VAT"), []),
        (edited("tax", "VAT"), edited("tax", "duty"), ["C1:11"]),
        (log(OLD), log(OLD), []),
        (BEFORE, log(OLD), ["C1:5"]),
        (above("[1.2.0] - 2026-04-01"), BEFORE, ["C1:5"]),
        (above("[1.2.0] - 2026-02-30"), above("[1.2.0] - 2026-02-30"), []),
        (BEFORE + f"\n{AMENDED}\n", BEFORE + f"- More.\n\n{AMENDED}\n", ["C2:19"]),
        ("<<<<<<< ours\n=======\n>>>>>>> theirs\n", BEFORE, []),
    ],
)
def test_a_merge_answers_for_what_is_new_to_both_sides(repo, theirs, result, expected):
    repo.commit({LOG: BEFORE})
    repo.git("branch", "work")
    repo.commit({LOG: theirs})
    repo.git("checkout", "-q", "work")
    repo.commit({"a.py": ""})
    repo.git("merge", "-q", "--no-commit", "-s", "ours", "main")
    repo.write({LOG: result, "TODO.md": tree()})
    repo.git("add", "-A")
    assert brief(repo.lint(**IN_COMMIT)) == expected


def test_landing_a_release_branch_only_warns_of_an_entry_that_slid_in(repo):
    repo.commit({LOG: log(OLD)})
    repo.git("checkout", "-q", "-b", "release")
    repo.commit({LOG: BEFORE})
    repo.git("checkout", "-q", "main")
    repo.commit({LOG: log("### Fixed\n\n- More.", OLD)})
    repo.git("merge", "-q", "--no-commit", "-s", "ours", "release")
    assert staged(repo, edited("tax.", "tax.\n- More.")) == ["C2 warning"]


@pytest.mark.parametrize("in_commit", [IN_COMMIT, {}])
def test_a_clean_change_asks_nothing_of_the_history(repo, in_commit):
    repo.commit({LOG: BEFORE, "TODO.md": tree(task("FEAT-001"))})
    repo.git("checkout", "-q", "-b", "work")
    repo.write({LOG: log("### Added", entry("FEAT-001"), NEW, OLD), "TODO.md": tree()})
    repo.git("add", "-A")
    trace = repo.path.parent / "trace"
    assert repo.lint("changelog", GIT_TRACE=str(trace), **in_commit) == []
    assert "git cat-file" in trace.read_text() and "git log" not in trace.read_text()


def test_a_merge_may_not_add_to_a_release_that_is_not_pushed_yet(repo):
    entries = "### Added\n\n- One.\n- Two.\n- Three.\n"
    repo.commit({LOG: log(entries)})
    with_remote(repo)
    repo.git("checkout", "-b", "work")
    repo.commit({LOG: log(entries + "- Four.\n")})
    repo.git("checkout", "main")
    repo.commit({LOG: log("## [1.0.0] - 2026-01-15", entries)})
    repo.git("merge", "--no-commit", "work")
    assert staged(repo, repo.read(LOG)) == ["C2 error"]


def test_any_number_of_open_sections_is_folded_at_once(judge):
    more = "".join(f"## [Unreleased]\n\n### Fixed\n\n- Number {number}.\n\n" for number in range(15))
    fixed = judge.fixed({LOG: edited("## [Unreleased]\n\n", f"## [Unreleased]\n\n{more}")})
    assert judge.found(fixed) == [] and fixed[LOG].count("- Number") == 15


@pytest.mark.parametrize(
    "added",
    ["- New.\n\n**Do not upgrade**\n", "Do not upgrade:\n\n- New.\n", "**Do not upgrade**\n\n- New.\n"],
)
def test_moving_an_entry_back_loses_no_line_beside_it(repo, added):
    before = log("## [1.0.0] - 2026-01-15", "- Old.")
    with Judge(repo, {LOG: before}) as judge:
        fixed = judge.fixed({LOG: f"{before}\n{added}"})[LOG]
    assert "Do not upgrade" in fixed and fixed.index("- New.") < fixed.index("1.0.0")
