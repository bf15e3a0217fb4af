import json
import sys
import tomllib

import pytest
import yaml
from projects import TESTS, unit_test, work_for
from scratch import EMPTY_TREE, PROJECT, Scratch

from todo_lint.setup.project import detect_tests

EVERYTHING = ("init", "--migrate", "--hooks", "--claude", "--agents", "--ci", "gitlab", "--pull-requests")
RELEASE = "## [1.0.0] - 2026-01-31\n\n### Added\n\n- Invoices\n"


def test_an_existing_repository_reaches_a_landed_task_with_nothing_lost(repo, follow, contents):
    todo = (
        "# Things to do\n\n- [ ] Export invoices\n  - ask accounting\n- [x] Print invoices\n- [ ] Mail them\n"
    )
    hook = "#!/bin/sh\necho ran >> .git/mine\n"
    repo.commit({"TODO.md": todo, "CHANGELOG.md": f"# Changelog\n\n{RELEASE}", "README.md": "# Shop\n"})
    repo.commit({"tests/test_first.py": unit_test("first")})
    repo.write({".git/hooks/pre-commit": hook})
    (repo.path / ".git/hooks/pre-commit").chmod(0o755)

    follow(repo, repo.flow("init", "--migrate", "--hooks"))
    before = contents(repo)
    assert repo.flow("init", "--migrate", "--hooks")["files"] == []
    assert contents(repo) == before
    assert repo.flow("doctor")["items"] == []
    repo.flow("edit", "FEAT-001", "--run", f"{TESTS} -p test_export.py")
    repo.flow("ready", "FEAT-001")
    assert repo.flow("next")["task"]["baseline"] == "1 passing"
    repo.write(work_for("export"))
    repo.git("add", *work_for("export"))
    assert repo.flow("done", "--merge")["landed"]

    assert repo.read("docs/plans/TODO-original.md") == todo
    assert "**FEAT-001** (feat): Export invoices" in repo.read("CHANGELOG.md")
    assert repo.read("CHANGELOG.md").endswith(RELEASE)
    assert "Mail them" in repo.read("TODO.md")
    assert repo.read(".git/hooks/pre-commit.local") == hook
    assert repo.read(".git/mine") == "ran\nran\n"
    assert repo.lint() == []


def test_every_flag_before_the_first_commit_and_then_again(repo, follow, contents):
    repo.write({"TODO.md": "- [ ] One\n", "go.mod": "module shop\n"})
    follow(repo, repo.flow(*EVERYTHING))
    before = contents(repo)
    assert repo.flow(*EVERYTHING)["message"].startswith("Already set up")
    assert contents(repo) == before
    assert repo.git("status", "--porcelain") == "?? go.mod"
    assert tomllib.loads(repo.read(".todo-lint.toml")) == {"remote": "origin", "protected-base": True}
    assert repo.lint() == []


def test_without_git(folder):
    folder.write({"TODO.md": "- [ ] One\n"})
    reply = folder.flow("init", "--migrate", "--hooks")
    assert any("not a git repository" in note for note in reply["notes"])
    assert folder.lint() == []
    assert folder.flow("show", "FEAT-001")["task"]["title"] == "One"


def test_a_free_form_file_is_left_alone_until_asked(repo, follow):
    repo.commit({"TODO.md": "- milk\n"})
    reply = repo.flow("init", "--hooks")
    assert (repo.read("TODO.md"), reply["command"]) == ("- milk\n", "todo-flow init --migrate --hooks")
    follow(repo, repo.flow("init", "--migrate", "--hooks"))
    assert repo.git("status", "--porcelain") == ""


def test_the_commit_command_leaves_out_ignored_and_staged_files_from_any_folder(repo, follow):
    repo.commit({".gitignore": ".claude/\n", "src/a.py": ""})
    repo.write({"src/a.py": "staged = True\n"})
    repo.git("add", "src/a.py")
    inside = Scratch(repo.path / "src")
    follow(inside, inside.flow("init", "--claude"))
    assert repo.git("status", "--porcelain") == "M  src/a.py"


def test_the_commit_command_has_what_earlier_runs_wrote_and_no_work_of_the_users(repo, follow):
    repo.commit({"README.md": "# Shop\n", "go.mod": "", "pyproject.toml": "[tool.todo-lint]\n"})
    for flag in ("--pull-requests", "--claude", "--ci=github"):
        repo.flow("init", flag)
    follow(repo, repo.flow("init"))
    assert repo.git("status", "--porcelain") == ""
    repo.write({"README.md": repo.read("README.md") + "\nHalf a thought\n"})
    assert repo.flow("init")["files"] == []


def test_crlf_files_keep_their_line_ends_and_their_text(repo):
    files = {
        "TODO.md": "- [ ] One\n",
        "CHANGELOG.md": f"\ufeff# Changelog\n\n{RELEASE}",
        "README.md": "# Shop\n\nNo last newline",
        ".gitattributes": "*.png binary\n",
        ".gitlab-ci.yml": "# ours\nbuild:\n  script: [make]\n",
        ".pre-commit-config.yaml": "\ufeff# ours\nrepos: []\n",
        ".todo-lint.toml": '# ours\n[rules]\nW3 = "off"\n',
        ".claude/settings.json": '{\n\t"model": "é"\n}\n',
    }
    repo.commit({name: text.replace("\n", "\r\n") for name, text in files.items()} | {"Cargo.toml": ""})
    repo.flow(*EVERYTHING, PRE_COMMIT_HOME=str(repo.path.parent / "cache"))
    for name in files:
        assert "\n" not in repo.read(name).replace("\r\n", ""), name
        assert repo.read(name).replace("\r\n", "\n") != files[name]
    assert repo.read("README.md") == "# Shop\r\n\r\nNo last newline\r\n\r\nTests: `cargo test`"
    assert repo.read(".claude/settings.json").startswith('{\r\n\t"model": "é",')
    assert repo.read("docs/plans/TODO-original.md") == "- [ ] One\r\n"
    assert repo.lint() == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".claude/settings.json", '{"hooks": '),
        (".claude/settings.json", '{"hooks": {"Stop": {}}}'),
        (".claude/settings.json", '{"env": {}, "env": {}}'),
        (".claude/settings.json", "[]"),
        (".claude/settings.json", '{"permissions": {"additionalDirectories": ".."}}'),
        (".pre-commit-config.yaml", "repos: [\n"),
        (".pre-commit-config.yaml", "repos: 3\n"),
        (".pre-commit-config.yaml", "repos:\n- repo: local\n"),
        (".gitlab-ci.yml", "a: b: c\n"),
        (".gitlab-ci.yml", "- a list\n"),
        (".gitlab-ci.yml", "{build: {script: [make]}}\n"),
        (".todo-lint.toml", "base = \n"),
        ("pyproject.toml", "[[a]]\n[tool.todo-lint]\n[[a]]\n"),
        ("CHANGELOG.md", b"# Caf\xe9\n"),
        ("Changelog.md", "# Changelog\n"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_written(repo, contents, name, text):
    repo.write({name: text})
    before = contents(repo)
    error = repo.flow(*EVERYTHING, status=1)["error"]
    assert error.startswith(name)
    assert contents(repo) == before


def test_a_failed_write_undoes_the_others(repo, contents):
    repo.write({".github": "a file\n", ".git/hooks/pre-push": "#!/bin/sh\n", "CHANGELOG.md": RELEASE})
    before = contents(repo)
    repo.flow("init", "--hooks", "--ci", "github", status=1)
    assert contents(repo) == before


def test_claude_settings_are_merged(repo):
    theirs = {"hooks": [{"type": "command", "command": "make lint"}]}
    line = {"type": "command", "command": "date"}
    skill = ".claude/skills/todo-flow/SKILL.md"
    old = {"permissions": {"allow": ["Bash"]}, "hooks": {"Stop": [theirs]}, "statusLine": line}
    repo.write({".claude/settings.json": json.dumps(old), skill: "mine\n"})
    repo.flow("init", "--claude")
    new = json.loads(repo.read(".claude/settings.json"))
    assert (new["statusLine"], repo.read(skill)) == (line, "mine\n")
    assert new["permissions"] == {"allow": ["Bash"], "additionalDirectories": ["../project.todo"]}
    assert [group["hooks"][0]["command"] for group in new["hooks"]["Stop"]] == [
        "make lint",
        "todo-lint claude",
    ]
    assert set(new["hooks"]) == {"Stop", "SessionStart", "PostToolUse", "FileChanged"}


@pytest.mark.parametrize("old", [None, "Use tabs.", "\ufeffUse tabs.\r\n", "Begin with `todo-flow\nnext`.\n"])
def test_other_agents_are_told_once_and_get_the_same_skill(repo, old):
    repo.write({"AGENTS.md": old} if old else {})
    repo.flow("init", "--agents", "--claude")
    text = repo.read("AGENTS.md")
    assert "nothing was changed" in repo.flow("init", "--agents")["message"]
    assert text.startswith(old or "# Instructions") and text.count("`todo-flow next`") == (
        "Begin" not in text
    )
    assert text.count("\r\n") in (0, text.count("\n"))
    assert repo.read(".agents/skills/todo-flow/SKILL.md") == repo.read(".claude/skills/todo-flow/SKILL.md")


def test_claude_watches_the_files_by_the_names_they_have(repo):
    repo.write({".todo-lint.toml": '[files]\nplan = "docs/PLAN.md"\n'})
    repo.flow("init", "--claude")
    (group,) = json.loads(repo.read(".claude/settings.json"))["hooks"]["FileChanged"]
    assert group["matcher"] == "TODO.md|CHANGELOG.md|PLAN.md"


@pytest.mark.parametrize(
    ("old", "has_rules"),
    [
        ("", True),
        ("test:\n  script: [make]\n", False),
        ("test:\n  script: [make]  # not for a merge_request yet\n", False),
        ("test:\n  script: [make]\n  only: [merge_requests]\n", True),
        ("workflow:\n  rules:\n    - if: $CI_MERGE_REQUEST_IID\n", True),
    ],
)
def test_the_gitlab_job_starts_no_pipeline_that_would_outrank_the_tests(repo, old, has_rules):
    repo.write({".gitlab-ci.yml": old})
    repo.flow("init", "--ci", "gitlab")
    job = yaml.safe_load(repo.read(".gitlab-ci.yml"))["todo-lint"]
    assert ("rules" in job, job["script"][-1]) == (has_rules, "todo-lint")


def test_ci_jobs(repo):
    old = "stages: [build]\ndefault:\n  before_script: [npm ci]\nbuild:\n  script: !reference [.x, script]\n"
    old += ".a: &a {retry: 1}\n.b: &b {tags: [x]}\nlint:\n  <<: *a\n  <<: *b\n"
    repo.write({".gitlab-ci.yml": old})
    repo.flow("init", "--ci", "gitlab")
    job = yaml.safe_load(repo.read(".gitlab-ci.yml").removeprefix(old))["todo-lint"]
    assert (job["stage"], job["before_script"], job["script"][-1]) == ("build", [], "todo-lint")
    assert "TODO_LINT_SOURCE" in " ".join(repo.flow("init", "--ci", "github")["notes"])
    assert "fetch-depth: 0" in repo.read(".github/workflows/todo-lint.yml")


@pytest.mark.parametrize(
    "project",
    ['[tool.todo-lint] # ours\nbase = "main"\n\n[tool.ruff]\n', '[tool.todo-lint.rules]\nW3 = "off"\n'],
)
def test_pull_requests_use_the_existing_table_and_remote(repo, project):
    repo.write({"pyproject.toml": project})
    repo.git("remote", "add", "central", "../nowhere")
    repo.flow("init", "--pull-requests")
    old, new = (tomllib.loads(text)["tool"]["todo-lint"] for text in (project, repo.read("pyproject.toml")))
    assert new == old | {"remote": "central", "protected-base": True, "landing": "squash"}
    assert not (repo.path / ".todo-lint.toml").exists()


def test_settings_and_other_drivers_are_kept(repo):
    settings = 'protected-base = false\nremote = "up"\nlanding = "merge"\n'
    settings += '[files]\ntree = "my docs/Work [1].md"\n'
    repo.write(
        {".todo-lint.toml": settings, ".gitattributes": "CHANGELOG.md merge=mine\n*/TODO.md merge=union"}
    )
    repo.flow("init", "--pull-requests")
    assert repo.read(".todo-lint.toml") == settings
    assert repo.read("my docs/Work [1].md") == EMPTY_TREE
    paths = ("my docs/Work [1].md", "CHANGELOG.md", ".claude/TODO.md")
    rows = repo.git("check-attr", "merge", *paths).splitlines()
    assert [row.split()[-1] for row in rows] == ["todo-flow", "mine", "todo-flow"]


def test_another_readme_is_not_hidden(folder):
    folder.write({"README.rst": "Shop\n====\n", "go.mod": ""})
    folder.flow("init")
    assert folder.read(".todo-lint.toml") == 'tests = "go test ./..."\n'
    assert not (folder.path / "README.md").exists()


NODE = '{"scripts": {"test": "jest"}}'


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"tests/test_a.py": "def test_a(): ..."}, "pytest"),
        ({"tests/test_a.py": "def test_a(): ...", "shop.py": ""}, "python -m pytest"),
        (
            {"pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": "", "package.json": NODE},
            "uv run pytest",
        ),
        ({"tests/test_a.py": unit_test("a")}, "python -m unittest discover -s tests"),
        ({"tests/test_a.py": unit_test("a"), "tests/__init__.py": ""}, "python -m unittest"),
        ({"manage.py": ""}, "python manage.py test"),
        ({"package.json": NODE}, "npm test"),
        ({"package.json": NODE, "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"package.json": '{"packageManager": "yarn@4", ' + NODE[1:]}, "yarn test"),
        ({"package.json": NODE.replace("jest", "echo no test specified")}, None),
        ({"package.json": "{"}, None),
        ({"Cargo.toml": "[workspace]", "Makefile": "test:\n"}, "cargo test --workspace"),
        ({"pom.xml": ""}, "mvn test"),
        ({"build.gradle.kts": "", "gradlew": ""}, "./gradlew test"),
        ({"Shop.sln": ""}, "dotnet test"),
        ({"Gemfile": "", "spec/a_spec.rb": ""}, "bundle exec rspec"),
        ({"Makefile": "test := 1\ncheck: all\n"}, "make check"),
        ({"pyproject.toml": "[project]"}, None),
    ],
)
def test_the_test_command(folder, monkeypatch, files, command):
    monkeypatch.setenv("PATH", folder.env["PATH"])
    folder.write(files)
    assert detect_tests(folder.path) == command


@pytest.mark.slow
def test_the_demo(folder):
    done = folder.run(sys.executable, PROJECT / "ci/demo", "--no-install")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "The demo passed."), done.stdout


@pytest.mark.slow
def test_the_demo_fails_loudly(folder, bare_path):
    done = folder.run(sys.executable, PROJECT / "ci/demo", "--no-install", PATH=bare_path)
    assert (done.returncode, done.stderr) == (1, "DEMO FAILED: todo-flow is not on PATH\n")
