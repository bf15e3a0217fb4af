import json
import os
import shutil
import sys
from importlib.metadata import version

import pytest
from projects import ShellProject
from scratch import EMPTY_CHANGELOG, EMPTY_TREE, PROJECT, Scratch

from todo_lint.formats.changelog.model import parse_changelog
from todo_lint.formats.progress import Progress
from todo_lint.formats.tree.parse import parse_tree

PLAN = ".claude/TODO.md"
TREE = f"""{EMPTY_TREE}
- [ ] **FEAT-007** · P1 · mid · L · Export invoices
  - Done when: a month exports; `pytest tests/export`
  - [x] **FEAT-007.1** · low · S · Write the header
    - Done when: columns match; `pytest tests/header`
  - [/] **FEAT-007.2** · mid · M · Stream the rows
    - Done when: memory stays flat; `pytest tests/rows`
- [!] **FIX-008** · P0 · mid · Round tax
  - Done when: totals match; `pytest tests/tax`
  - Blocked: rates unknown → n/a (manual) → get the table
"""
FILES = {
    "TODO.md": TREE,
    "CHANGELOG.md": f"{EMPTY_CHANGELOG}\n### Changed\n\n- A plain entry.\n"
    "- **TASK-003** (chore): Store. Validated: `pytest`. Includes: TASK-003.1, TASK-003.1.1, TASK-003.2.\n"
    "\n## [1.0.0] - 2026-01-31\n\n### Added\n\n- **FEAT-001** (feat): Start. Validated: `pytest`.\n",
    PLAN: "# TODO — Ledger\n\n## Phase 1: Storage\n> Goal: saved\n\n- [x] TASK-003 Store\n\n"
    "## Phase 2: Export\n> Goal: sent\n\n- [x] Pick a format\n- [-] Fax it\n- [ ] FEAT-007 Export\n",
}
LINE = "Phase 2/2 Export 1/2 · FEAT-007.2 · [######!!--] 3/5\n"
STALE = {PLAN: FILES[PLAN].replace("[x] TASK", "[ ] TASK")}
BROKEN = {"TODO.md": TREE.replace("· P0", "· P9")}


@pytest.fixture
def project(repo):
    repo.commit(FILES | {"README.md": "# Ledger\n\nTests: `pytest`\n"})
    repo.git("switch", "-qc", "work")
    return repo


def event(project, name, path=None, **fields):
    place = {"file_path": str(project.path / path)} if path else {}
    fields |= {"tool_name": "Edit", "tool_input": place} if name == "PostToolUse" else place
    return json.dumps({"hook_event_name": name, "cwd": str(project.path)} | fields)


def hook(project, *args, **fields):
    """Run from elsewhere, since only the event says where the agent is."""
    return Scratch(project.path.parent).run("todo-lint", "claude", stdin=event(project, *args, **fields))


@pytest.mark.parametrize(("name", "path"), [("PostToolUse", "CHANGELOG.md"), ("FileChanged", PLAN)])
def test_archived_tasks_are_ticked_once(project, name, path):
    project.write(STALE)
    done = hook(project, name, path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert project.read(PLAN) == FILES[PLAN]
    written = (project.path / PLAN).stat().st_mtime_ns
    hook(project, name, path)
    assert (project.path / PLAN).stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("name", "path", "fields", "status"),
    [
        ("PostToolUse", "TODO.md", {}, 2),
        ("PostToolUse", "docs/plans/PROJECT.md", {}, 2),
        ("PostToolUse", "src/app.py", {}, 0),
        ("PostToolUse", "vendor/TODO.md", {}, 0),
        ("FileChanged", "TODO.md", {}, 0),
        ("Stop", None, {"stop_hook_active": False}, 2),
        ("Stop", None, {"stop_hook_active": True}, 0),
        ("Notification", None, {}, 0),
    ],
)
def test_who_hears_of_an_error(project, name, path, fields, status):
    project.write(BROKEN)
    done = hook(project, name, path, **fields)
    assert (done.returncode, done.stdout) == (status, "")
    assert ("TODO.md:11" in done.stderr and "hint:" in done.stderr) == bool(status)


def test_the_readme_is_backlog_only_for_its_own_lines(project):
    for readme, status in (("# Ledger\n\nTests: `tox`\n", 2), ("# Books\n\nTests: `pytest`\n", 0)):
        project.write(BROKEN | {"README.md": readme})
        assert hook(project, "PostToolUse", "README.md").returncode == status


def test_an_edit_is_judged_in_its_own_worktree(project):
    other = Scratch(project.path.parent / "other")
    project.git("worktree", "add", "-q", str(other.path), "-b", "other")
    other.write(BROKEN)
    assert hook(project, "PostToolUse", "../other/TODO.md").returncode == 2
    assert hook(project, "Stop").returncode == 0


def test_files_named_in_the_settings_outside_git(folder):
    folder.write(FILES | {"TODO.md": "", "work/tasks.txt": BROKEN["TODO.md"]})
    folder.write({".todo-lint.toml": '[files]\ntree = "work/tasks.txt"\n'})
    assert "work/tasks.txt:11" in hook(folder, "PostToolUse", "work/tasks.txt").stderr
    assert folder.run("todo-lint", "statusline").stdout == LINE


def test_many_errors_fit_the_output_cap(project):
    project.write({"TODO.md": TREE + "".join(f"- [ ] **FIX-{n}** · P1 · mid · A\n" for n in range(100, 200))})
    done = hook(project, "Stop")
    assert done.returncode == 2 and "more;" in done.stderr and len(done.stderr) < 10_000


def test_session_start(project):
    reply = json.loads(hook(project, "SessionStart", source="startup").stdout)["hookSpecificOutput"]
    assert reply["hookEventName"] == "SessionStart"
    assert str(project.path.resolve() / PLAN) in reply["watchPaths"]
    assert reply["additionalContext"].split("\n") == [
        "Phase 2/2 Export 1/2 · goal: sent",
        "Progress: [######!!--] 3/5 leaves · 1 active · 1 blocked"
        " · 2 roots open · 1 archived in [Unreleased]",
        "Active task: FEAT-007.2 Stream the rows",
        "Done when: memory stays flat; `pytest tests/rows`",
        f"Work in {project.path}. There, `todo-flow resume` shows what is done and what is next.",
    ]


@pytest.mark.parametrize("stdin", ["", "{", "[1]", '{"hook_event_name": 3, "cwd": [], "workspace": 1}'])
def test_input_that_is_no_event(project, stdin):
    done = project.run("todo-lint", "claude", stdin=stdin)
    assert done.returncode == 1 and "no hook event" in done.stderr
    assert project.run("todo-lint", "statusline", stdin=stdin).stdout == LINE


@pytest.mark.parametrize(
    ("files", "line"),
    [
        ({"src/app.py": ""}, LINE),
        ({PLAN: None}, "FEAT-007.2 · [######!!--] 3/5\n"),
        ({"TODO.md": b"\xff"}, "TODO.md unreadable · Phase 2/2 Export 1/2\n"),
        ({".todo-lint.toml": "[files]\ntree = 1"}, "backlog unreadable: run todo-lint\n"),
        (dict.fromkeys(FILES), "no backlog\n"),
    ],
)
def test_the_status_line_never_fails(project, files, line):
    project.write(files)
    stdin = json.dumps({"workspace": {"current_dir": str(project.path / "src")}})
    done = Scratch(project.path.parent).run("todo-lint", "statusline", stdin=stdin)
    assert (done.returncode, done.stdout, done.stderr) == (0, line, "")


@pytest.mark.parametrize(
    ("markers", "bar"),
    [
        ("", "[----------] 0/0"),
        ("x" * 99 + " ", "[#########-] 99/100"),
        ("!" + " " * 99, "[!---------] 0/100"),
    ],
)
def test_the_bar_rounds_towards_caution(markers, bar):
    tasks = "".join(f"- [{marker}] **FIX-{n}** · P1 · mid · A\n" for n, marker in enumerate(markers, 100))
    assert Progress(parse_tree(EMPTY_TREE + tasks).roots, parse_changelog("")).bar == bar


@pytest.mark.parametrize(("command", "also"), [("claude", ["todo_lint.formats"]), ("statusline", [])])
def test_the_frequent_calls_import_nothing_slow(project, command, also):
    project.write({".todo-lint.toml": "max-lines = 200\n"})
    script = "import sys; from todo_lint.cli.lint import main; main(); print(*sys.modules, file=sys.stderr)"
    stdin = event(project, "PostToolUse", "src/app.py")
    done = project.run(sys.executable, "-S", "-c", script, command, stdin=stdin, PYTHONPATH=str(PROJECT))
    loaded = set(done.stderr.split())
    assert f"todo_lint.cli.{command}" in loaded
    assert not loaded & {"subprocess", "tomllib", "typing", "argparse", "pathlib", "todo_lint.rules", *also}


def test_the_status_line_is_kept_until_a_file_changes(project):
    script = "import sys; from todo_lint.cli.lint import main; main(); print(*sys.modules, file=sys.stderr)"

    def run():
        done = project.run(sys.executable, "-c", script, "statusline")
        return done.stdout, "todo_lint.formats.tree.parse" in done.stderr.split()

    assert [run(), run()] == [(LINE, True), (LINE, False)]
    kept = project.path / ".git/todo-lint-statusline"
    kept.write_bytes(kept.read_bytes()[:-9])
    assert run() == (LINE, True)
    for name, old, new in (
        ("TODO.md", "[x]", "[ ]"),
        ("CHANGELOG.md", "3.1.1", "3.11 "),
        (PLAN, "[-]", "[x]"),
    ):
        before, times = run()[0], (project.path / name).stat()
        project.write({name: FILES[name].replace(old, new)})  # with its size and its time as they were
        os.utime(project.path / name, ns=(times.st_atime_ns, times.st_mtime_ns))
        assert run()[0] != before


def test_stop_mentions_an_unfinished_task_and_holds_nobody_for_it(project):
    done = hook(project, "Stop")
    assert done.returncode == 0 and json.loads(done.stdout)["systemMessage"].startswith("FEAT-007.2 is not")
    project.write(BROKEN)
    assert "FEAT-007.2 is not finished" in hook(project, "Stop").stderr
    project.write(FILES)
    assert (
        project.run("todo-lint", "claude", stdin=event(project, "Stop"), TODO_TASK="FEAT-007.2").stdout == ""
    )


@pytest.mark.parametrize("seen", ["next", "next --json", "an edit"])
@pytest.mark.slow
def test_a_session_is_followed_into_its_worktree_and_out_again(tmp_path, seen):
    project = ShellProject(tmp_path / "prøject").start()
    root, ours, other = project.add("one"), {"session_id": "a-1"}, {"session_id": "b-2"}
    command = f"todo-flow next --worktree {'--json' * ('json' in seen)}"
    output = project.run(*command.split()).stdout
    place = project.at(f"{project.path}.todo/{root}")

    def ran(command, session):
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": {"stdout": output}}
        stdin = json.dumps(json.loads(event(project, "PostToolUse", **session)) | call)
        assert project.run("todo-lint", "claude", stdin=stdin).returncode == 0

    def line(session):
        return project.run("todo-lint", "statusline", stdin=event(project, "Status", **session)).stdout

    ran(f"todo-flow show {root}", other)
    if seen == "an edit":
        hook(project, "PostToolUse", place.path / "one.src", **ours)
    else:
        ran(command, ours)
    assert root in line(ours) and root not in line(other)
    assert f"Active task: {root}" in hook(project, "SessionStart", source="compact", **ours).stdout
    assert f"Claimed: {root}" in hook(project, "SessionStart", **other).stdout
    assert root in hook(project, "Stop", **ours).stdout and hook(project, "Stop", **other).stdout == ""
    for checkout in (place, project):
        checkout.write({"TODO.md": checkout.read("TODO.md").replace("P1", "P9")})
        assert hook(project, "Stop", **ours).returncode == 2
        checkout.git("checkout", "TODO.md")

    project.solve(project.task(root)).flow("done", "--merge")
    assert line(ours) == "[##########] 1/1\n"


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({}, 2),
        ({"TODO.md": "- buy milk\n", "CHANGELOG.md": "Our own ways.\n"}, 0),
        ({".claude/settings.json": '{"hooks": {"Stop": "todo-lint claude"}}'}, 0),
    ],
)
def test_the_plugin_serves_only_a_task_tree_that_has_no_hooks_of_its_own(project, files, status):
    project.write(BROKEN | files)
    done = project.run("todo-lint", "claude", stdin=event(project, "Stop"), CLAUDE_PLUGIN_ROOT=str(PROJECT))
    assert (done.returncode, done.stdout, bool(done.stderr)) == (status, "", bool(status))


def test_the_plugin_has_the_version_of_the_package():
    assert json.loads((PROJECT / ".claude-plugin/plugin.json").read_bytes())["version"] == version(
        "todo-lint"
    )


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("claude"), reason="Claude Code is not installed")
@pytest.mark.parametrize("manifest", ["plugin.json", "marketplace.json"])
def test_the_plugin_passes_its_makers_validator(folder, manifest):
    path = PROJECT / ".claude-plugin" / manifest
    offline = {"HOME": str(folder.path), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    done = folder.run("claude", "plugin", "validate", path, **offline)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_shipped_settings_name_commands_that_run(project):
    project.flow("init", "--claude")
    settings = json.loads(project.read(".claude/settings.json"))
    assert project.run(*settings["statusLine"]["command"].split()).stdout == LINE
    assert set(settings["hooks"]) == {"SessionStart", "PostToolUse", "FileChanged", "Stop"}
    for name, (group,) in settings["hooks"].items():
        done = project.run(*group["hooks"][0]["command"].split(), stdin=event(project, name, "TODO.md"))
        assert (done.returncode, done.stderr) == (0, "")
