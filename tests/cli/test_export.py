import json
import tomllib

import pytest
from jsonschema import Draft202012Validator
from scratch import PROJECT

from todo_lint.check.schemas import load_schema
from todo_lint.cli.lint_arguments import SCHEMAS
from todo_lint.repo.export import export_document
from todo_lint.repo.settings import Settings
from todo_lint.repo.snapshot import Edited, Folder

FILES = {
    "TODO.md": """\
# Active Backlog

## Lanes

- billing: invoices

## Task Tree

- [ ] **FEAT-007** · P1 · mid · Export \\*all\\*
  - Done when: it exports; `pytest a`; regression: `pytest`
  - Links: Depends: TASK-003 · Lane: billing
  - [!] **FEAT-007.1** · low · Header
    - Done when: it matches; `pytest b`
    - Blocked: no manual → n/a (manual) → find it
""",
    "CHANGELOG.md": "## [1.0.0] - 2026-01-31\n\n### Changed\n\n"
    "- **TASK-003** (chore): Store. Validated: `tox`.\n",
    ".claude/TODO.md": "## Phase 1: Export\n> Goal: sent\n\n- [ ] FEAT-007 Export\n",
}


def faults(name, document):
    return [error.message for error in Draft202012Validator(load_schema(name)).iter_errors(document)]


def test_export(folder):
    folder.write(FILES)
    document = json.loads(folder.run("todo-lint", "export").stdout)
    assert faults("export", document) == []
    root, child = document["tasks"]
    assert (root["title"], root["lane"], root["children"]) == ("Export *all*", "billing", ["FEAT-007.1"])
    assert (child["line"], child["status"], child["blocked"]["action"]) == (12, "blocked", "find it")
    assert "ref" not in root and "priority" not in child
    assert document["changelog"][0]["entries"][0]["validated"] == ["tox"]
    assert document["phases"][0]["boxes"] == [
        {"line": 4, "status": "open", "text": "FEAT-007 Export", "task": "FEAT-007"}
    ]


def test_every_case_exports_within_the_schema(tmp_path):
    for path in (PROJECT / "tests/cases").glob("*.toml"):
        for case in tomllib.loads(path.read_text("utf-8"))["case"]:
            texts = {name: text for name, text in case["files"].items() if text}
            files = Edited(Folder(str(tmp_path), Settings()), texts)
            assert faults("export", export_document(files)) == [], case["name"]


def test_a_damaged_file_is_not_exported_as_an_empty_one(folder):
    folder.write({"TODO.md": b"caf\xe9\n"})
    done = folder.run("todo-lint", "export")
    assert (done.returncode, done.stdout) == (1, "") and "H2" in done.stderr


@pytest.mark.parametrize("name", SCHEMAS)
def test_each_schema_is_printed_and_valid(folder, name):
    schema = json.loads(folder.run("todo-lint", "schema", name).stdout)
    Draft202012Validator.check_schema(schema)
    assert schema == load_schema(name) and faults(name, {"unknown": 1})


def test_an_unknown_schema(folder):
    done = folder.run("todo-lint", "schema", "task")
    assert done.returncode == 2 and "tasks" in done.stderr


def test_real_findings_fit(folder):
    folder.write(FILES | {"TODO.md": FILES["TODO.md"].replace("TASK-003", "TASK-030")})
    findings = folder.lint()
    assert {one["severity"] for one in findings} == {"error", "warning"}
    assert faults("findings", {"findings": findings}) == []


def test_the_skills_example_fits():
    skill = (PROJECT / "skills/todo-flow/SKILL.md").read_text("utf-8")
    assert faults("tasks", json.loads(skill.partition("<<'JSON'")[2].partition("\nJSON\n")[0])) == []
    assert faults("tasks", {"tasks": [{"title": "A", "children": [{"title": "B", "runs": "tox"}]}]})
