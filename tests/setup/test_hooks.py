import sys

import pytest
import yaml
from scratch import Scratch

from todo_lint.setup.pre_commit import STAGES

CONFIG = ".pre-commit-config.yaml"
THEIRS = """\
# Ours, with comments.
repos:
-   repo: local
    hooks:
    -   id: mine  # keep
        name: mine
        entry: sh -c 'echo mine >> .git/log'
        language: system
        always_run: true
        require_serial: true

# About CI.
ci: {skip: [mine]}
"""


@pytest.fixture
def clone(repo, tmp_path):
    """A repository with one commit and a remote."""
    Scratch(tmp_path / "server").init("--bare")
    repo.env |= {"PRE_COMMIT_HOME": str(tmp_path / "cache"), "PREK_HOME": str(tmp_path / "cache")}
    repo.commit({"README.md": "# Shop\n"})
    repo.git("remote", "add", "origin", "../server")
    repo.git("push", "-q", "origin", "main")
    return repo


def put_script(place, name, text):
    place.write({name: text})
    (place.path / name).chmod(0o755)


def assert_guarded(place):
    """A broken tree gets past neither a commit nor a push."""
    place.write({"TODO.md": place.read("TODO.md") + "\n## Done\n"})
    done = place.run("git", "commit", "-am", "chore: break")
    assert done.returncode == 1 and "I6" in done.stdout + done.stderr
    place.git("commit", "-anm", "chore: break")
    done = place.run("git", "push", "origin", "HEAD")
    assert done.returncode == 1 and "I6" in done.stdout + done.stderr
    assert [item for item in place.flow("doctor")["items"] if item["kind"] == "hook"] == []


LOGS = {
    "shell": '#!/bin/sh\necho pre-push "$1" $(cat) > .git/log\nexit $STATUS\n',
    "no first line": 'echo pre-push "$1" $(cat) > .git/log\nexit $STATUS\n',
    "own name and folder": (
        '#!/bin/sh -e\necho "$(basename "$0")" "$1" $(cat) > "$(dirname "$0")/../log"\nexit $STATUS\n'
    ),
    "python": (
        f"#!{sys.executable}\nimport os, sys\n"
        "print(os.path.basename(sys.argv[0]), sys.argv[1], input(), file=open('.git/log', 'w'))\n"
        "sys.exit(int(os.environ['STATUS']))\n"
    ),
}


@pytest.mark.parametrize("script", LOGS.values(), ids=LOGS)
def test_a_hook_keeps_its_name_arguments_input_and_status(clone, follow, script):
    put_script(clone, ".git/hooks/pre-push", script)
    follow(clone, clone.flow("init", "--hooks"))
    done = clone.run(".git/hooks/pre-push", "origin", "url", stdin="a b c d\n", STATUS="7")
    assert (done.returncode, clone.read(".git/log")) == (7, "pre-push origin a b c d\n")
    clone.env["STATUS"] = "0"
    assert_guarded(clone)


def test_a_link_a_disabled_hook_and_a_taken_name(clone, follow):
    put_script(clone, "tools/check", "#!/bin/sh\necho linked >> .git/log\n")
    (clone.path / ".git/hooks/pre-commit").symlink_to("../../tools/check")
    clone.write({".git/hooks/commit-msg": "#!/bin/sh\nexit 1\n", ".git/hooks/pre-commit.local": "older"})
    follow(clone, clone.flow("init", "--hooks"))
    assert clone.read(".git/log") == "linked\n"
    assert clone.read("tools/check") == "#!/bin/sh\necho linked >> .git/log\n"
    assert clone.read(".git/hooks/pre-commit.local") == "older"


def test_a_tracked_hooks_folder(clone, follow):
    put_script(clone, ".githooks/pre-commit", "#!/bin/sh\necho mine >> .git/log\n")
    clone.commit()
    clone.git("config", "core.hooksPath", ".githooks")
    follow(clone, clone.flow("init", "--hooks"))
    assert (clone.git("status", "--porcelain"), clone.read(".git/log")) == ("", "mine\n")
    assert_guarded(clone)


def test_tracked_hooks_outlast_a_checkout_that_converts_line_ends(clone, follow):
    clone.git("config", "core.hooksPath", ".githooks")
    clone.git("config", "core.autocrlf", "true")
    follow(clone, clone.flow("init", "--hooks"))
    clone.write({f".githooks/{stage}": None for stage in STAGES})
    clone.git("restore", ".")
    assert_guarded(clone)


def test_a_hooks_folder_of_all_repositories_is_refused(clone, tmp_path):
    (tmp_path / "config").write_text(f"[core]\nhooksPath = {tmp_path}/shared\n")
    reply = clone.flow("init", "--hooks", status=1, GIT_CONFIG_GLOBAL=str(tmp_path / "config"))
    assert "core.hooksPath" in reply["hint"] and not (tmp_path / "shared").exists()


def test_from_a_linked_worktree(clone, follow):
    clone.git("worktree", "add", "-q", "-b", "side", "../side")
    side = Scratch(clone.path.parent / "side")
    follow(side, side.flow("init", "--hooks"))
    assert all((clone.path / ".git/hooks" / stage).exists() for stage in STAGES)
    assert_guarded(side)


@pytest.mark.parametrize("home", [".husky", ".config/husky"])
def test_husky(clone, follow, contents, home):
    for stage in STAGES:  # what husky 9 generates, in short
        script = f'#!/bin/sh\n[ ! -f {home}/{stage} ] || sh -e {home}/{stage} "$@"\n'
        put_script(clone, f"{home}/_/{stage}", script)
    clone.commit({f"{home}/_/.gitignore": "*", f"{home}/pre-push": "cat > .git/log\nexit 0\n"})
    clone.git("config", "core.hooksPath", f"{home}/_")
    follow(clone, clone.flow("init", "--hooks"))
    assert "todo-lint" in clone.git("show", f"HEAD:{home}/pre-commit")
    before = contents(clone)
    clone.flow("init", "--hooks")
    assert contents(clone) == before
    clone.git("push", "origin", "main")
    assert clone.read(".git/log").startswith("refs/heads/main ")
    assert_guarded(clone)


@pytest.mark.parametrize("home", [".githooks", ".husky"])
def test_hooks_serve_an_editor_and_let_someone_with_nothing_installed_work(clone, follow, bare_path, home):
    clone.git("config", "core.hooksPath", home)
    follow(clone, clone.flow("init", "--hooks"))
    clone.git("push", "origin", "main")
    clone.git("clone", "-qb", "main", "-c", f"core.hooksPath={home}", "../server", "../teammate")
    teammate = Scratch(clone.path.parent / "teammate")
    entry = "\n### Added\n\n- Tax.\n"
    clone.commit({"CHANGELOG.md": clone.read("CHANGELOG.md") + entry})
    clone.git("push", "origin", "main")

    teammate.env["PATH"] = bare_path
    teammate.write({"README.md": "# Our shop\n"})
    teammate.git("commit", "-am", "docs: name")
    teammate.git("pull", "--no-rebase", "--no-edit")
    teammate.git("push", "origin", "HEAD:side")
    teammate.write({"TODO.md": teammate.read("TODO.md") + "\n- [ ] Guide\n"})
    refused = teammate.run("git", "commit", "-am", "docs: jot")
    assert refused.returncode == 1 and "pip install" in refused.stderr

    clone.env["PATH"] = bare_path
    clone.write({"TODO.md": clone.read("TODO.md") + "\n## Done\n"})
    assert "I6" in clone.run("git", "commit", "-am", "chore: break").stderr


def test_init_in_a_subfolder_says_where_it_wrote(clone):
    below = Scratch(clone.path / "src")
    assert below.flow("init")["message"].startswith(f"In {clone.path.resolve()}, the top")


@pytest.mark.slow
@pytest.mark.parametrize("runner", ["pre-commit", "prek"])
def test_through_the_framework(clone, follow, contents, runner):
    clone.commit({CONFIG: THEIRS})
    assert clone.run(runner, "install").returncode == 0
    put_script(clone, ".git/hooks/commit-msg", "#!/bin/sh\necho old hook >> .git/log\n")
    follow(clone, clone.flow("init", "--hooks"))
    # Their hook names no stage, and still runs at only one.
    assert clone.read(".git/log") == "mine\nold hook\n"
    managed = clone.run("git", "config", "--get-all", "prek.managedHook").stdout.split()  # with a new git
    assert all(
        stage in managed or f"generated by {runner}" in clone.read(f".git/hooks/{stage}") for stage in STAGES
    )
    before = contents(clone)
    clone.flow("init", "--hooks")
    assert contents(clone) == before
    assert_guarded(clone)


@pytest.mark.slow
def test_beside_a_config_that_only_prek_reads(clone, follow):
    hook = """{id = "mine", name = "mine", entry = "sh -c 'echo mine >> .git/log'", language = "system"}"""
    clone.commit({"prek.toml": f'[[repos]]\nrepo = "local"\nhooks = [{hook}]\n'})
    install = ("prek", "install", "--hook-type=pre-commit", "--hook-type=pre-push")
    assert clone.run(*install).returncode == 0
    reply = clone.flow("init", "--hooks")
    assert clone.run(*install).returncode == 0
    follow(clone, reply)
    assert clone.read(".git/log") == "mine\n"
    assert_guarded(clone)


@pytest.mark.slow
def test_our_hooks_in_that_config_are_enough(clone):
    hooks = ", ".join(f'{{id = "{name}"}}' for name in OURS)
    clone.write({"prek.toml": f'[[repos]]\nrepo = "../todo-lint"\nrev = "v0.1.0"\nhooks = [{hooks}]\n'})
    assert clone.run("prek", "install", *(f"--hook-type={stage}" for stage in STAGES)).returncode == 0
    assert [item for item in clone.flow("doctor")["items"] if item["kind"] == "hook"] == []
    assert "Installed" not in clone.flow("init", "--hooks")["message"]


def test_a_manager_that_will_replace_our_hook_is_named(clone):
    put_script(clone, ".git/hooks/pre-commit", '#!/bin/sh\ncall_lefthook run "pre-commit" "$@"\n')
    assert any("lefthook" in note for note in clone.flow("init", "--hooks")["notes"])


PINNED = "repos:\n  - repo: ../todo-lint\n    rev: v0.1.0\n    hooks:\n      - id: todo-changelog\n"
OURS = ["todo-lint", "todo-message", "todo-push"]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (THEIRS, ["mine", *OURS]),
        ("---\nrepos: []  # none yet\nfail_fast: true\n", OURS),
        ("repos:\n", OURS),
        ("default_install_hook_types: [pre-push]\nrepos: [{repo: meta, hooks: [{id: a}]}]", ["a", *OURS]),
        ("default_stages: [manual]\nrepos: []\ndefault_install_hook_types:\n- pre-commit", OURS),
        ("repos:\n- repo: local\n  hooks:\n  - id: a\n    entry: |\n      # text\n", ["a", *OURS]),
        ("  repos:\n  - repo: meta\n    hooks: [{id: a}]\n", ["a", *OURS]),
        ("{repos: [], default_install_hook_types: [\n  'pre-push',  # why\n]}\n", OURS),
        (
            "repos: []\nrepos:\n-   repo: meta\n    hooks:\n    - {id: a, verbose: True, args: ~}\n",
            ["a", *OURS],
        ),
        (
            "repos: &all\n- repo: meta\n  hooks:\n  - id: a\n    # args: []\n\n# CI\nci: null\n...\n",
            ["a", *OURS],
        ),
        (PINNED + "  # next\n  - repo: meta\n    hooks: [{id: a}]\n", ["todo-changelog", *OURS[1:], "a"]),
    ],
)
def test_the_config_keeps_its_comments_in_any_layout(repo, text, ids):
    repo.write({CONFIG: text})
    repo.git("config", "core.hooksPath", ".git/hooks")  # so that no framework is started
    repo.flow("init", "--hooks")
    new = repo.read(CONFIG)
    config = yaml.safe_load(new)
    assert [hook["id"] for one in config["repos"] for hook in one["hooks"]] == ids
    assert set(config["default_install_hook_types"]) == set(STAGES)
    assert all(line[line.index("#") :] in new for line in text.splitlines() if "#" in line)
    rest = iter(new)
    assert all(char in rest for char in text.replace(" []", ""))  # nothing is removed or reformatted


def test_an_install_from_git_is_named_by_url_and_commit(repo, tmp_path):
    """The record is the one that pip leaves."""
    url, commit = "https://example.com/todo-lint.git", "a" * 40
    record = f'{{"url": "{url}", "vcs_info": {{"vcs": "git", "commit_id": "{commit}"}}}}'
    Scratch(tmp_path / "site/todo_lint-0.1.0.dist-info").write(
        {"METADATA": "Name: todo-lint\nVersion: 0.1.0\n", "direct_url.json": record}
    )
    repo.write({CONFIG: "repos: []\n"})
    repo.git("config", "core.hooksPath", ".git/hooks")
    repo.flow("init", "--hooks", "--ci", "github", PYTHONPATH=str(tmp_path / "site"))
    assert yaml.safe_load(repo.read(CONFIG))["repos"] == [
        {"repo": url, "rev": commit, "hooks": [{"id": name} for name in OURS]}
    ]
    workflow = yaml.safe_load(repo.read(".github/workflows/todo-lint.yml"))
    assert workflow["env"]["TODO_LINT_SOURCE"] == f"git+{url}@{commit}"
