"""Telling tests from source, by a file's name and within a file."""

import json

import pytest

from todo_lint.proof.files import Role, only_gains_tests, rebound_imports, role_of, switched_off
from todo_lint.proof.mixed import mixture_of
from todo_lint.proof.results import without_successor

ROLES = {
    Role.TEST: """tests/data/a.json pkg/test_a.py a_test.go pkg/testdata/x src/a.test.tsx test.js
        src/__snapshots__/a.snap spec/a_spec.rb spec/fixtures/a.yml app/src/test/java/Helper.java
        src/integrationTest/A.kt Calc.Tests/Sums.cs src/parser/tests.rs testing/acceptance.py""",
    Role.RUNNER_SETTINGS: "pytest.ini tests/conftest.py jest.config.mjs vitest.setup.ts .mocharc.yml .rspec",
    Role.SOURCE: """calc.py src/contest.py latest/a.py spec/openapi.yaml src/pkg/testing/fakes.py Makefile
        pyproject.toml src/main/java/org/test/LoadTest.java src/Latest.java vite.config.ts""",
}


@pytest.mark.parametrize("role", ROLES)
def test_each_ecosystems_conventions_are_known(role):
    assert [path for path in ROLES[role].split() if role_of(path) is not role] == []


@pytest.mark.parametrize("glob", ["qa", "qa/", "./qa/**", "**/*.out", "*.out", "qa/**/deep/*.out"])
def test_test_paths_take_folders_and_globs(glob):
    assert (role_of("qa/deep/a.out", [glob]), role_of("aqa/a.py", [glob])) == (Role.TEST, Role.SOURCE)


def test_test_paths_can_make_a_test_source():
    assert role_of("src/test_rig.py", ["src", "!*_rig.py"]) is Role.SOURCE


def rust(body, test):
    tests = f"#[cfg(test)]\nmod tests {{\n    #[test]\n    fn t() {{ {test}(\"}}\", '{{'); }} // }}\n}}\n"
    return f"/// ```\n/// {test}();\n/// ```\npub fn f() {{ {body} }}\n\n{tests}\npub fn g() {{ {body} }}\n"


def python(body, test):
    return (
        f'class A:\n    def f(self):\n        """\n        >>> {test}\n        """\n        return {body}\n'
    )


def pyproject(body, test):
    runner = f'[tool.pytest.ini_options]\naddopts = "{test}"\n'
    return f'[project]\nname = "{body}"\n\n{runner}\n[tool.ruff]\nx = "{body}"\n'


def package(body, test):
    return json.dumps(
        {"main": body, "scripts": {"build": body, "test": test}, "jest": {"roots": [test]}}, indent=2
    )


@pytest.mark.parametrize(
    ("path", "text"),
    [("src/lib.rs", rust), ("a.py", python), ("pyproject.toml", pyproject), ("package.json", package)],
)
def test_one_versions_tests_go_on_anothers_source(path, text):
    mixture = mixture_of(path)
    assert mixture.graft(text("old", "older"), text("new", "newer")).strip() == text("old", "newer").strip()
    assert mixture.tests_of(text("old", "same")) == mixture.tests_of(text("new", "same")) != ""
    assert "older" not in mixture.graft(text("old", "older"), "")


def test_a_first_test_module_is_added_to_the_old_source():
    tests = "#[cfg(test)]\nmod tests {}\n"
    assert mixture_of("a.rs").graft("fn old() {}\n", f"fn new() {{}}\n{tests}") == f"fn old() {{}}\n\n{tests}"


@pytest.mark.parametrize("path", ["a.py", "a.rs", "package.json", "setup.cfg"])
def test_a_file_that_does_not_parse_has_no_test_part(path):
    assert mixture_of(path).tests_of("[{ (") == ""


OLD = "from calc import add\n\ndef test_add():\n    assert add(1, 1) == 2\n"
GO = 'import (\n"testing"\n)\nfunc TestA(t *testing.T) {\n}\n'
JS = "describe('a', () => {\n  it('adds', () => {\n    add();\n  });\n});\n"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            OLD,
            OLD.replace("import add", "import (\n    add,\n    div,\n)")
            + "@slow\ndef test_div():\n    div()\n",
            True,
        ),
        (JS, JS.replace("  });\n", "  });\n  it('divides', () => {\n    div();\n  });\n"), True),
        (OLD, OLD.replace("== 2", "> 0"), False),
        (OLD, OLD.replace("    assert", "    return\n    assert"), False),
        (OLD, OLD.replace("def ", "@skip\ndef "), False),
        (OLD, OLD + "\n" + OLD[OLD.index("def ") :].replace("== 2", "> 0"), False),
        (OLD, OLD + "add = max\ndef test_div():\n    div()\n", False),
        (
            OLD,
            OLD + "import pytest\n@pytest.fixture\ndef six():\n    pass\ndef test_div(six):\n    pass\n",
            True,
        ),
        (OLD, OLD + "@fixture(autouse=True)\ndef patched():\n    patch()\n", False),
        (OLD, OLD + "def add(a, b):\n    return 2\n", False),
        (OLD, OLD.replace("calc", "fake"), False),
        (OLD, OLD + "from fake import add\n", False),
        (OLD, OLD + "from fake import *\n", False),
        (JS, 'import "./patch.js";\n' + JS, False),
        (GO, GO.replace('"testing"', '"fmt"\n"testing"') + "func TestB(t *T) {\n\tfmt.Print()\n}\n", True),
        (GO, GO + "func init() {\n\tpatch()\n}\n", False),
    ],
)
def test_gaining_whole_tests_is_no_edit(old, new, expected):
    assert only_gains_tests(old, new) is expected


@pytest.mark.parametrize(
    ("lines", "is_left"),
    [
        ("patch('a').start()", True),
        ("patch('a').start()\nself.addCleanup(patch.stopall)", False),
        ("fake = patch('a')\nself.a = fake.start()\nself.addCleanup(fake.stop)", False),
        ("self.fake = patch('a')\nself.fake.start()\nself.fake.stop()", False),
        ("fake = patch('a')\nfake.start()\nother_fake.stop()", True),
        ("patch('a').start()\nservers[0].stop()", True),
    ],
)
def test_a_patch_that_is_stopped_is_not_left_in_place(lines, is_left):
    assert bool(rebound_imports(lines)) is is_left


@pytest.mark.parametrize(
    ("line", "is_left"),
    [
        ("def test_a(): calc.mul = fake", True),
        ("def test_a(): setattr(calc, 'mul', fake)", True),
        ("old, calc.mul = calc.mul, fake", True),
        ("calc.mul, old = fake, calc.mul", True),
        ("x = 1; calc.mul = fake", True),
        ("calc.mul: object = fake", True),
        ("monkeypatch.setattr(calc, 'mul', fake)", False),
        ("run(1, calc.mul, times=2)", False),
        ("assert {1: calc.mul} == table", False),
        ("cart: calc.Cart = make()", False),
        ("carts: dict[str, calc.Cart] = {}", False),
        ("if ready: calc.table['mul'] = fake", True),
        ("def test_a(cart: calc.Cart): cart.size = 1", False),
    ],
)
def test_a_fake_is_seen_wherever_it_stands_in_its_line(line, is_left):
    assert bool(rebound_imports(f"import calc\n{line}\n")) is is_left


CLASS = "class T(TestCase):\n    def test_mul(self):\n        mul()\n    def test_add(self):\n        add()\n"
SUITE = "describe('calc', () => {\n  it('multiplies', (t) => {\n    mul()\n  })\n  it('adds', add)\n})\n"
RUST = "#[test]\nfn multiplies() {\n    mul();\n}\n"


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        (CLASS, "    def test_mul", "    @unittest.skip('x')\n    def test_mul", {"test_mul"}),
        (
            CLASS,
            "    def test_add",
            "    @mark.skipif(\n        True,\n    )\n    def test_add",
            {"test_add"},
        ),
        (CLASS, "    def test_mul", "    @expectedFailure\n    def test_mul", {"test_mul"}),
        (CLASS, " mul()", " self.skipTest('x')", {"test_mul"}),
        (CLASS, "class", "@skip('x')\nclass", {"test_mul", "test_add"}),
        (CLASS, "class", "pytestmark = pytest.mark.skip\nclass", {"test_mul", "test_add"}),
        (CLASS, " add()\n", " add(2)\n    @skip('x')\n    def test_new(self): pass\n", set()),
        (CLASS, " mul()", " mul(skip=2)  # type: ignore", set()),
        (SUITE, "it('mul", "it.skip('mul", {"multiplies"}),
        (SUITE, "it('adds", "xit('adds", {"adds"}),
        (SUITE, "'multiplies',", "'multiplies', {todo: true},", {"multiplies"}),
        (SUITE, "mul()", "return t.skip()", {"multiplies"}),
        (SUITE, "describe", "describe.skip", {"multiplies", "adds"}),
        (SUITE, "add)\n", "sum)\n  it.todo('divides')\n", set()),
        (SUITE, "mul()", "mul({skip: 10})", set()),
        (RUST, "mul()", "rows().skip(1)", set()),
        (RUST, "fn", "#[ignore]\nfn", {"multiplies"}),
    ],
)
def test_a_mark_switches_off_the_old_tests_that_it_bears_on(text, old, new, expected):
    assert switched_off(text, text.replace(old, new)) == expected


def test_each_newcomer_succeeds_one_test_of_nearly_its_name():
    gone = ["a.py::test_mul", "b.py::test_mul", "a::tests::parses_date", "pkg.TestSub"]
    newcomers = ["c.py::Sums::test_mul", "b::tests::parses_dates", "pkg.TestDiv"]
    assert without_successor(gone, newcomers) == {"b.py::test_mul", "pkg.TestSub"}
