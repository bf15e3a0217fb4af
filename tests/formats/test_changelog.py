"""Reading, editing and releasing a changelog."""

import random
from itertools import pairwise

import pytest
from changelogs import OLD, entry, log
from trees import HOSTILE

from todo_lint.formats.changelog.edit import EMPTY, add_entry, archive_text, remove_entry
from todo_lint.formats.changelog.headings import version_order
from todo_lint.formats.changelog.model import parse_changelog
from todo_lint.formats.changelog.release import propose_version, release


@pytest.mark.parametrize(
    ("heading", "name", "date", "is_open"),
    [
        ("## [1.2.0] - 2026-01-31", "1.2.0", "2026-01-31", False),
        ("## \\[1.2.0\\] - 2026-01-31 [YANKED]", "1.2.0", "2026-01-31", False),
        ("## v1.2.0 (2026/1/31)", "1.2.0", "2026-01-31", False),
        ("## 1.2.0", "1.2.0", None, False),
        ("## [1.2.0](https://example.com/v1.1.0...v1.2.0) (2026-01-31)", "1.2.0", "2026-01-31", False),
        ("# Version 1.2.0-rc.1, 31 January 2026", "1.2.0-rc.1", "2026-01-31", False),
        ("### 1.2.0b1 (Jan. 31st, 2026)", "1.2.0b1", "2026-01-31", False),
        ("1.2.0 (01/31/2026)\n------", "1.2.0", "2026-01-31", False),
        ("## 1.2.0 - 31.01.2026", "1.2.0", "2026-01-31", False),
        ("## 1.2.0 (2026.01.31)", "1.2.0", "2026-01-31", False),
        ("## 2026.01.31", "2026.01.31", None, False),
        ("## 2026-01-31", "2026-01-31", "2026-01-31", False),
        ("## 2026-01-31, Version 20.1.0 (Current)", "20.1.0", "2026-01-31", False),
        ("## 1.2.0, 1.1.5 - 2026-01-31", "1.2.0", "2026-01-31", False),
        ("## 🚀 **v2**", "2", None, False),
        ("## cli-v1.2.0", "cli 1.2.0", None, False),
        ("## @shop/cli@1.2.0", "shop cli 1.2.0", None, False),
        ("## 1.2.0 - 2026-01-31 - Next generation", "1.2.0", "2026-01-31", False),
        ("## UNRELEASED", "Unreleased", None, True),
        ("## Unreleased changes", "Unreleased", None, True),
        ("## [1.3.0] - Unreleased", "1.3.0", None, True),
        ("## 1.3.0 - TBD", "1.3.0", None, True),
        ("### 1.3.0 (Next)", "1.3.0", None, True),
        ("TBD\n===", "Unreleased", None, True),
    ],
)
def test_version_headings(heading, name, date, is_open):
    (section,) = parse_changelog(f"# Changelog\n\n{heading}\n\n- One.\n").sections
    assert (section.name, section.date, section.is_open, section.line) == (name, date, is_open, 3)
    assert [one.text for one in section.entries] == ["One."]


@pytest.mark.parametrize(
    "text",
    [
        "### 2.0 migration",
        "### Next steps",
        "### Python 3.12",
        "### 2026-01-01",
        "## Changed",
        "## Upgrading from 0.9",
        "## Last updated 2026-01-01",
        "```\n## 0.9.0\n```",
        "<!--\n## 0.9.0\n-->",
        "- Item\n  ## 0.9.0",
        "- Item 0.9.0\n---",
    ],
)
def test_what_starts_no_section(text):
    assert [one.name for one in parse_changelog(f"{OLD}\n{text}\n").sections] == ["1.0.0"]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"## 1.1.0\n\n{OLD}", 1),
        ("## 1.1.0\n\n## 1.0.0\n", None),
        (f"## 2.0.0 - TBD\n\n## Unreleased\n\n{OLD}", 3),
        (f"{OLD}\n## 0.9.0 (unreleased)\n", None),
        (f"{OLD}\n## Unreleased\n", 8),
        ("", None),
        ("---\nversion: 2.0\n---\n## 1.1.0\n\n" + OLD, 4),
    ],
)
def test_where_entries_go(text, line):
    section = parse_changelog(text).unreleased
    assert (section and section.line) == line


def test_version_order():
    versions = ["0.9", "1.9.0", "1.10.0-beta", "1.10.0-rc.2", "1.10.0-rc.10", "1.10", "1.10.post1", "1.10.1"]
    assert all(version_order(low) < version_order(high) for low, high in pairwise(versions))


@pytest.mark.parametrize("dress", [str, lambda text: "\ufeff" + text.replace("\n", " \r\n")])
def test_an_archive_entry_in_parts(dress):
    text = log(
        "### Added",
        "* **FEAT-007** (feat!): Quote `Includes: FIX-001`. Ref: docs/a\\_b.md#csv. Validated: `pytest\n"
        "  a`, `` echo `x`. ``. From: FIX-005. Docs: updated README.md, docs/a.md. Dropped:\n"
        "FEAT-007.3. Includes: FEAT-007.1, FEAT-007.2.\n  - FEAT-008 (feat): nested\n* Mentions FEAT-009.",
        "```\n- **FEAT-010** (feat): Shown.\n```",
    )
    changelog = parse_changelog(dress(text))
    (one,) = changelog.archived()
    assert (one.id, one.type, one.line, one.heading) == ("FEAT-007", "feat!", 7, "Added")
    assert (one.title, one.ref, one.origin) == ("Quote `Includes: FIX-001`", "docs/a_b.md#csv", "FIX-005")
    assert (one.validated, one.docs) == (("pytest a", "echo `x`."), ("README.md", "docs/a.md"))
    assert (one.dropped, one.includes) == (("FEAT-007.3",), ("FEAT-007.1", "FEAT-007.2"))
    assert changelog.archive_entry("FEAT-007.2") is one
    others = ("FEAT-007.3", "FIX-007", "FIX-001", "FIX-005", "FEAT-008", "FEAT-009", "FEAT-010")
    assert not any(map(changelog.archives, others))


def test_an_entry_pasted_with_no_break_spaces():
    line = entry("FEAT-001", " Includes: FEAT-001.1.")
    (one,) = parse_changelog(log("- " + line[2:].replace(" ", "\xa0"))).archived()
    assert (one.type, one.validated, one.includes) == ("feat", ("pytest tests/a",), ("FEAT-001.1",))


def test_a_question_reads_only_the_sections_that_it_needs():
    releases = [f"## 1.{number}.0\n\n{entry(f'FEAT-{number:03}')}" for number in range(200, 0, -1)]
    changelog = parse_changelog(log(*releases))
    assert changelog.archives("FEAT-100") and not changelog.archives("FEAT-900")
    assert [one.name for one in changelog.sections if "pieces" in vars(one)] == ["1.100.0"]


def test_a_title_stays_text():
    chance = random.Random(3)
    words = [
        *HOSTILE,
        "word",
        ". Ref: x",
        "Validated: `x`",
        " Includes: FEAT-002",
        ". Docs: y",
        ". From: FIX-001",
    ]
    for _ in range(1000):
        title = "".join(chance.choices(words, k=5)) + "z"
        text = add_entry(EMPTY, "Added", archive_text("FEAT-001", title, validated=["a `b`"], ref="a_b.md"))
        (one,) = parse_changelog(text).archived()
        assert (one.title, one.part_names) == (" ".join(title.split()), ["Ref", "Validated"]), text
        assert (one.validated, one.ref) == (("a `b`",), "a_b.md")


LINK = "[Unreleased]: https://example.com/compare/v1.0.0...HEAD"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", log("### Fixed", "- New.")),
        ("# Changelog", log("### Fixed", "- New.").rstrip()),
        (f"# Changelog\n\n{OLD}", log("### Fixed", "- New.", OLD)),
        (log(LINK), log("### Fixed", "- New.", LINK)),
        (log("### Fixed", OLD), log("### Fixed", "- New.", OLD)),
        (log("### fixed", "* Old."), log("### fixed", "* New.\n* Old.")),
        (log("### Fixed", "- A.", "- B."), log("### Fixed", "- New.", "- A.", "- B.")),
        (
            log("### Added", "+ A.", "### Security", "+ B."),
            log("### Added", "+ A.", "### Fixed", "+ New.", "### Security", "+ B."),
        ),
        ("## Unreleased\n## 1.0\n", "## Unreleased\n\n### Fixed\n\n- New.\n\n## 1.0\n"),
        ("1.0\n---\n * A\n", "Unreleased\n----------\n\n### Fixed\n\n * New.\n\n1.0\n---\n * A\n"),
        ("\ufeff## Unreleased\r\n", "\ufeff## Unreleased\r\n\r\n### Fixed\r\n\r\n- New.\r\n"),
        ("```\nopen\n", "## [Unreleased]\n\n### Fixed\n\n- New.\n\n```\nopen\n"),
    ],
)
def test_add_entry(before, after):
    assert add_entry(before, "Fixed", "New.") == after


def test_a_released_entry_is_not_removed():
    text = log(OLD + entry("FEAT-001"))
    assert remove_entry(text, "FEAT-001") == text


def test_parsing_and_editing_change_no_other_byte():
    chance = random.Random(4)
    parts = [
        "### Added\n\n- A.",
        "### Fixed\n\n* B\n  c.\n* D.",
        "Prose.",
        "<!-- note -->",
        "```\n## 2.0\n```",
    ]
    for _ in range(300):
        text = log(
            *chance.sample(parts, chance.randint(0, 4)), *chance.sample([OLD, LINK], chance.randint(0, 2))
        )
        text = chance.choice(["", "\ufeff"]) + text.replace("\n", chance.choice(["\n", "\r\n"]))
        text = chance.choice([text, text.rstrip()])
        changelog = parse_changelog(text)
        assert "".join(one.text for one in (changelog.preamble, *changelog.sections)) == text
        added = add_entry(text, chance.choice(["Added", "Changed", "Fixed"]), archive_text("FIX-001", "New"))
        assert parse_changelog(added).archives("FIX-001")
        assert remove_entry(added, "FIX-001") == text


@pytest.mark.parametrize(
    ("news", "last", "version"),
    [
        ("### Fixed\n\n- A.", None, "0.1.0"),
        ("### Fixed\n\n- A.", "1.2.3", "1.2.4"),
        ("### Added\n\n- A.", "v1.2.3", "1.3.0"),
        ("### Removed\n\n- A.", "1.2.3", "2.0.0"),
        ("### Removed\n\n- A.", "0.2.3", "0.3.0"),
        ("### Fixed\n\n- A. BREAKING\n  CHANGE: b.", "1.2", "2.0.0"),
        ("### Fixed\n\n" + entry("FIX-001", kind="fix!"), "1.2.3", "2.0.0"),
        *(
            (f"### Changed\n\n- {text}", "1.2.3", "2.0.0")
            for text in (
                "**Breaking:** a.",
                "**Breaking**: a.",
                "__Breaking change__ a.",
                "**UI (breaking):** a.",
                "**UI:** **Breaking:** a.",
                r"\[breaking\] A.",
                "⚠️ Breaking - a.",
                "BREAKING a.",
                "A (breaking change).",
                "A.\n  - Breaking: b.",
                "**TASK-001** (chore): Breaking: a. Validated: `pytest`.",
            )
        ),
        *(
            (f"### Changed\n\n- {text}", "1.2.3", "1.2.4")
            for text in (
                "Breaking a line keeps its indent.",
                "Stop `BREAKING CHANGE` from breaking the parser.",
                "**Non-breaking:** a.",
                "A (not a breaking change).",
                "NON-BREAKING: a.",
                "Keep links from breaking.",
                "Mend _breaking_news_ and `(breaking)`.",
            )
        ),
        *(
            (f"### {heading}\n\n- A.", "1.2.3", version)
            for version, headings in {
                "2.0.0": [
                    "Major Changes",
                    "⚠ BREAKING CHANGES",
                    "Incompatible changes",
                    "Removals",
                ],
                "1.3.0": ["Minor Changes", "Deprecated", "Deprecations", "✨ New features"],
                "1.2.4": ["Patch Changes", "Non-breaking changes", "Minor fixes", "Security"],
            }.items()
            for heading in headings
        ),
        ("### Major Changes\n\n#### Parser\n\n- A.", "1.2.3", "2.0.0"),
        ("### Breaking changes\n\nThe parser returns an object.", "1.2.3", "2.0.0"),
        ("### Breaking changes\n\nNone.\n\n### Fixed\n\n- A.", "1.2.3", "1.2.4"),
        ("### Changed\n\n- **Breaking:** a.", "0.2.3", "0.3.0"),
        ("### Added\n\n- A.", "2.0.0-rc.1", "2.0.0"),
        ("### Fixed\n\n- A.", "1.0.1\n\n## 2.0.0", "2.0.1"),
        *(
            ("### Added\n\n- A.", releases.replace("; ", "\n\n## "), version)
            for releases, version in {
                "25.1.0 - 2025-03-01; 24.2.0 - 2024-09-01; 24.1.0 - 2024-03-01": "27.1.0",
                "27.0.1 - 2027-02-01; 27.0 - 2027-01-09; 26.0 - 2026-05-01": "27.1.0",
                "26.10.0 - 2026-10-07; 26.8.0 - 2026-08-02": "27.3.0",
                "2027.03.0 - 2027-03-01": "2027.03.1",
                "2026.11.20 - 2026-11-20": "2027.3.2",
                "2027.03.02 - 2027-03-02": "2027.03.02.1",
                "2026.04; 2026.01": "2027.03",
                "2026-11-20; 2026-10-01": "2027-03-02",
                "25.1.0 - 2025-06-01; 25.0.0 - 2025-02-01; 24.0.0 - 2023-03-01": "25.2.0",
            }.items()
        ),
    ],
)
def test_propose_version(news, last, version):
    changelog = parse_changelog(log(news, *([f"## {last}"] if last else [])))
    assert propose_version(changelog, "2027-03-02") == version


def test_versions_are_ordered_as_semver_and_pep_440_have_it():
    for versions in (
        "1.0.dev2 1.0.dev10 1.0a1.dev1 1.0a1 1.0b2 1.0rc1 1.0 1.0.post1.dev1 1.0.post1 1.1.dev0",
        "1.0.0-alpha 1.0.0-alpha.1 1.0.0-beta.2 1.0.0-beta.11 1.0.0-dev 1.0.0-rc.1 1.0.0",
    ):
        assert all(older < newer for older, newer in pairwise(map(version_order, versions.split())))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "## Unreleased|### Added|- A.|### Fixed|- B.|## 1.0.0|#### Bug Fixes|- C.|#### ✨ Features|- D.",
            "## Unreleased|## 1.1.0|#### ✨ Features|- A.|#### Bug Fixes|- B.|## 1.0.0|#### Bug Fixes|- C.|",
        ),
        ("## Unreleased|- A.|## 1.0.1|- B.|# 1.0.0|- C.", "## Unreleased|# 1.1.0|- A.|## 1.0.1|"),
        ("## v1.1.0-dev|- A.|## v1.0.0|- B.", "## Unreleased|## v1.1.0|- A.|## v1.0.0|"),
        ("## Unreleased|- A.|## March 1, 2026|- B.", "## Unreleased|## March 2, 2027|- A.|"),
        (
            "## [Unreleased]|- A.|## [1.0.0]|[1.0.0]: /o/r/releases/tag/v1.0.0",
            "## [Unreleased]|## [1.1.0]|- A.|## [1.0.0]|[Unreleased]: /o/r/compare/v1.1.0...HEAD\n[1.1.0]: ",
        ),
    ],
)
def test_a_release_follows_the_file(before, after):
    text = before.replace("|", "\n\n") + "\n"
    version = "2027-03-02" if "March" in text else "1.1.0"
    assert release(text, version, "2027-03-02").startswith(after.replace("|", "\n\n"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[1.0.0] - 2026-01-15 [YANKED]", "[1.1.0] - 2027-03-02"),
        ("v1.0.0 (2026/01/15) - The big one", "v1.1.0 (2027/03/02)"),
        ("1.0.0 (15th January, 2026)", "1.1.0 (2nd March, 2027)"),
        ("Version 1.0.0 (Jan 15, 2026)", "Version 1.1.0 (Mar 2, 2027)"),
        ("**1.0.0**", "**1.1.0**"),
        ("[1.0.0](/compare/v0.9.0...v1.0.0) (2026-01-15)", "[1.1.0](/compare/v1.0.0...v1.1.0) (2027-03-02)"),
    ],
)
def test_a_release_is_headed_like_the_last(old, new):
    assert release(log("- A.", f"## {old}"), "1.1.0", "2027-03-02") == log(f"## {new}", "- A.", f"## {old}")


def test_a_release_gets_its_link_line():
    tag = "[1.0.0]: https://example.com/tag/v1.0.0"
    assert release(log("- A.", OLD, f"{LINK}\n{tag}"), "1.1.0", "2027-03-02") == log(
        "## [1.1.0] - 2027-03-02",
        "- A.",
        OLD,
        f"{LINK.replace('1.0.0', '1.1.0')}\n[1.1.0]: https://example.com/compare/v1.0.0...v1.1.0\n{tag}",
    )


def test_a_release_goes_below_every_open_section():
    later = "## 2.0.0 - TBD\n\n- B."
    released = release(log("- A.", later, OLD), "1.1.0", "2027-03-02")
    assert released == log(later, "## [1.1.0] - 2027-03-02", "- A.", OLD)
