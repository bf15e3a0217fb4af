"""Test files: which they are, by each ecosystem's conventions, and what their text shows.

All other files are source. The text is read in any language, and never run.
"""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from enum import Enum, auto
from fnmatch import fnmatchcase

from todo_lint.formats.text import Pattern

_IMPORT = Pattern(
    r"""^(?:from[ ]\S+[ ])?import[ ]?\([^)]*\).*
    | ^[ \t]*(?:import|use|(?:const|let|var))[^\n{}=(]*\{[\w\s,:*{}]*\}(?:;|[ ]from[ ].*|[ ]=[ ]require\(.*)
    | ^[ \t]*(?:import|use|using|require(?:_relative)?|from[ ]\S+[ ]import)[ ][^(\n]*$
    | ^(?:const|let|var)[ ]\w+[ ]=[ ]require\(.*
    """,
    re.MULTILINE | re.VERBOSE,
)
_COMMENT = Pattern(r"\s*(#(?!\[)|//|/?\*|$)")
_DEFINITION = Pattern(
    r"""((async|pub|public|private|protected|internal|static|export)\s+)*
    (def|class|fn|func|function|fun|void|Task|mod)\b
    | (RSpec\.)?(it|test|describe|context|specify|suite|t\.Run|t\.test)\b[.( ] | @test[ ] | \w+\(\)[ ]*\{
    """,
    re.VERBOSE,
)
_DEFINED_NAME = Pattern(
    r"(?:\b(?:def|class|function|func|fn|fun|void|Task)\s+|^(?=\w+\(\)[ ]*\{))(\w+)", re.MULTILINE
)
# What an import says besides the names that it brings.
_AROUND_IMPORTED_NAMES = Pattern(
    r"\bfrom\s+\S+|\brequire\(.*|\b(?:import|use|using|const|let|var|as|static|type)\b"
)
_ASSIGNED_INTO = Pattern(
    r"""(?: ^ | [;,] | \): | ^[ \t]*(?:if|else|for|with|try)\b[^:\n]*: ) [ \t]*
    ( (\w+)\.\w+ (?:\.\w+|\[[^\]\n]*\])* ) (?= [ ]*(?::[^=:\n]+)?=(?!=) | ,[^=()\[\]\n]*[ ]=[ ] )
    """,
    re.MULTILINE | re.VERBOSE,
)
_SET_BY_NAME = Pattern(r"(?:\bMonkeyPatch\(\)\.|(?<![\w.]))setattr\((?!self\b).*")
_STARTED = Pattern(r"^[ \t]*(.*?(\w*)\.start\(\))", re.MULTILINE)
_AROUND_A_DEFINITION = Pattern(r"@|#\[|\[\w|[{})\]]|end\b")
_TEST_NAMES = (
    Pattern(r"\b(?:def|fn|func|function|fun|void|sub)\s+((?i:test)\w+)"),
    Pattern(r"^\s*((?i:test)\w+)\s*\(\)\s*\{", re.MULTILINE),
    Pattern(r"(?:#\[(?:\w+::)*test|@Test|\[(?:Fact|Theory|Test\w*))\b[^{]*?(\w+)\([^()]*\)[^(){]*\{"),
    Pattern(r"""(?:\b(?:it|test|specify|scenario|check)|@test)[ (]\s*["'`]([^"'`\n]{3,})["'`]"""),
)
_TITLE = Pattern(r"""[ (]\s*["'`]([^"'`\n]+)["'`]""")
_HEADER = Pattern(r"(?:x(?:it|test|describe|context)|skip|pending)\b[.( ]")  # of a test that is switched off
_SWITCH = Pattern(
    r"""(?i: [.@]skip\w*+(?!\(\d) | (?<!\.)\bskip\w*(?:\(|[ ]["']|:[ ]*(?:true|["'])) )
    | \bSkipTest\b | \bSkip[ ]=[ ]"
    | \.(?:todo|fails|failing)\( | \btodo:[ ]*(?:true|["']) | \bx(?:it|test|describe|context)[ (]
    | \bxfail\b | \bexpectedFailure\b | (?:\#\[|[@\[])(?:[Ii]gnore|Disabled)\b | ^\s*pending\b[ ("']
    """,
    re.VERBOSE,
)


class Role(Enum):
    SOURCE = auto()
    TEST = auto()  # a test, a fixture or a snapshot
    RUNNER_SETTINGS = auto()  # a test file that bears on other tests


_RUNNER_SETTINGS = Pattern(
    r"""\.?pytest\.(ini|toml) | conftest\.py | tox\.(ini|toml) | noxfile\.py | \.coveragerc
    | (jest|vitest|playwright|cypress|ava|karma)[.-]([\w-]+\.)*(config|conf|setup|workspace)\..+
    | setupTests\..+ | \.mocharc(\..+)? | mocha\.opts
    | \.rspec | (spec|rails|test)_helper\.rb
    | nextest\.toml | junit-platform\.properties | testng\.xml
    | .+\.runsettings | xunit\.runner\.json | phpunit\.xml(\.dist)?
    """,
    re.VERBOSE,
)
_TEST_NAME = Pattern(
    r"""tests?\.(py|[cm]?[jt]sx?|rs|sh|rb)
    | test[_-].+\.(py|[cm]?[jt]sx?|rb|sh|c|cc|cpp|lua|R)
    | .+[_-]tests?\.(py|go|rs|[cm]?[jt]sx?|rb|sh|c|cc|cpp|exs|dart|lua)
    | .+\.(test|spec|test-d|cy)\.([cm]?[jt]sx?|sh)
    | .+_spec\.(rb|lua)
    | .+Tests?\.(java|kt|groovy|scala|cs|fs|vb|swift|php)
    | .+\.(snap|ambr|golden|bats|feature)
    """,
    re.VERBOSE,
)
_TEST_FOLDER = Pattern(
    r"""(^|/) (
        [Tt]ests? | __(tests?|snapshots|mocks|fixtures)__ | test[_-]?(data|fixtures) | e2e | cypress
        | (unit|integration|functional|acceptance)[_-]?tests? | [^/]+\.\w*Tests?
        | src/\w+Test | src/testFixtures | spec/(fixtures|support|factories)
    )/
    | ^(testing|fixtures)/
    | (^|/)specs?/.*\.(rb|[cm]?[jt]sx?)$
    """,
    re.VERBOSE,
)
_MAIN_SOURCE_SET = Pattern(r"(^|/)src/main/")  # Maven's and Gradle's, whatever its packages are called
_CHECK_SCRIPT = Pattern(r"(^|[/_.-])(check|verify|smoke|test)s?([_.-][^/]*)?$")


def role_of(path: str, test_paths: Sequence[str] = ()) -> Role:
    """Return a file's role by its path from the top.

    `test_paths` are the globs of that setting. The last that matches decides, and `!` makes it source.
    """
    name = path.rpartition("/")[2]
    if _RUNNER_SETTINGS.fullmatch(name):
        return Role.RUNNER_SETTINGS
    for glob in reversed(test_paths):
        if _matches(path, glob.removeprefix("!")):
            return Role.SOURCE if glob.startswith("!") else Role.TEST
    if main := _MAIN_SOURCE_SET.search(path):
        return Role.TEST if _TEST_FOLDER.search(path[: main.start() + 1]) else Role.SOURCE
    return Role.TEST if _TEST_NAME.fullmatch(name) or _TEST_FOLDER.search(path) else Role.SOURCE


def is_check_script(path: str) -> bool:
    """Say whether a script that a check runs is, by its name, the check itself and not what is checked."""
    return bool(_CHECK_SCRIPT.search(path))


def _matches(path: str, glob: str) -> bool:
    """Match a glob against the file and each folder above it. A `*` also matches slashes."""
    glob = glob.removeprefix("./").strip("/")
    forms = {glob, glob.replace("**/", "")}
    return any(fnmatchcase(path, form) or fnmatchcase(path, f"{form}/*") for form in forms)


def only_gains_tests(old: str, new: str) -> bool:
    """Say whether an edit adds whole tests, and what only they use, so that the old ones do as they did.

    Comments and blank lines do not count.
    """
    before, after = _statements(old), _statements(new)
    edits = [edit for edit in SequenceMatcher(None, before, after).get_opcodes() if edit[0] != "equal"]
    if not all(kind == "insert" and _is_definitions(after[start:end]) for kind, _, _, start, end in edits):
        return False
    added = [after[start:end] for _, _, _, start, end in edits]
    defined = _DEFINED_NAME.findall("\n".join(line for lines in added for line in _outermost(lines)))
    imported = _gained_imports(old, new)
    # A name that the old tests know may now mean something else.
    known = set(_words("\n".join(before)))
    if imported is None or known.intersection(defined) or any(known & names for names in imported):
        return False
    # What no new test names, such as a `setUp` or a fixture for all, is there for the old ones too.
    uses, tests = Counter(_words("\n".join(after))), test_names(new)
    helpers = [name for name in defined if name not in tests and not name.startswith("Test")]
    is_used = all(uses[name] > 1 for name in helpers) and all(uses.keys() & names for names in imported)
    return is_used and "TestMain" not in defined


def rebound_imports(python: str) -> set[str]:
    """Return what a module assigns inside the modules that it imports. That outlasts its own tests."""
    imported = set(_words("\n".join(_IMPORT.findall(python))))
    assigned = {target for target, owner in _ASSIGNED_INTO.findall(python) if owner in imported}
    # A patch is often kept under a name, and started on another line.
    started = _STARTED.findall(python) if mentions(python, "patch") and "stopall" not in python else []
    left_on = [line for line, name in started if not (name and mentions(python, f"{name}.stop"))]
    return assigned.union(_SET_BY_NAME.findall(python), left_on)


def test_names(text: str) -> set[str]:
    """Return the names and titles of what look like tests."""
    return {name for pattern in _TEST_NAMES for name in pattern.findall(text)}


def switched_off(old: str, new: str) -> set[str]:
    """Return the old tests that gained a mark such as `skip`. One outside any test may bear on them all."""
    tests, before = test_names(old), _switches(old)
    # A new test may be born skipped.
    marked = {name for name in _switches(new) - before if not name or mentions(old, name)}
    return marked if marked <= tests else tests


def _switches(text: str) -> Counter[str]:
    """Count the marks that switch tests off, by the name of the definition that each is on or in."""
    found: Counter[str] = Counter()
    name, is_decorator, marks = "", False, 0
    for line in map(str.strip, _statements(text)):
        if _DEFINITION.match(line) or _HEADER.match(line):
            named = _DEFINED_NAME.match(line) or _TITLE.search(line) or _DEFINED_NAME.search(line)
            name, is_decorator = named[1] if named else name, False
        elif line.startswith(("@", "#[")) or re.match(r"\[[A-Z].*\]$", line):
            is_decorator = True
        marks += len(_SWITCH.findall(line))
        if not is_decorator:
            found[name] += marks
            marks = 0
    return found


def without_comments(text: str) -> str:
    return "\n".join(line for line in text.split("\n") if not _COMMENT.match(line))


def defines_only_tests(python: str) -> bool:
    """Say whether a module has tests, and beside them only fixtures and private helpers."""
    names = re.findall(
        r"^(?:@.*fixture.*\n(?:async )?def|(?:async )?(?:def|class) (\w+))", python, re.MULTILINE
    )
    is_test = [name.lower().startswith("test") for name in names if name and not name.startswith("_")]
    return bool(is_test) and all(is_test)


def mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def _statements(text: str) -> list[str]:
    return [line.rstrip() for line in _IMPORT.sub("", text).split("\n") if not _COMMENT.match(line)]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _gained_imports(old: str, new: str) -> list[set[str]] | None:
    """Return the names that each import gained. None if an old one was changed in another way."""
    before = [set(_words(statement)) for statement in _IMPORT.findall(old)]
    after = [(set(_words(statement)), statement) for statement in _IMPORT.findall(new)]
    if not all(any(had <= words for words, _ in after) for had in before):
        return None
    return [
        set(_words(_AROUND_IMPORTED_NAMES.sub("", statement))).difference(*filter(words.issuperset, before))
        for words, statement in after
        if words not in before
    ]


def _outermost(lines: list[str]) -> list[str]:
    margin = min(len(line) - len(line.lstrip()) for line in lines)
    return [line[margin:] for line in lines if not line[margin].isspace()]


def _is_definitions(lines: list[str]) -> bool:
    outermost = _outermost(lines)
    others = [line for line in outermost if not _DEFINITION.match(line)]
    return len(others) < len(outermost) and all(map(_AROUND_A_DEFINITION.match, others))
