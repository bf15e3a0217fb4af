"""The target for the command analyser."""

import tempfile
from pathlib import Path

from fuzz.support import parts
from todo_lint.formats.command.judge import refusal, weaknesses
from todo_lint.formats.command.shell import ShellError, parse
from todo_lint.proof import runners
from todo_lint.proof.runners.launch import Launch


def command(data):
    """A command, and what it printed."""
    text, output = parts(data, 2)
    refused, weak = refusal(text), [flaw for _, flaw in weaknesses([text], ["just"])]
    assert not (refused and weak), "a refused command gets a warning too"
    for flaw in filter(None, [refused, *weak]):
        assert flaw.message and flaw.hint and "\n" not in flaw.message + flaw.hint, "a flaw is not one line"
    assert _code(f" {text}") == _code(text), "a space changes the verdict"
    quoted = text.replace("'", "'\\''")
    assert parse(f"pytest 'a{quoted}'")[0].words == ["pytest", f"a{text}"], "a quoted word is not read back"
    if _is_shell(text) and "\\" not in text and "trap" not in text:
        assert _code(f"{text}\nsudo make") == "I10", "a forbidden command hides behind another"
        if _code(text) == "I10":
            assert _code(f"pytest; {text}") == "I10", "a test hides a forbidden command"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        runners.read(Launch(text, folder, {}, folder, folder / "log"), 1, output)


def _code(text):
    flaw = refusal(text)
    return flaw and flaw.code


def _is_shell(text):
    try:
        return bool(parse(text)) and bool(parse(f"{text}\nsudo make"))
    except ShellError:
        return False
