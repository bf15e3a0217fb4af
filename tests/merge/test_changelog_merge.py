"""The three-way merge of a changelog."""

import random

import pytest
from changelogs import OLD, entry, log

from todo_lint.formats.changelog.edit import add_entry, remove_pieces
from todo_lint.formats.changelog.model import parse_changelog
from todo_lint.formats.changelog.release import release
from todo_lint.merge.changelog import merge_changelog

A, FIXED = "### Added\n\n- Alpha.", "### Fixed\n\n- Foxtrot."
NEW = "## [1.1.0] - 2026-03-01"
BACKPORT = "## [1.0.1] - 2026-02-01\n\n- Patch."
LINKS = "[Unreleased]: /compare/v1.0.0...HEAD\n[1.0.0]: /tag/v1.0.0"
MOVED = "[Unreleased]: /compare/v1.1.0...HEAD\n[1.1.0]: /compare/v1.0.0...v1.1.0\n[1.0.0]: /tag/v1.0.0"


def bare(*blocks):
    return log(*blocks).replace("## [Unreleased]\n\n", "")


# name: (base, one side, the other, the result in either order)
MERGES = {
    "two headings": (log(OLD), log(FIXED, OLD), log(A, OLD), log(A, FIXED, OLD)),
    "one entry from both": (log(), log(A), log(A, FIXED), log(A, FIXED)),
    "one entry under two headings": (log(), log(A, FIXED), log(A + "\n- Foxtrot."), ...),
    "both create Unreleased": (bare(OLD), log(A, OLD), log(FIXED, OLD), log(A, FIXED, OLD)),
    "both create the file": ("", log(A), log(FIXED), log(A, FIXED)),
    "a release": (
        log(A, OLD),
        log(NEW, A, OLD),
        log(A + "\n- Bravo.", OLD),
        log("### Added\n\n- Bravo.", NEW, A, OLD),
    ),
    "a release with no Unreleased": (
        log(A, OLD),
        bare(NEW, A, OLD),
        log(A, FIXED, OLD),
        log(FIXED, NEW, A, OLD),
    ),
    "nothing left for Unreleased": (
        log(A, OLD),
        bare(NEW, A, OLD),
        log(A, OLD) + "\n<!-- x -->\n",
        bare(NEW, A, OLD, "<!-- x -->"),
    ),
    "released on one side, added on both": (
        log(OLD),
        log(NEW, A, OLD),
        log(A, FIXED, OLD),
        log(FIXED, NEW, A, OLD),
    ),
    "an open version is released": (
        bare("## 1.1.0 (Next)", A, OLD),
        bare(NEW, A, OLD),
        bare("## 1.1.0 (Next)", A, FIXED, OLD),
        bare("## Unreleased", FIXED, NEW, A, OLD),
    ),
    "the same release on both": (
        log(A, OLD),
        log(NEW, A, OLD),
        log(FIXED, NEW, A, OLD),
        log(FIXED, NEW, A, OLD),
    ),
    "two releases": (log(A, OLD), log(NEW, A, OLD), log(A, BACKPORT, OLD), log(NEW, A, BACKPORT, OLD)),
    "a heading emptied": (log(A), log(), log(A + "\n- Bravo."), log("### Added\n\n- Bravo.")),
    "reworded beside an addition": (log(A), log(A + ".."), log(A, FIXED), log(A + "..", FIXED)),
    "wrapped without an indent": (
        log(A),
        log("### Added\n\n- Bravo\nwrapped.\n- Alpha."),
        log(A + "\n- Charlie\nwrapped."),
        log("### Added\n\n- Bravo\nwrapped.\n- Alpha.\n- Charlie\nwrapped."),
    ),
    "link lines": (
        log(A, LINKS),
        log(NEW, A, MOVED),
        log(A, FIXED, LINKS + "\n[#7]: /pull/7"),
        log(FIXED, NEW, A, MOVED + "\n[#7]: /pull/7"),
    ),
    "prose and comments": (
        log(A, OLD),
        log("<!-- next -->", A, OLD).replace("# Changelog\n", "# Changelog\n\nAbout.\n"),
        log(A, "A remark.", OLD),
        log("<!-- next -->", A, "A remark.", OLD).replace("# Changelog\n", "# Changelog\n\nAbout.\n"),
    ),
    "two edits of a release": (
        log(OLD),
        log(OLD.replace("CSV", "TSV")),
        log(OLD.replace("dark", "light")),
        log(OLD.replace("CSV", "TSV").replace("dark", "light")),
    ),
    "line ends": (
        log(OLD),
        "\ufeff" + log(A, OLD).replace("\n", "\r\n"),
        log(FIXED, OLD),
        "\ufeff" + log(A, FIXED, OLD).replace("\n", "\r\n"),
    ),
    "a new heading over what is released": (
        log(A, OLD),
        log(NEW, A, OLD),
        log("### Features\n\n- Alpha.", OLD),
        log("### Features", NEW, A, OLD),
    ),
    "a new heading, and a release with no Unreleased": (
        log(A, OLD),
        bare(NEW, A, OLD),
        log(A, "### Fixed", OLD),
        log("### Fixed", NEW, A, OLD),
    ),
    "neighbours reworded keep their order": (
        log(A + "\n- Bravo."),
        log(A + "\n- Bravo two."),
        log(A + "..\n- Bravo."),
        log(A + "..\n- Bravo two."),
    ),
    "link lines removed, and one added": (
        log(OLD, LINKS),
        log(OLD),
        log(OLD, LINKS + "\n[#7]: /pull/7"),
        log(OLD, "[#7]: /pull/7"),
    ),
    "a nested item removed on both sides, beside a release": (
        log(A + "\n  - nested", OLD),
        log(A, BACKPORT, OLD),
        log(A, OLD),
        log(A, BACKPORT, OLD),
    ),
    "reworded alike": (log(A), log(A + ".."), log(A + "..", FIXED), log(A + "..", FIXED)),
    "reworded and formatted": (log(A), log(A + ".."), log(A.replace("- ", "* ")), log(A + "..")),
    "an open fence would hide a release": (log(), log(OLD), log("```"), None),
    "reworded twice": (log(A), log(A + ".."), log(A + "!"), None),
    "reworded and removed": (log(A), log(A + ".."), log(FIXED), None),
    "reworded and released": (log(A), log(A + ".."), log(NEW, A), None),
    "released as two versions": (log(A), log(NEW, A), log("## [2.0.0] - 2026-03-01", A), None),
    "one version, two releases": (log(OLD), log(NEW, A, OLD), log(NEW, FIXED, OLD), None),
    "a release edited and removed": (log(OLD), log(), log(OLD.replace("CSV", "TSV")), None),
    "one ID, two tasks": (log(), log(entry("FEAT-001")), log(entry("FEAT-001", " From: FIX-002.")), None),
    "one ID, released and not": (
        log(),
        log(NEW, entry("FEAT-001")),
        log(entry("FEAT-001", " Ref: a.")),
        None,
    ),
    "a release split under two versions": (
        log(NEW, A, FIXED),
        log(NEW, A, "## [1.0.1] - 2026-02-01", FIXED),
        log(NEW, A, "## [1.0.2] - 2026-02-02", FIXED),
        None,
    ),
    "a release split, and its text reworded": (
        log(NEW, A, FIXED),
        log(NEW, A, "## [1.0.1] - 2026-02-01", FIXED),
        log(NEW, A, "## [1.0.2] - 2026-02-02", FIXED + " Now."),
        None,
    ),
    "a release split on one side": (
        log(NEW, A, FIXED),
        log(NEW, A, "## [1.0.1] - 2026-02-01", FIXED),
        log("- Bravo.", NEW, A, FIXED),
        log("- Bravo.", NEW, A, "## [1.0.1] - 2026-02-01", FIXED),
    ),
    "an old text is said again on each side": (
        log(A),
        log(A, NEW, A),
        log(A, OLD, "- Alpha."),
        log(A, NEW, A, OLD, "- Alpha."),
    ),
    "one entry from both, wrapped at its bullet": (log(NEW), log(NEW, "- One."), log(NEW, "-\nOne."), ...),
    "entries that differ in a sign": (log(OLD), log(NEW, "- Parse C.", OLD), log("- Parse C++.", OLD), None),
    "a no-break space after a bullet": (
        log(A + "\n-\xa0Bravo."),
        log(A + "..\n-\xa0Bravo."),
        log(A + "\n-\xa0Bravo two."),
        log(A + "..\n-\xa0Bravo two."),
    ),
    "an old text is said again beside its release": (
        log(A, OLD),
        log(NEW, A, OLD),
        log(A + "\n- Alpha.", OLD),
        log(A, NEW, A, OLD),
    ),
    "conflict markers": (log(), log(A), log("<<<<<<< ours\n=======\n>>>>>>> theirs"), None),
}


@pytest.mark.parametrize("name", MERGES)
def test_merge(name):
    base, one, other, expected = MERGES[name]
    for ours, theirs in ((one, other), (other, one)):
        assert merge_changelog(base, ours, theirs) == (ours if expected is ... else expected)


def test_an_entry_is_never_nested_in_the_other_sides():
    assert merge_changelog(log(), log("- One."), log("  - Two.")) is None


def homes(text):
    """Each entry with the section that it stands in."""
    sections = parse_changelog(text).sections
    return sorted((one.text, section.name) for section in sections for one in section.entries)


def work_on(text, name, chance, *, releases):
    for step in range(chance.randint(1, 4)):
        entries = parse_changelog(text).unreleased.entries
        roll = chance.random()
        if roll < 0.2 and entries and not releases:
            text = remove_pieces(text, [chance.choice(entries)])
        elif roll < 0.4 and entries and releases:
            text = release(text, f"2.{step}.0", "2026-05-01")
        else:
            line = chance.choice([f"By {name} {step}.", f"By {name} {step}:\n- nested\n- twice"])
            text = add_entry(text, chance.choice(["Added", "Changed", "Fixed", ""]), line)
    return text


def test_no_entry_is_lost_doubled_or_moved():
    chance = random.Random(5)
    for _ in range(400):
        base = work_on(log(OLD, LINKS), "base", chance, releases=False)
        sides = [work_on(base, name, chance, releases=name == "a" and chance.random() < 0.5) for name in "ab"]
        old, one, other = (dict(homes(text)) for text in (base, *sides))
        removed = old.keys() - (one.keys() & other.keys())
        if any(one.get(text, "Unreleased") != "Unreleased" for text in removed):
            expected = None  # released here, taken back there
        else:
            expected = sorted(pair for pair in (other | one).items() if pair[0] not in removed)
        for merged in (merge_changelog(base, *sides), merge_changelog(base, *sides[::-1])):
            if not merged and old.keys() - one.keys() - other.keys():
                continue  # both took an entry out, and what one put in its place may be a rewording
            assert (merged and homes(merged)) == expected, (base, *sides)
            assert not merged or merged.count("nested") == sum(text.endswith(":") for text, _ in expected)


def test_a_remark_above_a_rule_outlasts_the_entry_below_it():
    assert "Remark\n---" in merge_changelog("", log("- One."), log("Remark\n---", "- One."))


def test_two_spellings_of_a_new_unreleased_heading_become_ours():
    plain = log(FIXED, OLD).replace("[Unreleased]", "Unreleased")
    assert merge_changelog(bare(OLD), log(A, OLD), plain) == log(A, FIXED, OLD)
