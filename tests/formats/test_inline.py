from random import Random

import mdformat
import mistletoe
import pytest
from trees import hostile_text

from todo_lint.formats.markdown import code, code_spans, code_text, escape, split, take_comments, unescape


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("plain, with snake_case and a < b & c", "plain, with snake_case and a < b & c"),
        ("two\n  lines", "two lines"),
        ("a = b --flag --- ==", r"a = b --flag \--- \=="),
        ("keep `a * b` as code", "keep `a * b` as code"),
        ("https://a.de/wiki/Käse http://a.de/?b[c]", r"https://a.de/wiki/Käse http://a.de/?b\[c]"),
        ("www.a.de (WWW.a.de) awww.", "&zwnj;www.a.de (&zwnj;WWW.a.de) awww."),
        ("HTTP://A.DE", "&zwnj;<HTTP://A.DE>"),
        ("a lone ` tick", r"a lone \` tick"),
        ("*stars* and __init__", r"\*stars\* and \_\_init\_\_"),
        (r"<!-- [a](b) &amp; \ ", r"\<!-- \[a](b) \&amp; \\"),
    ],
)
def test_escape(text, written):
    assert escape(text) == written


@pytest.mark.parametrize(
    ("command", "written"),
    [("pytest", "`pytest`"), ("a `b` c", "``a `b` c``"), ("a `b`", "`` a `b` ``"), ("a\nb  c", "`a b  c`")],
)
def test_code(command, written):
    assert code(command) == written


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("`a` `b`", "ab"),
        (r"\`a `b`", "b"),
        (r"\\`a`", "a"),
        (
            "`` ` `a`",
            [
                "",
            ],
        ),
        (r"`a\` `b`", ["a\\", "b"]),
    ],
)
def test_code_spans(text, spans):
    assert [code_text(text[start:stop]) for start, stop in code_spans(text)] == list(spans)


def test_separators_and_comments_in_code_are_text():
    assert split("a; `b; c`; d", "; ") == ["a", "`b; c`", "d"]
    assert take_comments(r"a <!-- x --> `<!--` \<!-- b") == (r"a `<!--` \<!-- b", ["<!-- x -->"])


def test_any_text_reads_back_and_renders_without_markup():
    random = Random(1)
    for text in (hostile_text(random) for _ in range(600)):
        assert unescape(escape(text, ";")) == " ".join(text.split())
        page = mistletoe.markdown("x " + escape(text, keep_code=False))
        assert page.count("<") - 2 * page.count('<a href="http') == 2


def test_an_address_is_written_as_a_link_and_read_as_it_was_given():
    text = "See https://example.com/a_(b), <http://example.com> or ann@example.com. Not a@1.2 or `a@b.org`"
    assert escape(text) == (
        "See &zwnj;<https://example.com/a_(b)>, <http://example.com> or &zwnj;<ann@example.com>. "
        "Not a@1.2 or `a@b.org`"
    )
    assert unescape(escape(text)) == unescape(mdformat.text(escape(text))) == text
    for odd in (
        "<http://example.com/?a&amp;b>",
        "\u200c<ann@example.com>",
        "\\<http://example.com>",
        "www.a.de",
    ):
        assert unescape(escape(odd)) == odd


@pytest.mark.parametrize(
    "typed", ["<https://example.com/a_b>", "Ask <ann@example.com>", "http://example.com"]
)
def test_an_address_that_was_typed_reads_as_typed(typed):
    assert unescape(typed) == typed
