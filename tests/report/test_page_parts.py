"""The page's inline Markdown and its graph layout."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from todo_lint.report.layers import lay_out
from todo_lint.report.markup import inline, literal, reread, with_task_links


@pytest.mark.parametrize(
    ("markdown", "html"),
    [
        ("*a* **b** ~~c~~ `<d>`", "<em>a</em> <strong>b</strong> <del>c</del> <code>&lt;d&gt;</code>"),
        (r"\*a\* &amp; snake_case_name", "*a* &amp; snake_case_name"),
        ("[a](https://example.com/?b&c)", '<a href="https://example.com/?b&amp;c" rel="noreferrer">a</a>'),
        ("<b onclick='x'>a</b>", "&lt;b onclick=&#39;x&#39;&gt;a&lt;/b&gt;"),
        ("[a](JavaScript:b)", "[a](JavaScript:b)"),
        ("[a](java&#115;cript:b)", "[a](javascript:b)"),
        ("[a](data:text/html,b)", "[a](data:text/html,b)"),
        ("[a](//example.com)", "[a](//example.com)"),
        ("<javascript:a>", "&lt;javascript:a&gt;"),
        ("![a](https://example.com/a.png)", "![a](https://example.com/a.png)"),
        ("[a]: b", "[a]: b"),
        ("[a][b]", "[a][b]"),
        ("1. `a` #", "1. <code>a</code> #"),
        ("***", "***"),
        pytest.param("[" * 50_000, "[" * 50_000, id="flood"),
    ],
)
def test_inline(markdown, html):
    assert inline(markdown) == html


def test_text_whose_escapes_were_read_is_not_read_again():
    assert literal("__init__ in `a`") == "__init__ in <code>a</code>"
    assert reread("__init__", r"- \_\_init\_\_") == "__init__"
    assert reread("__init__", "- __init__") == "<strong>init</strong>"


def test_only_known_tasks_are_linked():
    linked = with_task_links("<FIX-001.2>, FIX-009", {"FIX-001.2"})
    assert linked == '&lt;<a class="id" href="#FIX-001.2">FIX-001.2</a>&gt;, FIX-009'


PIECES = [*"*_`[]()<>!\\\"'&# ", "~~", "](", "<img ", "https://a", "javascript:a", "a@b.c", "&lt;"]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_no_other_tag_gets_through(markdown):
    allowed = r'</?(?:em|strong|del|code)>|</a>|<a href="https://[^"<>]*" rel="noreferrer">'
    assert not set(re.sub(allowed, "", inline(markdown))) & set('<>"')


@given(st.lists(st.tuples(*[st.sampled_from("abcdefghijkl")] * 2), unique=True, max_size=20), st.booleans())
def test_layout(edges, without_cycles):
    edges = [(a, b) for a, b in edges if a < b or not without_cycles]
    groups = lay_out(edges)
    assert sorted(node for cells in groups for node in cells) == sorted(
        {one for edge in edges for one in edge}
    )
    for cells in groups:
        assert len(set(cells.values())) == len(cells)
        for source, target in edges:
            assert (source in cells) == (target in cells)
            if without_cycles and source in cells:
                assert cells[source][0] < cells[target][0]


def test_separate_chains_are_separate_straight_groups():
    assert lay_out([("a", "b"), ("x", "y"), ("b", "c")]) == [
        {"a": (0, 0), "b": (1, 0), "c": (2, 0)},
        {"x": (0, 0), "y": (1, 0)},
    ]
