"""A hook sees the files, HEAD and branch of the commit that it is asked about, wherever the user is."""

import shutil
import sys

import pytest
from projects import PROTECTED, served

PRE_COMMIT = """repos:
  - repo: local
    hooks:
      - {id: secret, name: secret, entry: "SECRE[T]", language: pygrep, stages: [%s]}
"""
LEFTHOOK = "pre-push:\n  jobs:\n    - {run: \"! grep 'SECRE[T]' {push_files}\"%s}\n"
PUSHED = "#!/bin/sh\nread _ tip _; ! git log -p $tip | grep SECRET\n"
needs_lefthook = pytest.mark.skipif(not shutil.which("lefthook"), reason="lefthook is not installed")
MANAGERS = ["pre-commit", pytest.param("lefthook", marks=needs_lefthook)]


def holds(repository, text="SECRET"):
    return text in repository.git("log", "--all", "--patch", "--text")


def guarded(tmp_path, manager, settings="", stage="pre-push", job=""):
    """A project with one task, whose hook manager refuses the word SECRET."""
    project, server = served(tmp_path, settings)
    project.env = project.env | {"PRE_COMMIT_HOME": str(tmp_path / "cache")}
    if manager == "lefthook":
        project.commit({"lefthook.yml": LEFTHOOK % job})
    else:
        project.commit({".pre-commit-config.yaml": PRE_COMMIT % stage})
    project.git("push", "-q")
    project.add("one")
    assert project.run(manager, "install", *([] if manager == "lefthook" else ["-t", stage])).returncode == 0
    return project, server


def noted(project, note):
    return {"TODO.md": project.git("show", "HEAD:TODO.md") + f"\n\n<!-- {note} -->\n"}


@pytest.mark.parametrize("manager", MANAGERS)
def test_a_refused_commit_stays_refused_until_it_is_amended(tmp_path, manager):
    project, server = guarded(tmp_path, manager)
    project.commit(noted(project, "key SECRET"))
    project.write({"TODO.md": project.read("TODO.md").replace("SECRET", "in the vault")})
    assert "amend" in project.flow("add", "two", status=1)["hint"] and not holds(server)
    project.git("commit", "-qa", "--amend", "--no-edit")
    project.flow("add", "two")
    assert holds(server, "in the vault") and not holds(server)


@pytest.mark.parametrize("manager", MANAGERS)
def test_a_refused_commit_on_the_base_does_not_leave_from_a_tasks_branch(tmp_path, manager):
    project, server = guarded(tmp_path, manager)
    task = project.flow("next")["task"]
    project.git("switch", "-q", "main")
    project.commit(noted(project, "key SECRET"))
    project.git("switch", "-q", "-")
    assert "SECRET" in project.flow("add", "two", status=1)["error"]
    project.solve(task).flow("done", status=1)
    assert not holds(server)


@pytest.mark.parametrize("manager", MANAGERS)
def test_skipping_a_failing_check_leaves_the_scanner_on(tmp_path, manager):
    project, server = guarded(tmp_path, manager)
    config, job, switch = {
        "pre-commit": (
            ".pre-commit-config.yaml",
            "      - {id: tests, name: tests, entry: red, language: fail, stages: [pre-push]}\n",
            "SKIP",
        ),
        "lefthook": ("lefthook.yml", "    - {name: tests, run: exit 1}\n", "LEFTHOOK_EXCLUDE"),
    }[manager]
    project.commit({config: project.read(config) + job})
    project.git("push", "-q", "--no-verify")
    assert "on a harmless one too" in project.flow("add", "Mend the tests", status=1)["error"]
    project.env = project.env | {switch: "tests"}
    assert "refuses the text" in project.flow("add", "Rotate SECRET", status=1)["error"]
    project.write(noted(project, "typed by hand"))
    project.flow("add", "Mend the tests")
    assert holds(server, "Mend the tests") and holds(server, "typed by hand") and not holds(server)


@needs_lefthook
def test_lefthook_counts_typed_text_among_the_pushed_files(tmp_path):
    project, server = guarded(tmp_path, "lefthook")
    project.write(noted(project, "key SECRET"))
    assert "SECRET" in project.flow("add", "two", status=1)["error"] and not holds(server)
    project.write(noted(project, "in the vault"))
    project.flow("add", "two")
    assert holds(server, "in the vault") and not project.git("status", "-s")


@needs_lefthook
def test_lefthook_counts_a_new_plan_under_a_protected_base(tmp_path):
    project, server = guarded(tmp_path, "lefthook", PROTECTED)
    project.write({"docs/plans/bad.md": "SECRET\n", "docs/plans/good.md": "In the vault\n"})
    assert "bad.md" in project.flow("add", "two", "--ref", "docs/plans/bad.md")["notes"][0]
    (project.path / "docs/plans/bad.md").write_text("No key\n")
    project.add("three", "--ref", "docs/plans/good.md")
    assert holds(server, "In the vault") and not holds(server)


@needs_lefthook
def test_a_job_for_the_base_alone_sees_a_landing_and_a_plan(tmp_path):
    project, server = guarded(tmp_path, "lefthook", job=", only: [{ref: main}]")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.commit({"key.txt": "SECRET\n"})
    assert "refused the push to main" in place.flow("done", "--merge", status=1)["error"]
    project.write({"docs/plans/PROJECT.md": "SECRET\n"})
    project.flow("add", "two", status=1)
    assert "SECRET" not in server.git("log", "--patch", "main")


def test_an_uncommitted_config_does_not_turn_a_hook_off(tmp_path):
    project, server = guarded(tmp_path, "pre-commit", stage="pre-commit")
    project.write({".pre-commit-config.yaml": "repos: []\n", **noted(project, "key SECRET")})
    assert "SECRET" in project.flow("add", "two", status=1)["error"] and not holds(server)


def test_a_hook_has_the_users_untracked_files_and_settings_and_leaves_their_refs_alone(tmp_path):
    project, server = served(tmp_path)
    own = {".env": "a\n", "build/tool": "b\n", "node_modules/tool/index.js": "c\n", ".local.yml": "d\n"}
    project.write(
        {**own, ".worktreeinclude": "build/\n", ".git/info/exclude": ".env\nbuild/\nnode_modules/\n"}
    )
    (tmp_path / "included").write_text('[our "a.b"]\nkey = "say \\"e\\""\n')
    project.git("config", f"includeIf.gitdir:{project.path}/.path", str(tmp_path / "included"))
    look = (
        f"cat {' '.join(own)}; git config our.a.b.key; git status -sb; git branch stray; rm -r node_modules/*"
    )
    project.hook("pre-push", f"#!/bin/sh\n({look}) > {tmp_path}/seen\n")
    for word in ("one", "two"):
        project.write(noted(project, f"typed {word}"))
        project.add(word)
        seen = (tmp_path / "seen").read_text().splitlines()
        assert seen == ["a", "b", "c", "d", 'say "e"', "## main...origin/main [ahead 1]"]
        (tmp_path / "project.todo-hooks-1/.git/index").write_text("damaged")
    assert {name: project.read(name) for name in own} == own and project.branches() == ["main"]
    assert holds(server, "typed two")


def test_a_hook_neither_sees_unfinished_work_nor_writes_to_the_users_files(tmp_path):
    project, server = served(tmp_path)
    own = {"dist/app": "mine\n", ".env": "mine\n", "test_unfinished.py": "mine\n"}
    project.write({**own, ".git/info/exclude": "dist/\n.env\n", "../shared/lint.sh": "true\n"})
    build = "mkdir -p dist; echo theirs | tee dist/app .env"
    project.hook(
        "pre-push", f"#!/bin/sh\nset -e; {build}; sh ../shared/lint.sh; test ! -e test_unfinished.py\n"
    )
    project.write(noted(project, "typed"))
    project.add("one")
    assert holds(server, "typed") and {name: project.read(name) for name in own} == own


def test_a_hook_gets_the_copy_of_an_activated_environment(tmp_path):
    project, _ = served(tmp_path)
    project.write({".git/info/exclude": ".venv/\n"})
    project.run(sys.executable, "-m", "venv", "--without-pip", ".venv")
    prefix = project.path / ".venv"
    project.env = project.env | {"VIRTUAL_ENV": str(prefix), "PATH": f"{prefix}/bin:{project.env['PATH']}"}
    project.hook("pre-push", f"#!/bin/sh\npython -c 'import sys; print(sys.prefix)' >> {tmp_path}/seen\n")
    project.write(noted(project, "typed"))
    project.add("one")
    place = project.solve(project.flow("next", "--worktree")["task"])
    place.flow("done", "--merge")
    seen = set((tmp_path / "seen").read_text().splitlines())
    assert seen == {f"{tmp_path}/project.todo-hooks-1/.venv", f"{place.path}/.venv"}


def test_a_refusal_says_where_the_hook_ran(tmp_path):
    project, _ = served(tmp_path)
    project.write({"tools/lint": "", ".git/info/exclude": "tools/\n", **noted(project, "typed")})
    project.hook("pre-push", "#!/bin/sh\ncat tools/l*\n")
    said = project.flow("add", "one", status=1)["error"]
    assert "project.todo-hooks-1" in said and ".worktreeinclude" in said
    project.write({".worktreeinclude": "tools/\n"})
    project.add("one")


def test_hooks_beside_the_checkout_are_found(tmp_path):
    project, server = served(tmp_path)
    (tmp_path / "hooks").mkdir()
    project.git("config", "core.hooksPath", "../hooks")
    project.hook("pre-push", PUSHED)
    project.write(noted(project, "SECRET"))
    assert "SECRET" in project.flow("add", "one", status=1)["error"] and not holds(server)


def test_without_hooks_no_checkout_is_made(tmp_path):
    project, server = served(tmp_path)
    project.write({"docs/plans/PROJECT.md": "Plan\n", **noted(project, "typed")})
    project.add("one")
    assert holds(server, "typed") and not list(tmp_path.glob("project.todo*"))


def test_a_refused_block_leaves_no_commit(tmp_path):
    project, server = served(tmp_path)
    project.add("one")
    project.flow("next")
    project.hook("pre-push", PUSHED)
    head, clean = project.git("rev-parse", "HEAD"), project.read("TODO.md")
    project.write(noted(project, "key SECRET"))
    project.flow("block", "FEAT-001", "-m", "why", status=1)
    assert project.git("rev-parse", "HEAD") == head and "SECRET" in project.read("TODO.md")
    project.write({"TODO.md": clean})
    project.flow("block", "FEAT-001", "-m", "why")
    assert project.task("FEAT-001")["blocked"] and not holds(server)


def test_text_that_is_only_staged_is_not_dropped(project):
    project.add("one", "--commit")
    project.write(noted(project, "staged note"))
    project.git("add", "TODO.md")
    project.write(noted(project, "working note"))
    assert "staged text" in project.flow("next", "--worktree", status=3)["error"]
    assert "staged note" in project.git("show", ":TODO.md")
    project.write(noted(project, "staged note, and more"))
    project.flow("next", "--worktree")
    assert holds(project, "staged note, and more")


def test_a_note_on_a_protected_base_does_not_leave_with_a_task(tmp_path):
    project, server = served(tmp_path, PROTECTED)
    project.write(noted(project, "call the bank"))
    project.add("one")
    assert "--worktree" in project.flow("next", "--dry-run")["command"]
    assert "--worktree" in project.flow("next", status=3)["hint"] and not project.git(
        "branch", "--list", "todo/*"
    )
    project.flow("next", "--worktree")
    assert "call the bank" in project.read("TODO.md") and not holds(server, "call the bank")


def test_line_ends_that_a_hook_rewrote_are_pushed(tmp_path):
    project, server = served(tmp_path)
    project.add("one")
    path = project.path / "TODO.md"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    project.git("commit", "-qam", "chore: CRLF")
    project.git("push", "-q")
    project.hook("pre-commit", "#!/bin/sh\ntr -d '\\r' < TODO.md > lf && mv lf TODO.md && git add TODO.md\n")
    path.write_bytes(path.read_bytes() + b"\r\n<!-- typed -->\r\n")
    project.flow("next")
    assert b"\r" not in path.read_bytes() and not project.git("status", "-s")
    assert server.git("rev-parse", "main:TODO.md") == project.git("rev-parse", "main:TODO.md")
    assert project.git("ls-files", "--eol", "TODO.md").startswith("i/lf")


def test_the_edit_of_a_hook_that_fixes_and_refuses_stays_as_after_git_commit(tmp_path):
    project, server = served(tmp_path)
    project.hook("pre-commit", "#!/bin/sh\n! grep SECRET TODO.md || ! sed -i s/SECRET/hidden/ TODO.md\n")
    project.write(noted(project, "key SECRET"))
    project.flow("add", "one", status=1)
    assert "key hidden" in project.read("TODO.md") and not holds(server, "key hidden")
    project.flow("add", "one")
    assert holds(server, "key hidden") and not holds(server)


def with_word_list(tmp_path, stage, path, settings=""):
    """A project whose hook passes if it finds no list of forbidden words. A script of the hook's names it."""
    project, server = served(tmp_path, settings)
    names = f'"$top/{path}"' if not path.startswith(".") else ".forb*"
    scan = f"top=$PWD\nif cat *.md *.src | grep -Ff {names}; then exit 1; fi\n"
    project.commit({"tools/scan.sh": scan, ".gitignore": f"{path.partition('/')[0]}\n"})
    project.git("push", "-q")
    project.add("one")
    project.write({path: "SECRET\n"})
    project.hook(stage, "#!/bin/sh\nexec sh ./tools/scan.sh\n")
    return project, server


@pytest.mark.parametrize(("stage", "path"), [("pre-commit", "words.txt"), ("pre-push", "private/words.txt")])
def test_a_hook_on_typed_text_has_the_ignored_file_that_it_names(tmp_path, stage, path):
    project, server = with_word_list(tmp_path, stage, path)
    project.write(noted(project, "key SECRET"))
    assert "a hook refuses" in project.flow("next", "--worktree", status=1)["error"] and not holds(server)


@pytest.mark.parametrize(
    ("stage", "path", "settings"),
    [
        ("pre-commit", "private/words.txt", ""),
        ("pre-push", ".forbidden", ""),
        ("pre-push", "words", PROTECTED),
    ],
)
def test_a_hook_in_a_worktree_is_lent_the_newest_ignored_files(tmp_path, stage, path, settings):
    project, server = with_word_list(tmp_path, stage, path, settings)
    place = project.solve(project.flow("next", "--worktree")["task"])
    project.write({path: "SECRET\nNEWER\n"})
    place.write({"key.src": "NEWER\n"})
    place.git("add", "key.src")
    assert "refused" in place.flow("done", "--merge", status=1)["error"] and not holds(server, "NEWER")
    assert not (place.path / path.partition("/")[0]).exists()
    place.write({"key.src": "in the vault\n"})
    place.flow("done", "--merge")
    assert holds(server, "in the vault") and project.read(path) == "SECRET\nNEWER\n"
