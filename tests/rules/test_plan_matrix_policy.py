"""The PH, R and S rules on changes that the case files do not cover."""

import json

import pytest
from scratch import EMPTY_CHANGELOG, EMPTY_TREE

from todo_lint.repo.change import Change
from todo_lint.repo.settings import Settings
from todo_lint.repo.snapshot import Edited, Folder
from todo_lint.rules import matrix, phase_plan

ARCHIVE = (
    EMPTY_CHANGELOG
    + "\n### Added\n\n- **FEAT-009** (feat): Old. Validated: `pytest`. Includes: FEAT-009.1.\n"
)


def plan(*bodies):
    """Each body is boxes joined by commas. The nth phase's heading is on line 3 + 4(n-1) + boxes above."""
    text = "# TODO — Ledger\n"
    for label, body in enumerate(bodies, 1):
        text += f"\n## Phase {label}: Stage {label}\n> Goal: done\n\n"
        text += "".join(f"- {box}\n" for box in body.split(", "))
    return {".claude/TODO.md": text}


def tree(*tasks):
    """Each task is an ID, then the IDs it depends on."""
    text = EMPTY_TREE + "\n"
    for task_id, *depends in map(str.split, tasks):
        indent = "  " * task_id.count(".")
        text += f"{indent}- [ ] **{task_id}** · {'' if indent else 'P1 · '}mid · Work\n"
        text += f"{indent}  - Done when: it works; `pytest`\n"
        text += f"{indent}  - Links: Depends: {', '.join(depends)}\n" * bool(depends)
    return {"TODO.md": text}


def reworded(files, old, new):
    return {path: text.replace(old, new) for path, text in files.items()}


@pytest.fixture
def judged(tmp_path):
    def run(family, files, *befores):
        after, *others = (
            Edited(Folder(str(tmp_path), Settings()), {"CHANGELOG.md": ARCHIVE, **one})
            for one in (files, *befores)
        )
        return [f"{one.rule}:{one.line} {one.severity}" for one in family.check(Change(after, others))]

    return run


EARLY = plan("[ ] a", "[x] b, [ ] c")


@pytest.mark.parametrize(
    ("files", "befores", "expected"),
    [
        (EARLY, [], ["PH2:11 error"]),
        (EARLY, [{}], ["PH2:11 error"]),
        (EARLY, [EARLY], ["PH2:11 warning"]),
        (reworded(EARLY, "] b", "] bee"), [EARLY], ["PH2:11 warning"]),
        (reworded(EARLY, "Phase 2", "Phase 3"), [EARLY], ["PH2:11 warning"]),
        (plan("[ ] a", "[x] b, [x] c"), [EARLY], ["PH2:12 error"]),
        (plan("[ ] a", "[x] b, [ ] c, [x] new"), [EARLY], ["PH2:13 error"]),
        (plan("[ ] a", "[x] b"), [plan("[x] a", "[x] b")], ["PH2:11 error"]),
        (plan("[ ] FIX-001", "[x] b") | tree("FIX-001"), [plan("[x] a", "[x] b")], ["PH2:11 warning"]),
        (
            plan("[x] a, [ ] z", "[x] b"),
            [plan("[x] a", "[x] b"), plan("[x] a, [ ] z", "[ ] b")],
            ["PH2:12 warning"],
        ),
        (plan("[ ] a", "[x] b, [x] c", "[x] d"), [], ["PH2:11 error", "PH2:17 error"]),
        (plan("[-] a, [ ] ~~b~~", "[x] c"), [], []),
        (plan("[ ] a", "[x] FEAT-009, [x] FEAT-009.1, [-] b"), [], []),
        (plan("[ ] FEAT-009", "[x] b"), [], ["PH5:6 warning"]),
        (plan("[ ] a", "[x] FIX-001") | tree("FIX-001"), [], ["PH4:11 error"]),
        (plan("[x] FIX-001") | tree("FIX-001"), [plan("[x] FIX-001") | tree("FIX-001")], ["PH4:6 warning"]),
        (plan("[x] FIX-001.1") | reworded(tree("FIX-001", "FIX-001.1"), "  - [ ]", "  - [x]"), [], []),
        (plan("[ ] FIX-404, [-] FIX-405"), [], ["PH5:6 warning"]),
        (reworded(EARLY, "Phase 1", "Phase 3"), [], ["PH1:8 error"]),
        (reworded(EARLY, "## Phase 2", "# Site\n## Phase 1"), [], []),
        (reworded(plan("[ ] a"), "] a", "] a\n## Phase 1 notes"), [], []),
        (reworded(plan("[ ] a"), "] a", "] a\n### Phase 1b\n### Phase 1a"), [], ["PH1:8 error"]),
        (reworded(plan("[ ] a"), "done", "done | Depends: Phase 1"), [], ["PH3:4 error"]),
        (reworded(plan("[ ] a"), "done", "done | Depends: Phase 0"), [], ["PH3:4 error"]),
        (reworded(plan("[] a"), "TODO — ", ""), [], ["PH6:1 warning", "PH6:6 warning"]),
        (reworded(plan("a"), ": Stage 1", ""), [], ["PH6:3 warning"]),
    ],
)
def test_phases(judged, files, befores, expected):
    assert judged(phase_plan, files, *befores) == expected


@pytest.mark.parametrize(
    ("tasks", "is_fault"),
    [
        (["FIX-001 FIX-003", "FIX-002", "FIX-003 FIX-002"], True),
        (["FIX-001", "FIX-001.1 FIX-002", "FIX-002"], True),
        (["FIX-001 FIX-002.1", "FIX-002", "FIX-002.1"], True),
        (["FIX-001 FIX-003", "FIX-002 FIX-001", "FIX-003 FIX-001"], False),
        (["FIX-001 FEAT-009", "FIX-002"], False),
    ],
)
def test_dependencies_between_tasks(judged, tasks, is_fault):
    assert judged(phase_plan, plan("[ ] FIX-001", "[ ] FIX-002") | tree(*tasks)) == ["PH3:6 error"] * is_fault


def test_fix_sorts_by_tasks_and_leaves_a_cycle(folder):
    files = plan("[ ] FIX-001", "[ ] FIX-002") | tree("FIX-001 FIX-002", "FIX-002")
    folder.write(files)
    assert folder.lint("phases", "--fix") == []
    assert folder.read(".claude/TODO.md").startswith("# TODO — Ledger\n\n## Phase 1: Stage 2\n")

    cycle = reworded(files, "2\n> Goal: done", "2\n> Goal: done\n> Depends: Phase 1")
    folder.write(cycle)
    assert [(one["rule"], one["fixable"]) for one in folder.lint("phases", "--fix")] == [("PH3", False)]
    assert folder.read(".claude/TODO.md") == cycle[".claude/TODO.md"]


def table(*rows, path="docs/RTM.md"):
    head = "## RTM\n\n| Req | Requirement | Tasks | Verification |\n|---|---|---|---|\n"
    return tree("FIX-001") | {path: head + "".join(f"| {req} | a | {tasks} | |\n" for req, tasks in rows)}


@pytest.mark.parametrize(
    ("files", "befores", "expected"),
    [
        (table(("A", "FIX-001, FEAT-009"), ("B", ""), ("", "JIRA-1"), ("", "")), [], []),
        (table(("A", "FIX-404, FEAT-009"), path="README.md"), [], ["R1:5 error"]),
        (table(("A", "FEAT-009.1")), [], ["R2:5 error"]),
        (table(("A", ""), ("a", "")), [], ["R3:6 error"]),
        (
            table(("B", "FIX-404"), ("A", "FIX-404")),
            [table(("A", "FIX-404"))],
            ["R1:5 error", "R1:6 error"],
        ),
        (table(("A", "FEAT-009")), [table(("A", "FEAT-009")) | {"CHANGELOG.md": ""}], ["R2:5 error"]),
        ({"docs/RTM.md": "<" * 7 + " HEAD\n"}, [], ["H3:1 error"]),
    ],
)
def test_matrix(judged, files, befores, expected):
    assert judged(matrix, files, *befores) == expected


def policy(schema):
    text = schema if isinstance(schema, str) else json.dumps(schema)
    return {".todo-lint.toml": 'schema = "policy.json"\n', "policy.json": text}


NEEDS_REF = {"tasks": {"items": {"description": "link the design", "required": ["ref"]}}}


def test_a_policy_is_reported_where_it_is_broken(folder):
    parts = NEEDS_REF | {
        "phases": {"items": {"properties": {"boxes": {"items": {"required": ["task"]}}}}},
        "changelog": {"items": {"properties": {"entries": {"items": {"required": ["docs", "ref"]}}}}},
    }
    folder.write(policy({"properties": parts}) | tree("FIX-001") | plan("[ ] a") | {"CHANGELOG.md": ARCHIVE})
    found = folder.lint()
    assert [(one["path"], one["line"]) for one in found] == [
        ("TODO.md", 5),
        ("CHANGELOG.md", 7),
        (".claude/TODO.md", 6),
    ]
    assert found[0]["message"] == "FIX-001 breaks policy.json: 'ref' is a required property"
    assert found[0]["hint"] == "link the design"


def test_an_old_breach_of_a_policy_is_an_error_too(repo):
    repo.commit(policy({"properties": NEEDS_REF}) | tree("FIX-001"))
    repo.write(tree("FIX-002", "FIX-001"))
    found = repo.lint("tree")
    assert [(one["line"], one["severity"]) for one in found] == [(5, "error"), (7, "error")]


@pytest.mark.parametrize(
    ("schema", "reason"),
    [
        ("{", "not JSON"),
        ({"type": "tsak"}, "at $.type"),
        ({"$ref": "#"}, "leads back"),
        ({"$ref": "other.json"}, "other.json cannot be resolved"),
        ({"$ref": "URI"}, "other.json cannot be resolved"),
    ],
)
def test_an_unusable_schema_is_a_usage_error(folder, schema, reason):
    files = reworded(policy(schema), "URI", (folder.path / "other.json").as_uri())
    folder.write(files | tree("FIX-001") | {"other.json": "{}"})
    done = folder.run("todo-lint")
    assert done.returncode == 2
    assert "the schema policy.json cannot be used" in done.stderr and reason in done.stderr
