"""The helper in repositories as people keep them."""

import shutil

import pytest
from projects import ShellProject

pytestmark = pytest.mark.slow


def journey(project, *options):
    root = project.add("root")
    project.add("child", "--parent", root)
    task = project.flow("next", *options)["task"]
    place = project.solve(task)
    place.flow("done")
    assert place.finish()["landed"]
    assert f"**{root}**" in project.git("show", "main:CHANGELOG.md")
    assert project.git("status", "--porcelain") == "" and project.errors() == []
    assert project.git("branch", "--list", "todo/*") == ""


@pytest.mark.parametrize("options", [(), ("--worktree",)])
class TestEitherPlace:
    def test_a_path_with_spaces_and_other_scripts(self, tmp_path, options):
        journey(ShellProject(tmp_path / "내 프로젝트 (größe)" / "it's here").start(), *options)

    def test_sha256(self, tmp_path, options):
        project = ShellProject(tmp_path / "project")
        project.env["GIT_DEFAULT_HASH"] = "sha256"
        project.start().flow("comment", project.add("other", "-p", "P2"), "hello")
        assert len(project.git("rev-parse", "HEAD")) == 64
        journey(project, *options)

    def test_the_reftable_backend(self, tmp_path, options):
        project = ShellProject(tmp_path / "project")
        project.env["GIT_DEFAULT_REF_FORMAT"] = "reftable"
        if not (project.start().path / ".git/reftable").exists():
            pytest.skip("needs git 2.45")
        journey(project, *options)

    def test_a_submodule(self, project, tmp_path, options):
        outer = ShellProject(tmp_path / "outer").start()
        outer.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(project.path), "inner")
        outer.commit()
        journey(outer, *options)
        journey(outer.at(outer.path / "inner"), *options)

    def test_a_sparse_and_partial_clone(self, project, options):
        project.commit({"huge/data.txt": "far away\n"})
        project.git("config", "uploadpack.allowFilter", "true")
        project.git("clone", "-q", "--sparse", "--filter=blob:none", project.path.as_uri(), "../sparse")
        sparse = project.at(project.path.parent / "sparse")
        sparse.git("sparse-checkout", "set", "tests")
        journey(sparse, *options)
        assert not (sparse.path / "huge").exists() and sparse.git("show", "main:huge/data.txt") == "far away"

    def test_a_detached_head(self, project, options):
        project.git("switch", "-q", "--detach")
        journey(project, *options)


def test_a_bare_clone_with_worktrees(project):
    project.git("clone", "-q", "--bare", ".", "../bare.git")
    project.git("-C", "../bare.git", "worktree", "add", "-q", "../work", "main")
    journey(project.at(project.path.parent / "work"), "--worktree")


def test_a_git_folder_that_is_kept_elsewhere(project):
    project.git("init", "-q", "--separate-git-dir", "../elsewhere")
    journey(project, "--worktree")


def test_before_the_first_commit_tasks_can_be_added_and_not_claimed(tmp_path):
    project = ShellProject(tmp_path / "project").init()
    assert project.add("one") == "FEAT-001"
    assert "no commit yet" in project.flow("next", status=1)["error"]
    project.commit()
    assert project.flow("next")["task"]["baseline"] == "none"


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_every_commit_is_signed_where_git_is_told_to(project):
    key = project.path.parent / "key"
    project.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    for name, value in (("gpg.format", "ssh"), ("user.signingkey", key), ("commit.gpgsign", "yes")):
        project.git("config", name, value)
    project.git("config", "log.showSignature", "true")
    start = project.git("rev-parse", "HEAD")
    journey(project)
    commits = project.git("rev-list", f"{start}..main").split()
    assert all("gpgsig" in project.git("cat-file", "commit", one) for one in commits) and len(commits) > 5


def test_without_an_identity_the_claim_says_how_to_set_one(project):
    project.add("one")
    project.git("config", "user.useConfigOnly", "true")
    project.env = {
        name: value for name, value in project.env.items() if not name.endswith(("_NAME", "_EMAIL"))
    }
    assert "user.email" in project.flow("next", status=1)["error"]
    assert project.branches() == ["main"] and project.flow("join")["handle"]


def test_a_translated_git_an_old_terminal_and_loud_settings(project):
    project.env |= {"LANGUAGE": "de", "LC_ALL": "C.UTF-8", "PYTHONIOENCODING": "ascii"}
    for name, value in (
        ("color.ui", "always"),
        ("grep.patternType", "perl"),
        ("merge.ff", "only"),
        ("log.follow", "true"),
    ):
        project.git("config", name, value)
    journey(project)
    assert "\\xb7" in project.run("todo-flow", "status").stdout


@pytest.mark.parametrize("options", [(), ("--worktree",)])
@pytest.mark.parametrize("locale", ["C", "de_DE.ISO-8859-1"])
def test_other_scripts_in_a_locale_that_is_not_utf8(tmp_path, locale, options):
    settings = '[files]\ntree = "docs/할일.md"\n'
    files = {"README.md": "# 데모\n\nTests: `sh 시험.sh`\n", "시험.sh": "true\n", "TODO.md": "# Other\n"}
    project = ShellProject(tmp_path / "größe").start(files, settings)
    if locale != "C" and project.run("sh", "-c", f"localedef -i de_DE -f ISO-8859-1 ../{locale}").returncode:
        pytest.skip("needs localedef and the sources of locales")
    project.env |= {"LC_ALL": locale, "LOCPATH": str(tmp_path), "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    project.flow("init", "--hooks")
    project.commit()
    project.write({"../tasks.json": '{"tasks": [{"title": "내보내기", "run": "grep -q 됨 결과.txt"}]}'})
    project.write({"docs/plans/계획.md": "plan\n"})
    project.flow("add", "--file", "../tasks.json")
    project.git("add", "docs/plans")
    task = project.flow("next", *options)["task"]
    place = project.at(tmp_path / "größe.todo/FEAT-001") if options else project
    place.write({"결과.txt": "됨\n"})
    place.git("add", "결과.txt")
    assert task["branch"] == "todo/FEAT-001-내보내기" and place.flow("done", "--merge")["landed"]
    assert "feat: 내보내기" in project.subjects() and project.git("status", "--porcelain") == ""
    assert "내보내기" in project.read("CHANGELOG.md") and project.errors() == []
