"""The checker in repositories as people keep them: a commit, a range and a push must agree in each."""

import json
import shutil

import pytest
from backlog_samples import FILES, GROWN, REWRITTEN, TREE, clone, codes
from scratch import Scratch

from todo_lint.repo.git import HOOK_VARIABLES


def verdicts(repo, text, path="CHANGELOG.md"):
    """The rules that a new changelog sets off in its commit, on its branch, and when it is pushed."""
    repo.git("checkout", "-q", "-B", "größe/작업", "main")
    repo.write({path: text})
    repo.git("add", "-A")
    in_commit = repo.lint(GIT_INDEX_FILE=repo.git("rev-parse", "--git-path", "index"))
    line = f"HEAD {repo.commit()} refs/heads/work {'0' * 40}\n"
    pushed = repo.run("todo-lint", "push", "--format", "json", stdin=line)
    return [codes(in_commit), codes(repo.lint()), codes(json.loads(pushed.stdout)["findings"])]


def is_judged_rightly(repo, path="CHANGELOG.md"):
    return verdicts(repo, GROWN, path) == [[]] * 3 and verdicts(repo, REWRITTEN, path) == [["C1"]] * 3


def with_ref(path):
    return {"TODO.md": TREE + f"  - Links: Ref: {path}\n"}


@pytest.mark.parametrize(
    "variables",
    [
        {"GIT_DEFAULT_HASH": "sha256"},
        {"GIT_DEFAULT_REF_FORMAT": "reftable"},  # which an older git ignores
        {"LANGUAGE": "de", "LC_ALL": "C.UTF-8"},
        {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
    ],
)
def test_names_in_other_scripts(tmp_path, variables):
    repo, path = Scratch(tmp_path / "내 프로젝트 (größe)"), "문서/än derungen.md"
    repo.env |= variables
    settings = {".todo-lint.toml": f'[files]\nchangelog = "{path}"\n', path: FILES["CHANGELOG.md"]}
    repo.init().commit(settings | with_ref(path))
    assert repo.lint() == [] and is_judged_rightly(repo, path)
    assert codes(repo.lint("changelog", path)) == ["C1"]


def test_a_terminal_that_lacks_a_character(folder):
    folder.write({"TODO.md": TREE.replace(" · P1", " • P1")})
    done = folder.run("todo-lint", PYTHONIOENCODING="ascii")
    assert done.returncode == 1 and "'\\u2022' where '\\xb7' belongs" in done.stdout


def test_no_commit_and_no_identity(repo):
    repo.write(FILES | {".git/message": "feat: begin\n"})
    repo.git("add", "-A")
    repo.env = {name: value for name, value in repo.env.items() if not name.endswith(("_NAME", "_EMAIL"))}
    assert repo.lint() == repo.lint(GIT_INDEX_FILE=".git/index") == repo.lint("message", ".git/message") == []


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_signed_commits_and_loud_settings(repo):
    key = repo.path.parent / "key"
    repo.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    settings = {"gpg.format": "ssh", "user.signingKey": key, "commit.gpgSign": "true", "color.ui": "always"}
    for name, value in (settings | {"log.showSignature": "true", "log.follow": "true"}).items():
        repo.git("config", name, value)
    repo.commit(FILES)
    assert is_judged_rightly(repo)
    repo.commit(FILES | {"TODO.md": TREE.partition("- [")[0]}, "chore(backlog): drop FEAT-001 - not wanted")
    assert repo.lint() == []


def test_a_submodule(repo, tmp_path):
    inner = Scratch(tmp_path / "inner").init()
    inner.commit(FILES | {"manual.md": "# Manual\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", inner.path, "vendor/lib")
    repo.commit(FILES | with_ref("vendor/lib/manual.md"))
    assert is_judged_rightly(repo) and is_judged_rightly(Scratch(repo.path / "vendor/lib"))
    assert codes(repo.lint("changelog", "vendor/lib/CHANGELOG.md")) == ["C1"]


@pytest.fixture
def origin(repo):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.commit(FILES | {".claude/TODO.md": "# TODO — Ledger\n"})
    repo.commit({"CHANGELOG.md": GROWN})
    return repo


def cut_off(copy):
    """Put the remote behind a stand-in for ssh, which only leaves a trace that it was called."""
    copy.git("remote", "set-url", "origin", "ssh://example.invalid/repository")
    copy.git("config", "core.sshCommand", "touch ../called; false")
    return copy.path.parent / "called"


def test_a_sparse_and_partial_clone_of_a_folder(origin):
    copy = clone(origin, "--sparse", "--filter=blob:none")
    copy.git("sparse-checkout", "set", "--sparse-index", "src")
    assert copy.lint() == [] and is_judged_rightly(copy)


@pytest.mark.parametrize("what", ["blob:none", "tree:0"])
def test_a_partial_clone_is_never_filled_over_the_network(origin, what):
    copy = clone(origin, f"--filter={what}")
    trace = cut_off(copy)
    [finding] = copy.lint()
    assert finding["rule"] == "H1" and not trace.exists()
    assert verdicts(copy, GROWN.replace("Print", "Mail")) == [[]] * 3
    assert all("C1" in found for found in verdicts(copy, REWRITTEN)) and not trace.exists()

    copy.git("remote", "set-url", "origin", origin.path.as_uri())
    assert copy.run("sh", "-c", finding["hint"].split("`")[1]).returncode == 0


def test_a_file_that_was_never_fetched_stops_no_other_commit(origin):
    copy = clone(origin, "--sparse", "--filter=blob:none")
    trace = cut_off(copy)
    copy.write({"notes.txt": "text\n"})
    copy.git("add", "notes.txt")
    assert copy.lint(GIT_INDEX_FILE=".git/index") == [] and not trace.exists()


def test_no_variable_that_ties_git_to_a_repository_is_forgotten(repo):
    chosen_by_the_user = ("GIT_CONFIG", "GIT_NO_REPLACE", "GIT_REPLACE", "GIT_INTERNAL")
    names = repo.git("rev-parse", "--local-env-vars").split()
    assert {name for name in names if not name.startswith(chosen_by_the_user)} <= set(HOOK_VARIABLES)
