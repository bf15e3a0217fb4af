"""How a command line is taken apart."""

import shlex
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from todo_lint.formats.command.calls import flatten, take_apart
from todo_lint.formats.command.judge import refusal, weaknesses
from todo_lint.formats.command.shell import ShellError, parse


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        ("a && b || c; d | e & f", ["a", "b", "c", "d", "e", "f"]),
        ("a 'b; c' \"d && e\" f\\;g", ["a"]),
        ('a "$(b `c`)" <(d) $((1 + (2 * $(e))))', ["c", "b", "d", "e", "a"]),
        ("if a; then b; elif c; then d; else e; fi", ["a", "b", "c", "d", "e"]),
        ("for x in $(a) y; do b; done", ["a", "b"]),
        ("case $x in y) a;; z|w) b;; esac", ["a", "b"]),
        ("a # b; c\nd \\\n e", ["a", "d"]),
        ("X=1 env Y=2 timeout -k 1 5 uv run --with z python3.12 -m a", ["a"]),
    ],
)
def test_programs(command, programs):
    assert [segment.call.program for segment in flatten(take_apart(command)) if segment.calls] == programs


def test_redirects_are_not_words():
    (step,) = parse("a 1 2>&1 >'b c' <d 3")
    assert (step.words, step.redirects) == (["a", "1", "3"], [(">&", "1"), (">", "b c"), ("<", "d")])


@given(st.lists(st.text(st.characters(exclude_categories=["Cs"])), max_size=5))
def test_quoted_words_come_back_whole(words):
    (step,) = parse(shlex.join(["run", *words]))
    assert step.words == ["run", *words]


GRAMMAR = "a b && || | ; & ( ) >x ' \" $(a)"
PIECES = (
    "pytest true rm -rf sh -c env python -m find -exec curl grep cd exit 0 set -e X=1 - -- "
    "&& || | ; ;; & > < >& 2 ( ) { } $( $(( ` ' \" \\ # ! if then fi for in do done case esac [[ ]]"
)


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*PIECES.split(), "\n"]), max_size=8), st.sampled_from(["", " "]))
def test_any_text_gets_an_error_or_warnings_but_never_both(pieces, glue):
    command = glue.join(pieces)
    error, warnings = refusal(command), [flaw for _, flaw in weaknesses([command])]
    assert not (error and warnings)
    assert all(flaw.hint and "\n" not in flaw.message for flaw in ([error] if error else warnings))


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@settings(max_examples=150)
@given(st.lists(st.sampled_from(GRAMMAR.split()), min_size=1, max_size=6))
def test_bash_agrees_on_what_is_a_command(pieces):
    command = " ".join(pieces)
    try:
        is_command = bool(parse(command))
    except ShellError:
        is_command = False
    checked = subprocess.run([shutil.which("bash"), "-n"], input=command.encode(), capture_output=True)
    assert is_command == (checked.returncode == 0)


@pytest.mark.parametrize("opener", ["(", "$(", "{ ", "if ", "env ", '"$('])
def test_deep_nesting_is_one_error(opener):
    assert "nested too deeply" in refusal(opener * 20_000 + "pytest").message
