"""The release tools that write a changelog: each is recognised, and really makes two releases beside us."""

import json
import shutil
from pathlib import Path

import pytest
from projects import ShellProject
from scratch import thorough

from todo_lint.repo.generators import find_generator

# release-please asks GitHub for the commits, so its own library is given them from git.
RELEASE_PLEASE = """
const fs = require("fs"), git = (...words) => require("child_process").execFileSync("git", words) + "";
const from = (name) => require(`release-please/build/src/${name}`);
const [version, previous] = process.argv.slice(2);
const log = git("log", "--format=%H %B%x00", `v${previous}..`).split("\\0").map((row) => row.trim());
const commits = log.filter(Boolean).map((row) => ({ sha: row.slice(0, 40), message: row.slice(41) }));
const tags = { previousTag: `v${previous}`, currentTag: `v${version}` };
const options = { owner: "o", repository: "r", version, ...tags };
new (from("changelog-notes/default").DefaultChangelogNotes)()
  .buildNotes(from("commit").parseConventionalCommits(commits), options)
  .then((changelogEntry) => {
    const old = fs.existsSync("CHANGELOG.md") ? fs.readFileSync("CHANGELOG.md", "utf8") : undefined;
    const updater = new (from("updaters/changelog").Changelog)({ version, changelogEntry });
    fs.writeFileSync("CHANGELOG.md", updater.updateContent(old));
  });
"""
PLUGINS = ("commit-analyzer", "release-notes-generator", "changelog", "git")
CHANGIE = """changesDir: .changes
unreleasedDir: unreleased
changelogPath: CHANGELOG.md
versionExt: md
versionFormat: '## {{.Version}} - {{.Time.Format "2006-01-02"}}'
kindFormat: '### {{.Kind}}'
changeFormat: '* {{.Body}}'
kinds: [{label: Added}]
newlines: {afterChangelogVersion: 1, endOfVersion: 1}
"""
PACKAGE = {"package.json": '{"name": "demo", "version": "1.0.0"}\n'}

# name: its files, and the commands that release $VERSION, which has the work $WORD
TOOLS = {
    "release-please": (
        {"release-please-config.json": "{}", "release.cjs": RELEASE_PLEASE},
        "node release.cjs $VERSION $PREVIOUS",
    ),
    "semantic-release": (
        {".releaserc.json": json.dumps({"plugins": [f"@semantic-release/{name}" for name in PLUGINS]})},
        'semantic-release --no-ci --branches main --repository-url "file://$(git remote get-url origin)"',
    ),
    "changesets": (
        {".changeset/config.json": '{"changelog": "@changesets/cli/changelog"}', **PACKAGE},
        r"printf -- '---\ndemo: minor\n---\n\nAdd %s\n' $WORD > .changeset/$WORD.md && changeset version",
    ),
    "towncrier": (
        {"towncrier.toml": '[tool.towncrier]\ndirectory = "news"\nfilename = "CHANGELOG.md"\n'},
        "mkdir -p news && echo Add $WORD > news/+$WORD.feature && towncrier build --yes --version $VERSION",
    ),
    "git-cliff": ({"cliff.toml": ""}, "git-cliff --offline --tag v$VERSION --output CHANGELOG.md"),
    "commitizen": (
        {"pyproject.toml": '[tool.commitizen]\ntag_format = "v$version"\nversion = "1.0.0"\n'},
        "cz bump --yes --changelog",
    ),
    "changie": (
        {".changie.yaml": CHANGIE, ".changes/unreleased/.gitkeep": ""},
        'changie new --kind Added --body "Add $WORD" && changie batch v$VERSION && changie merge',
    ),
    "commit-and-tag-version": ({".versionrc": "{}", **PACKAGE}, "commit-and-tag-version"),
}


@pytest.mark.parametrize(
    ("files", "name"),
    [
        *((files, name) for name, (files, _) in TOOLS.items()),
        ({".github/workflows/cd.yml": "- uses: googleapis/release-please-action@v4"}, "release-please"),
        ({"package.json": '{"scripts": {"release": "standard-version --sign"}}'}, "commit-and-tag-version"),
        ({"pyproject.toml": '[tool.commitizen]\nname = "cz_jira"\n[project]\nversion = "1"\n'}, None),
        ({"package.json": '{"devDependencies": {"commitizen": "4"}}'}, None),
    ],
)
def test_a_generator_is_known_by_its_configuration(tmp_path, files, name):
    ShellProject(tmp_path).write(files)
    assert getattr(find_generator(str(tmp_path)), "name", None) == name


@pytest.mark.slow
@thorough
@pytest.mark.parametrize("name", TOOLS)
def test_two_real_releases_pass_the_hooks(tmp_path, name):
    if not all(map(shutil.which, ("release-please", "changie", "cz"))):
        pytest.skip("the release tools are not installed")
    files, commands = TOOLS[name]
    project = ShellProject(tmp_path / "project").start(files)
    project.commit({"CHANGELOG.md": None})
    project.env["NODE_PATH"] = str(Path(shutil.which("release-please")).parents[1])
    project.flow("init")
    project.commit()
    project.git("tag", "v1.0.0")
    project.publish()
    project.install_hooks()
    for word, previous, version in (("export", "1.0.0", "1.1.0"), ("import", "1.1.0", "1.2.0")):
        project.add(word)
        assert project.finish()["landed"]
        assert name in project.run("todo-flow", "release").stderr
        project.git("push", "-q", "--tags", "origin", "main")

        done = project.spawn("sh", "-c", commands, WORD=word, PREVIOUS=previous, VERSION=version)
        assert done.returncode == 0, done.stdout + done.stderr
        project.git("add", "-A")
        project.git("commit", "-q", "--allow-empty", "-m", f"chore(release): {version}")
        if not project.git("tag", "--list", f"v{version}"):
            project.git("tag", f"v{version}")
        # git-cliff adds the last release's own commit to that release.
        warnings = ["C2"] if (name, version) == ("git-cliff", "1.2.0") else []
        assert [finding["rule"] for finding in project.lint("--base", f"v{previous}")] == warnings
        project.git("push", "-q", "--tags", "origin", "main")
        notes = project.read("CHANGELOG.md")
        assert version in notes and word in notes.lower() and "Validated" not in notes
    assert "1.1.0" in notes and project.task("FEAT-001")["state"] == "archived"
