import pytest
from scratch import EMPTY_CHANGELOG, lines_run
from trees import chain

from todo_lint.check.run import run_checks
from todo_lint.formats.tree.edit import update
from todo_lint.formats.tree.parse import parse_tree
from todo_lint.repo.change import Change
from todo_lint.repo.settings import Settings
from todo_lint.repo.snapshot import Folder
from todo_lint.rules import advice, task_tree
from todo_lint.rules.samples import task, tree

PAGE = {"docs/a b.md": "# Größe & `CSV`\n\n## Notes\n\n## Notes\n\nSee REQ-7.\n", "src/__init__.py": ""}


def findings(folder, files):
    folder.write(files)
    change = Change(Folder(str(folder.path), Settings()))
    return [finding for family in (task_tree, advice) for finding in family.check(change)]


def brief(found):
    return sorted(f"{finding.rule}:{finding.line}" for finding in found)


def needs(task_id, *others):
    return task(task_id, f"Links: Depends: {', '.join(others)}")


def archive(entry):
    return {"CHANGELOG.md": f"{EMPTY_CHANGELOG}\n### Added\n\n- **FEAT-001** (feat): {entry}\n"}


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [
        ([task("FEAT-001", marker="/"), task("FEAT-001.1", marker="/")], ["I1:7"]),
        ([task("FEAT-001", marker="/"), task("FEAT-001.1", marker="x")], []),
        ([task("FEAT-001", marker="/"), task("FEAT-001.1", marker="v")], ["I3:7"]),
        ([task("FEAT-001", marker="x"), task("FEAT-001.1")], ["I8:5"]),
        ([task("FEAT-001"), task("FEAT-001.1")] * 2, ["I2:9"]),
        ([task("FEAT-001"), task("FEAT-001.1"), task("FEAT-001.1")], ["I2:9"]),
        ([task("FEAT-001", size="L")], ["I8:5"]),
        ([task("FEAT-001", size="L"), task("FEAT-001.1", "State: next: decompose", size="XL")], ["I8:5"]),
        ([task("FEAT-001", "Links: Depends: FIX-009 · From: FIX-009")], ["I7:7"]),
        ([needs("FEAT-001", "FEAT-001")], ["I9:5"]),
        ([task("FEAT-001"), task("FEAT-001.1"), needs("FEAT-001.2", "FEAT-001.1")], []),
        (
            [
                task("FEAT-001"),
                needs("FEAT-001.1", "FIX-002.1"),
                task("FIX-002"),
                task("FIX-002.1"),
                needs("FIX-002.2", "FEAT-001.1"),
            ],
            ["I9:5"],
        ),
        (
            [needs(f"FIX-00{one}", f"FIX-00{other}") for one, other in ("12", "21", "34", "43", "51")],
            ["I9:11", "I9:5"],
        ),
        ([task("FEAT-001", "Links: Lane: main")], []),
        ([needs("FEAT-001", "FIX-002"), "<!--\n", task("FIX-002")], ["I3:8"]),
        ([task("FEAT-001", "State: next: build; attempts 9/3; tier: low")], ["I3:7"]),
        ([task("FEAT-001"), task("FIX-0001")], ["W11:7"]),
    ],
)
def test_findings(folder, tasks, expected):
    assert brief(findings(folder, tree(*tasks))) == expected


@pytest.mark.parametrize(
    ("title", "criteria", "warned"),
    [
        ("Rotate API tokens", "a new one is issued", True),
        ("Add OAuth2", "users get in", True),
        ("Encrypt backups", "it works", True),
        ("Fix the authorization header", "a guest is Denied", False),
        ("Credit the author of the tokenizer", "it works", False),
        ("Add login", "로그인이 된다", False),
        ("Add login", "die Anmeldung funktioniert", False),
    ],
)
def test_negative_cases(folder, title, criteria, warned):
    files = tree(task("FEAT-001", title=title, done_when=f"{criteria}; `pytest tests/invalid`"))
    assert brief(findings(folder, files)) == ["W5:6"] * warned


@pytest.mark.parametrize(
    ("ref", "warned"),
    [
        ("docs/a b.md#größe--csv", False),
        ("./docs/a%20b.md#notes-1", False),
        ("docs/a b.md#notes-2", True),
        ("[the page](docs/a%20b.md#req-7)", False),
        ("docs/a b.md#L3-L5", False),
        ("src/**init**.py:12", False),
        ("docs/", False),
        ("https://example.com/none#none", False),
        ("../elsewhere.md", False),
        ("docs/none.md#notes", True),
    ],
)
def test_refs(folder, ref, warned):
    assert brief(findings(folder, tree(task("FEAT-001", f"Links: Ref: {ref}")) | PAGE)) == ["W8:7"] * warned


@pytest.mark.parametrize(
    ("entry", "fixable"),
    [
        ("Export invoices. Validated: `pytest tests/export`. Includes: FEAT-001.1.", True),
        ("Export invoices. Validated: `pytest tests/export`.", False),
        ("Export invoices. Validated: `pytest`. Includes: FEAT-001.1.", False),
        ("Import invoices. Validated: `pytest tests/export`. Includes: FEAT-001.1.", False),
    ],
)
def test_only_an_interrupted_drain_is_fixed(folder, entry, fixable):
    [finding] = findings(folder, tree(task("FEAT-001"), task("FEAT-001.1")) | archive(entry))
    assert (finding.rule, bool(finding.fix), "renumber" in finding.hint) == ("I5", fixable, not fixable)


@pytest.mark.parametrize(
    ("typed", "meant"), [("TASK-030", "TASK-003"), ("FIX-031", "TASK-031"), ("FEAT-002", "FEAT-001")]
)
def test_a_mistyped_link_gets_a_suggestion(folder, typed, meant):
    files = tree(task("TASK-003"), task("TASK-031"), needs("FIX-500", typed)) | archive("Export.")
    assert [finding.hint for finding in findings(folder, files)] == [f"did you mean {meant}?"]


@pytest.mark.parametrize(("blank_lines", "expected"), [(114, []), (115, ["I4:123"])])
def test_state_and_wrapped_lines_do_not_count(folder, blank_lines, expected):
    files = tree(task("FEAT-001", "State: no git", title="Export\n  invoices"), "\n" * blank_lines)
    assert brief(findings(folder, files)) == expected


def test_a_chain_of_ten_times_the_length_takes_about_ten_times_the_work(folder):
    def check(length):
        found = findings(folder, {"TODO.md": chain(length)})
        assert [finding.message.count("→") for finding in found if finding.rule == "I9"] == [length]

    check(3)  # the first call also loads modules
    assert 12 * lines_run(check, 200) > lines_run(check, 2_000)


def blocked(lines):
    return task("FEAT-001", f"Blocked: red → `pytest` {' / '.join(['error'] * lines)} → look", marker="!")


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [
        ([blocked(5)], []),
        ([blocked(6)], ["I3:7"]),
        ([task("FEAT-001", done_when="it works; `pytest`, `ruff check")], ["I3:6"]),
        ([task("FEAT-001", done_when="it works; `pytest a`; regression: pytest")], ["I3:6"]),
        ([needs("FEAT-001", "FEAT-001.2"), task("FEAT-001.1"), task("FEAT-001.2")], []),
        (
            [
                task("FEAT-001"),
                needs("FEAT-001.1", "FEAT-001.2.1"),
                needs("FEAT-001.2", "FEAT-001.1"),
                task("FEAT-001.2.1"),
            ],
            ["I9:7"],
        ),
    ],
)
def test_what_would_never_run(folder, tasks, expected):
    assert brief(findings(folder, tree(*tasks))) == expected


def test_a_long_error_is_written_as_five_lines():
    value = ("red", " / ".join("abcdefg"), "look")
    written = parse_tree(update(tree(blocked(1))["TODO.md"], "FEAT-001", blocked=value))
    assert written.faults == [] and written.tasks[0].blocked == value


def test_a_formatters_wide_indents_are_put_back(folder):
    proper = tree(task("FEAT-001"), task("FEAT-001.1"))["TODO.md"]
    folder.write({"TODO.md": proper.replace("  ", "    ").replace("- ", "-   ")})
    assert folder.lint("--fix") == [] and folder.read("TODO.md") == proper


def test_only_the_tasks_in_focus_have_their_commands_judged(folder):
    folder.write(tree(*(task(name, done_when="ok; `true`") for name in ("FEAT-001", "FIX-002"))))
    change = Change(Folder(str(folder.path), Settings()))
    change.focus = {"FIX-002"}
    assert brief(run_checks(change)) == ["I3:8"]
