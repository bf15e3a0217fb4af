"""Which files are tests, by each ecosystem's conventions. All others are source."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from fnmatch import fnmatchcase


class Role(Enum):
    SOURCE = auto()
    TEST = auto()  # a test, a fixture or a snapshot
    RUNNER_SETTINGS = auto()  # a test file that bears on other tests


_RUNNER_SETTINGS = re.compile(
    r"""\.?pytest\.(ini|toml) | conftest\.py | tox\.(ini|toml) | noxfile\.py | \.coveragerc
    | (jest|vitest|playwright|cypress|ava|karma)[.-]([\w-]+\.)*(config|conf|setup|workspace)\..+
    | setupTests\..+ | \.mocharc(\..+)? | mocha\.opts
    | \.rspec | (spec|rails|test)_helper\.rb
    | nextest\.toml | junit-platform\.properties | testng\.xml
    | .+\.runsettings | xunit\.runner\.json | phpunit\.xml(\.dist)?
    """,
    re.VERBOSE,
)
_TEST_NAME = re.compile(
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
_TEST_FOLDER = re.compile(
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
_MAIN_SOURCE_SET = re.compile(r"(^|/)src/main/")  # Maven's and Gradle's, whatever its packages are called
_CHECK_SCRIPT = re.compile(r"(^|[/_.-])(check|verify|smoke|test)s?([_.-][^/]*)?$")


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
