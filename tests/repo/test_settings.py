import re
import sys

import pytest
from backlog_samples import BROKEN, codes
from scratch import PROJECT

from todo_lint.repo.errors import UsageError
from todo_lint.repo.settings import SCHEMA, Settings, load_settings


def load(text, name=".todo-lint.toml"):
    return load_settings({name: text.encode()}.get)


def test_keys_tables_and_defaults():
    settings = load(
        '\ufeffmax-lines = 9\r\ntimeout = 0.5\n[files]\nplan = "./docs//PLAN.md"\n[rules]\nW3 = "off"\n'
        '[profiles.tax]\nrole = "worker"\nlanes = ["billing"]\n'
    )
    assert (settings.max_lines, settings.timeout, settings.lease_minutes) == (9, 0.5, 120)
    assert settings.files == ("TODO.md", "CHANGELOG.md", "docs/PLAN.md")
    assert settings.rules == {"W3": "off"}
    assert settings.profiles == {"tax": {"role": "worker", "lanes": ["billing"]}}


@pytest.mark.parametrize(
    ("text", "base"),
    [
        ('[tool.todo-lint]\nbase = "dev"', "dev"),
        ('[tool]\ntodo-lint.base = "dev"', "dev"),
        ('tool = {todo-lint = {base = "dev"}}', "dev"),
        ('[ "tool" . \'todo-lint\' ]\nbase = "dev"', "dev"),
        ('[project]\nname = "todo-lint"', None),
        ('[tool.uv.sources]\ntodo-lint = {path = "x"}\nnever parsed', None),
        ("not [valid, and not ours", None),
    ],
)
def test_pyproject(text, base):
    assert load(text, "pyproject.toml").base == base


@pytest.mark.parametrize(
    ("text", "named", "hint"),
    [
        ("max_lines = 9", "max_lines", "did you mean max-lines?"),
        ("zzz = 9", "zzz", "lease-minutes"),
        ('max-lines = "9"', "max-lines", "whole number"),
        ("max-lines = true", "max-lines", "whole number"),
        ("max-lines = 0", "max-lines", "whole number"),
        ("timeout = nan", "timeout", "above 0"),
        ('base = " "', "base", "not empty"),
        ('runners = "just"', "runners", "a list"),
        ("runners = [1]", "runners[0]", "text"),
        ("require-review = 1", "require-review", "true or false"),
        ('files = "a"', "files", "a table"),
        ('[files]\nchanglog = "a"', "files.changlog", "did you mean changelog?"),
        ('[files]\ntree = "../a"', "files.tree", "from the top"),
        ('[files]\nplan = "TODO.md"', "[files]", "its own path"),
        ('[files]\nbase = "a"', "files.base", "above the first"),
        ('W3 = "off"', "W3", "under [rules]"),
        ('[rules]\nw3 = "off"', "rules.w3", "did you mean W3?"),
        ('[rules]\nW3 = "warn"', "rules.W3", '"warning"'),
        ('[profiles.a]\nrole = "boss"', "profiles.a.role", '"reviewer"'),
        ("[profiles.a]\nlane = []", "profiles.a.lane", "did you mean lanes?"),
        ("base = ", ".todo-lint.toml", "TOML"),
    ],
)
def test_a_mistake_names_its_key_and_the_way_out(text, named, hint):
    with pytest.raises(UsageError) as caught:
        load(text)
    assert named in caught.value.message and hint in caught.value.hint


def test_every_key_is_a_setting_and_is_in_the_manual():
    manual = (PROJECT / "docs" / "settings.md").read_text("utf-8")
    for key in SCHEMA["properties"]:
        assert hasattr(Settings(), key.replace("-", "_"))
        assert re.search(rf"`\[?{key}\b", manual)


def test_a_commit_is_judged_by_the_staged_settings_or_by_untracked_ones(repo):
    repo.write({"TODO.md": BROKEN})
    repo.git("add", "-A")
    repo.write({".todo-lint.toml": '[rules]\nI2 = "off"\n'})
    assert repo.lint(GIT_INDEX_FILE=".git/index") == []
    repo.git("add", "-A")
    repo.write({".todo-lint.toml": ""})
    assert repo.lint(GIT_INDEX_FILE=".git/index") == []
    assert codes(repo.lint()) == ["I2"]


def test_unchanged_settings_are_not_parsed_again(repo):
    script = "import sys; from todo_lint.cli.lint import main; main(); print('tomllib' in sys.modules)"

    def run(level):
        repo.write({"TODO.md": BROKEN, ".todo-lint.toml": f'[rules]\nI2 = "{level}"\n'})
        words = repo.run(sys.executable, "-c", script).stdout.split()
        return words[1] if words[1:] else None, words[-1]

    assert [run("error"), run("error"), run("off")] == [("error", "True"), ("error", "False"), (None, "True")]
