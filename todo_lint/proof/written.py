"""What the text of a test file shows, in any language, without running it."""

import re
from difflib import SequenceMatcher

_IMPORT = re.compile(
    r"""^(?:from[ ]\S+[ ])?import[ ]?\([^)]*\).*
    | ^[ \t]*(?:import|use|(?:const|let|var))[^\n{}=(]*\{[\w\s,:*{}]*\}(?:;|[ ]from[ ].*|[ ]=[ ]require\(.*)
    | ^[ \t]*(?:import|use|using|require(?:_relative)?|from[ ]\S+[ ]import)[ ][^(\n]*$
    | ^(?:const|let|var)[ ]\w+[ ]=[ ]require\(.*
    """,
    re.MULTILINE | re.VERBOSE,
)
_COMMENT = re.compile(r"\s*(#(?!\[)|//|/?\*|$)")
_DEFINITION = re.compile(
    r"""((async|pub|public|private|protected|internal|static|export)\s+)*
    (def|class|fn|func|function|fun|void|Task|mod)\b
    | (RSpec\.)?(it|test|describe|context|specify|suite|t\.Run|t\.test)\b[.( ] | @test[ ] | \w+\(\)[ ]*\{
    """,
    re.VERBOSE,
)
_DEFINED_NAME = re.compile(r"(?:\b(?:def|class|function)\s+|^(?=\w+\(\)[ ]*\{))(\w+)", re.MULTILINE)
_AROUND_A_DEFINITION = re.compile(r"@|#\[|\[\w|[{})\]]|end\b")
_TEST_NAMES = (
    re.compile(r"\b(?:def|fn|func|function|fun|void|sub)\s+((?i:test)\w+)"),
    re.compile(r"^\s*((?i:test)\w+)\s*\(\)\s*\{", re.MULTILINE),
    re.compile(r"(?:#\[(?:\w+::)*test|@Test|\[(?:Fact|Theory|Test\w*))\b[^{]*?(\w+)\([^()]*\)[^(){]*\{"),
    re.compile(r"""(?:\b(?:it|test|specify|scenario|check)|@test)[ (]\s*["'`]([^"'`\n]{3,})["'`]"""),
)


def only_gains_tests(old: str, new: str) -> bool:
    """Say whether an edit adds whole definitions and leaves the old ones as they were.

    Imports, comments and blank lines do not count.
    """
    before, after = _statements(old), _statements(new)
    edits = SequenceMatcher(None, before, after).get_opcodes()
    taken = {*_DEFINED_NAME.findall(old)}
    return all(
        kind == "equal" or (kind == "insert" and _is_new_definitions(after[start:end], taken))
        for kind, _, _, start, end in edits
    )


def test_names(text: str) -> set[str]:
    """Return the names and titles of what look like tests."""
    return {name for pattern in _TEST_NAMES for name in pattern.findall(text)}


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


def _is_new_definitions(lines: list[str], taken: set[str]) -> bool:
    """Say whether the lines are whole definitions. One with a name that is taken may hide the old one."""
    margin = min(len(line) - len(line.lstrip()) for line in lines)
    outermost = [line[margin:] for line in lines if not line[margin].isspace()]
    if taken.intersection(_DEFINED_NAME.findall("\n".join(outermost))):
        return False
    others = [line for line in outermost if not _DEFINITION.match(line)]
    return len(others) < len(outermost) and all(map(_AROUND_A_DEFINITION.match, others))
