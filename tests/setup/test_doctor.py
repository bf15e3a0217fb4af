import json
import re
import shutil

import pytest
from backlog_samples import BROKEN, add_remote
from scratch import PROJECT, Scratch

from todo_lint.setup.calls import runs_check
from todo_lint.setup.installed import pip_source
from todo_lint.setup.pre_commit import STAGES, Config


@pytest.fixture
def healthy(project, follow):
    follow(project, project.flow("init", "--hooks"))
    return project


def troubles(place, **env):
    return [(item["kind"], item["command"]) for item in place.flow("doctor", **env)["items"]]


def test_a_shallow_clone_is_mended_by_the_commands_given(healthy, follow):
    reply = healthy.flow("doctor")
    assert (reply["message"], reply["command"]) == ("Everything is set up.", "todo-flow status")
    healthy.git("clone", "-q", "--depth=1", healthy.path.as_uri(), "../copy")
    copy = Scratch(healthy.path.parent / "copy")
    items = copy.flow("doctor")["items"]
    assert [item["kind"] for item in items] == ["history", *["hook"] * 4, "merge driver"]
    for command in dict.fromkeys(item["command"] for item in items):
        follow(copy, {"command": command})
    assert troubles(copy) == []


def test_a_disabled_hook_no_identity_and_no_test_command(healthy):
    (healthy.path / ".git/hooks/pre-push").chmod(0o644)
    healthy.write({"README.md": "# Demo\n"})
    found = troubles(healthy, GIT_AUTHOR_NAME="")
    assert [kind for kind, _ in found] == ["tests", "identity", "hook"]
    assert found[-1][1].startswith("chmod +x ")


def test_outdated_copies_are_renewed_by_the_commands_given_and_edited_ones_pass(project, follow):
    skill, hook, settings = (
        ".claude/skills/todo-flow/SKILL.md",
        ".git/hooks/commit-msg",
        ".claude/settings.json",
    )
    project.write({hook: "#!/bin/sh\necho mine ran >&2\n"})
    (project.path / hook).chmod(0o755)
    follow(project, project.flow("init", "--hooks", "--claude"))
    project.write({path: project.read(path) + "# My edit.\n" for path in (skill, hook)})
    assert troubles(project) == []

    project.write(
        {path: re.sub(r".*todo-lint-revision.*\n", "", project.read(path)) for path in (skill, hook)}
    )
    project.write({settings: project.read(settings).replace("|Bash", "").replace('"todo-', '"uv run todo-')})
    project.write({f"{hook}.old": "a backup"})
    assert "commit-msg is outdated" in project.flow("init", "--hooks")["notes"][0]
    found = troubles(project)
    assert [kind for kind, _ in found] == ["agent", "agent", "hook"]
    assert project.flow("init", "--claude")["message"] == f"Added hooks to {settings} for PostToolUse (Bash)."
    for _, command in found:
        follow(project, {"command": command})
    assert troubles(project) == []
    groups = json.loads(project.read(settings))["hooks"]["PostToolUse"]
    assert [group["matcher"] for group in groups] == ["Write|Edit", "Bash"]
    assert groups[1]["hooks"][0]["command"] == "uv run todo-lint claude"
    assert "My edit" in project.read(f"{skill}.old") and "My edit" in project.read(f"{hook}.old.old")
    assert project.read(f"{hook}.old") == "a backup"
    assert "mine ran" in project.run("git", "commit", "-am", "chore: renew").stderr


def test_versions(healthy, tmp_path):
    config = "repos:\n- repo: https://example.com/t.git\n  rev: v9.0.0\n  hooks: [{id: todo-lint}]\n"
    healthy.write({".pre-commit-config.yaml": config})
    old = Scratch(tmp_path / "old")
    git = f'#!/bin/sh\n[ "$3" = version ] && echo git version 2.37.1 || exec {shutil.which("git")} "$@"\n'
    for name, text in {"git": git, "todo-lint": "#!/bin/sh\necho todo-lint 0.0.1\n"}.items():
        old.write({name: text})
        (old.path / name).chmod(0o755)
    items = healthy.flow("doctor", PATH=f"{old.path}:{healthy.env['PATH']}")["items"]
    assert [(item["kind"], item["id"]) for item in items] == [
        ("version", name) for name in ("git", str(old.path / "todo-lint"), ".pre-commit-config.yaml")
    ]


@pytest.mark.parametrize(
    ("repository", "source"),
    [
        ("https://example.com/t.git", "git+https://example.com/t.git@v1"),
        ("git@example.com:team/t.git", "git+ssh://git@example.com/team/t.git@v1"),
        ("/srv/my t", "git+file:///srv/my%20t@v1"),
    ],
)
def test_a_pinned_repository_as_pip_spells_it(repository, source):
    assert pip_source(repository, "v1") == source


def test_a_deleted_worktree_a_stale_claim_and_a_lost_branch(healthy):
    healthy.add("one", "--commit")
    task = healthy.flow("next", "--worktree", "--no-baseline", GIT_COMMITTER_DATE="2020-01-01T00:00:00Z")[
        "task"
    ]
    shutil.rmtree(task["worktree"])
    release = "todo-flow unclaim FEAT-001"
    assert troubles(healthy) == [("worktree", "git worktree prune"), ("stale claim", release)]
    healthy.git("worktree", "prune")
    healthy.git("branch", "-D", task["branch"])
    assert troubles(healthy) == [("branch gone", release)]


def test_a_newer_journal(healthy):
    blob = healthy.run("git", "hash-object", "-w", "--stdin", stdin='{"version": 99}').stdout.strip()
    tree = healthy.run("git", "mktree", stdin=f"100644 blob {blob}\tjournal.json\n").stdout.strip()
    healthy.git("update-ref", "refs/todo/journal", healthy.git("commit-tree", "-m", "journal", tree))
    ((kind, command),) = troubles(healthy)
    assert kind == "journal" and "upgrade" in command


def test_before_any_set_up(folder):
    assert [kind for kind, _ in troubles(folder)] == ["file", "file", "tests", "git"]
    folder.init().write({"TODO.md": "- milk\n", ".pre-commit-config.yaml": "repos: ["})
    found = troubles(folder)
    assert {("file", "todo-flow init --migrate"), ("hook", "pre-commit validate-config")} <= set(found)


@pytest.mark.parametrize(
    ("service", "path"), [("github", ".github/workflows/todo-lint.yml"), ("gitlab", ".gitlab-ci.yml")]
)
def test_a_ci_job_with_its_placeholder_or_without_the_journal(healthy, service, path):
    healthy.flow("init", "--ci", service)
    assert [kind for kind, _ in troubles(healthy)] == ["ci"]
    healthy.write({path: healthy.read(path).replace("@REVISION", "@v1")})
    assert troubles(healthy) == []
    healthy.write(
        {path: healthy.read(path).replace("refs/todo/", ""), ".todo-lint.toml": "protected-base = true\n"}
    )
    assert any(kind == "ci" and "refs/todo/*" in command for kind, command in troubles(healthy))


@pytest.mark.slow
def test_a_server_is_asked_and_left_as_it_was(healthy):
    server = add_remote(healthy)
    server.git("config", "receive.advertiseAtomic", "false")
    assert troubles(healthy) == []  # without the setting, nothing is pushed there
    healthy.commit({".todo-lint.toml": 'remote = "origin"\n'})
    (item,) = healthy.flow("doctor")["items"]
    assert item["kind"] == "remote" and "atomic" in item["detail"]

    server.git("config", "--unset", "receive.advertiseAtomic")
    before = server.git("for-each-ref"), server.git("count-objects")
    assert troubles(healthy) == [("remote", "git push origin main")]
    assert (server.git("for-each-ref"), server.git("count-objects")) == before
    healthy.commit()
    healthy.git("push")
    assert troubles(healthy) == []
    healthy.git("reset", "-q", "--hard", "HEAD~1")
    assert troubles(healthy) == []

    shutil.rmtree(server.path)
    assert troubles(healthy) == [("remote", "git push --dry-run origin main")]


def test_a_base_that_is_not_there_and_a_tree_that_git_ignores(healthy):
    healthy.git("rm", "-q", "--cached", "TODO.md")
    healthy.commit({".gitignore": "/TODO.md\n", ".todo-lint.toml": 'base = "develop"\n'})
    assert [kind for kind, _ in troubles(healthy)] == ["file", "history"]


def test_huskys_scripts_do_not_run_without_its_generated_folder(project):
    project.git("config", "core.hooksPath", ".husky/_")
    project.flow("init", "--hooks")
    assert troubles(project) == [("hook", "npx husky")]
    assert ("hook", "unset HUSKY") in troubles(project, HUSKY="0")


@pytest.mark.skipif(not shutil.which("lefthook"), reason="lefthook is not installed")
def test_the_manuals_lefthook_jobs_serve_every_stage(project, follow):
    jobs = re.search(r"(?s)```yaml\n(# lefthook.yml.*?)```", (PROJECT / "docs/hooks.md").read_text("utf-8"))[
        1
    ]
    project.commit({"lefthook.yml": jobs})
    assert project.run("lefthook", "install").returncode == 0
    theirs = project.read(".git/hooks/pre-commit")
    follow(project, project.flow("init", "--hooks"))
    assert project.read(".git/hooks/pre-commit") == theirs and troubles(project) == []
    project.write({"TODO.md": BROKEN})
    assert project.run("git", "commit", "-am", "chore: break it").returncode == 1


SOUND = 'run: "todo-lint push {1} # {files}", files: echo README.md, use_stdin: true'
# A pre-push hook, a local override, and the option that doctor must name. With none, the push is refused.
LEFTHOOK_JOBS = [
    (f"jobs: [{{{SOUND}}}]", "", None),
    (f"commands: {{a: {{{SOUND}}}}}", "", None),
    ("scripts: {a.sh: {runner: sh, use_stdin: true}}", "", None),
    ("jobs: [{run: 'true'}]", f"commands: {{a: {{{SOUND}}}}}", None),
    ("scripts: {a.sh: {runner: sh}}", "", "use_stdin"),
    ("jobs: [{run: 'todo-lint push {1}', use_stdin: true}]", "", "# {files}"),
    (f"jobs: [{{{SOUND.replace('README', 'GONE')}}}]", "", "files: echo"),
    (f"jobs: [{{{SOUND.replace('true', 'false')}}}]", "", "use_stdin"),
    (f"jobs: [{{glob: '*.py', group: {{jobs: [{{{SOUND}}}]}}}}]", "", "glob"),
    (f"only: [{{ref: dev}}], jobs: [{{{SOUND}}}]", "", "only"),
    (f"commands: {{a: {{{SOUND}}}}}", "commands: {a: {skip: true}}", "skip"),
    (f"jobs: [{{{SOUND}, tags: [slow]}}]", "exclude_tags: [slow]", "exclude_tags"),
    ("jobs: [{name: todo-lint, run: echo todo-lint push}]", "", "init --hooks"),
]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("lefthook"), reason="lefthook is not installed")
def test_a_lefthook_job_passes_exactly_if_lefthook_refuses_a_bad_push(project, tmp_path):
    Scratch(tmp_path / "server").init("--bare")
    project.commit({".lefthook/pre-push/a.sh": 'todo-lint push "$@"\n'})
    project.git("remote", "add", "origin", str(tmp_path / "server"))
    project.git("push", "-qu", "origin", "main")
    project.git("switch", "-qc", "side")
    project.commit({"TODO.md": BROKEN})
    project.git("switch", "-q", "main")
    for hook, local, option in LEFTHOOK_JOBS:
        project.write({"lefthook.yml": f"pre-push: {{{hook}}}\n"})
        project.write({"lefthook-local.yml": f"pre-push: {{{local}}}\n" if local else "{}\n"})
        assert project.run("lefthook", "install").returncode == 0
        pushed = project.run("git", "push", "--dry-run", "origin", "side")
        said = [item["command"] for item in project.flow("doctor")["items"] if item["id"] == "pre-push"]
        assert (pushed.returncode == 0, len(said)) == (bool(option), bool(option)), hook
        assert all(option in command for command in said), hook
    assert ("hook", "unset LEFTHOOK") in troubles(project, LEFTHOOK="0")


@pytest.mark.parametrize(
    ("script", "stage", "runs"),
    [
        ("#!/bin/sh\nmake lint\n.venv/bin/todo-lint --strict\n", "pre-commit", True),
        ("#!/bin/sh\nset -eu\nuv run todo-lint tree\nmake lint\n", "pre-commit", True),
        ('todo-lint push "$@" || exit 1\nmake\n', "pre-push", True),
        ('if ! todo-lint message "$1"; then\n  exit 1\nfi\n', "commit-msg", True),
        ('#!/usr/bin/python3\ncheck_call(["todo-lint", "push"])\nprint()\n', "pre-push", True),
        ("#!/bin/sh\ntodo-lint\nmake lint\n", "pre-commit", False),
        ("todo-lint &&\nmake lint\n", "pre-commit", True),
        ("todo-lint\nexit\n", "pre-commit", True),
        ("if command -v todo-lint; then\n  todo-lint\nelse\n  echo no\nfi\n", "pre-commit", True),
        ("check() {\n  todo-lint\n}\ncheck || exit\nmake\n", "pre-commit", True),
        ("set -eo pipefail\ntodo-lint | tee log\nset +e\nmake\n", "pre-commit", True),
        ("if command -v todo-lint; then\n  todo-lint\nfi\nexit 0\n", "pre-commit", False),
        ("if true; then todo-lint; fi; make\n", "pre-commit", False),
        ("set -e\ntodo-lint 2>&1 | tee log\n", "pre-commit", False),
        ("set -e\nset +e\ntodo-lint\nmake\n", "pre-commit", False),
        ("todo-lint; exit 0\n", "pre-commit", False),
        ("todo-lint || true\n", "pre-commit", False),
        ("exit 0\ntodo-lint\n", "pre-commit", False),
        ("exec make lint\ntodo-lint\n", "pre-commit", False),
        ("command -v todo-lint || echo install todo-lint\n", "pre-commit", False),
        ("todo-lint --version\n", "pre-commit", False),
        ("todo-lint\n", "pre-push", False),
        ("todo-lint tests\n", "pre-push", False),
    ],
)
def test_a_script_counts_only_if_it_reaches_the_check_and_fails_with_it(script, stage, runs):
    assert runs_check(script, stage) is runs


@pytest.mark.parametrize(
    ("repo", "hook", "stages"),
    [
        ("url", "id: todo-tree", {"pre-commit", "pre-merge-commit"}),
        ("url", "id: todo-lint, stages: [commit]", {"pre-commit"}),
        ("url", "id: todo-push, stages: [manual]", set()),
        ("url", "id: todo-lint, always_run: false, files: py$", set()),
        ("local", "id: a, entry: uv run todo-lint, always_run: true", {"pre-commit"}),
        ("local", "id: todo-lint, entry: todo-lint, files: TODO.md", set()),
        ("local", "id: a, entry: todo-lint, args: [message], stages: [commit-msg]", {"commit-msg"}),
    ],
)
def test_a_frameworks_hook_serves_only_the_stages_at_which_it_always_runs(repo, hook, stages):
    text = f"default_stages: [pre-commit]\nrepos: [{{repo: {repo}, hooks: [{{{hook}}}]}}]\n"
    assert Config(text).stages == stages


@pytest.mark.slow
def test_what_pre_commit_would_not_run_is_mended_by_the_commands_given(project, follow, tmp_path):
    project.env["PRE_COMMIT_HOME"] = str(tmp_path / "cache")
    ours = "".join(f'{{id = "todo-{name}"}},' for name in ("lint", "message", "push"))
    hook = "{id: todo-lint, name: a, entry: todo-lint, language: system, stages: [manual]}"
    project.commit({".pre-commit-config.yaml": f"repos: [{{repo: local, hooks: [{hook}]}}]\n"})
    project.commit({"prek.toml": f'[[repos]]\nrepo = "url"\nhooks = [{ours}]\n'})  # which only prek reads
    assert project.run("pre-commit", "install", *(f"-t{stage}" for stage in STAGES)).returncode == 0
    assert troubles(project).count(("hook", "todo-flow init --hooks")) == 4
    follow(project, project.flow("init", "--hooks"))
    assert troubles(project) == [] and troubles(project, SKIP="a,todo-push") == [("hook", "unset SKIP")]
    (project.path / ".git/hooks/pre-commit.legacy").chmod(0o644)
    follow(project, project.flow("doctor")["items"][0])
    project.write({"TODO.md": BROKEN})
    assert project.run("git", "commit", "-am", "chore: break it").returncode == 1


def test_what_would_stop_the_first_claim(healthy):
    healthy.commit({"TODO.md": BROKEN})
    healthy.git("branch", "todo")
    healthy.write({"../project.todo": ""})
    healthy.git("config", "commit.gpgSign", "true")
    healthy.git("config", "gpg.program", "false")
    assert [kind for kind, _ in troubles(healthy)] == ["identity", "git", "worktree", "file"]


def test_a_launcher_that_is_gone_and_tasks_in_a_release_tools_changelog_are_mended(project, follow):
    project.write({".husky/pre-commit": "#!/bin/sh\nsh .todo-lint.sh || exit\n"})
    project.git("config", "core.hooksPath", ".husky")
    (project.path / ".husky/pre-commit").chmod(0o755)
    project.flow("init", "--hooks")
    (project.path / ".todo-lint.sh").unlink()
    project.git("-c", "core.hooksPath=none", "commit", "-qm", "chore: set up", "--allow-empty")
    assert troubles(project) == [("hook", "todo-flow init --hooks")]
    project.flow("init", "--hooks")
    project.write({"cliff.toml": ""})
    for number in (1, 2):  # the second was drained before the move, and landed after it
        entry = f"- **FEAT-00{number}** (feat): Add it. Validated: `sh check.sh`."
        project.write({"CHANGELOG.md": f"# Changelog\n\n## [Unreleased]\n\n### Added\n\n{entry}\n"})
        assert ("file", "todo-flow init") in troubles(project)
        project.flow("init")
        assert f"FEAT-00{number}" in project.read("DONE.md")
        assert ("file", "todo-flow init") not in troubles(project)
    assert ("hook", "todo-flow init --hooks") not in troubles(project)
