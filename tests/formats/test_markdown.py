"""The line scanner, against a full Markdown parser."""

import random

import pytest
from mistletoe import Document
from mistletoe.html_renderer import HtmlRenderer
from scratch import lines_run

from todo_lint.formats.markdown import blocks, headings, hidden

# Whole blocks and loose lines, which meet in every order.
PARTS = [
    *("", "", "", "", "words", "more words", "# One", "## Two ##", "#hash", "####### seven", " ## Shifted"),
    *("- item", "* item", "+ item", "1. item", "- item\n  wrapped", "- item\nlazy", "- item\n  - nested"),
    *("- item\n\n  second paragraph", "- item\n  2026. was a year", "- item\n  ## Inside", "- `code` first"),
    *("\nTitle\n===", "\nTitle\n---", "\nTwo\nlines\n---", "\n---", "***", "- item\n---", "\n> quote\n"),
    *("```\n# no\n- no\n```", "~~~\n```\n# no\n~~~", "````md\n```\n# no\n```\n````", "``` a ` b"),
    *(
        "- item\n  ```\n  # no\n  ```",
        "- item\n\n  ```\n  - open",
        "- ```\n  # no\n  ```",
        " ```\n# no\n ```",
    ),
    *("1. item\n   - nested\n     ~~~\n     # no\n     ~~~", "<!-- # no -->", "<!--\n# no\n\n- no\n-->"),
    *("- item\n  <!--\n  - no\n  -->", "\nwords\n\n    # code\n", "\nwords\n\n    ```\n", "words <!-- x -->"),
]
KINDS = {"Heading": "heading", "SetextHeading": "heading", "ListItem": "item", "CodeFence": "code"}


def theirs(text):
    """The lines on which mistletoe starts a heading, an item or a fence, quotes aside."""
    found = {"heading": set(), "item": set(), "code": set()}
    with HtmlRenderer():
        pending = list(Document([line + "\n" for line in text.split("\n")]).children)
    while pending:
        token = pending.pop()
        name = type(token).__name__
        if name in KINDS:
            found[KINDS[name]].add(token.line_number)
        if name in ("List", "ListItem"):
            pending += token.children
    found["item"] -= found["code"]
    return found


def ours(text):
    found = blocks(text)
    return {kind: {one.line for one in found if one.kind == kind} for kind in ("heading", "item", "code")}


def test_generated_documents_are_read_as_mistletoe_reads_them():
    chance = random.Random(1)
    for _ in range(1500):
        text = "\n".join(chance.choices(PARTS, k=chance.randint(1, 7))) + chance.choice(["", "\n```\n# no"])
        assert ours(text) == theirs(text), text


def test_real_changelogs_are_read_as_mistletoe_reads_them(corpus):
    for path in sorted(corpus.glob("changelogs/*.md")):
        text = path.read_text("utf-8")
        assert ours(text) == theirs(text), path.name


def test_line_ends_and_a_byte_order_mark_change_nothing():
    chance = random.Random(2)
    for _ in range(300):
        text = "\n".join(chance.choices(PARTS, k=5))
        plain, marked = (
            [(one.kind, one.line, one.end, one.text.replace("\r", "")) for one in blocks(variant)]
            for variant in (text, "\ufeff" + text.replace("\n", "\r\n"))
        )
        assert marked == plain, text


def test_offsets_point_at_lines():
    text = "intro\n\nTitle\n=====\n```\ncode\n```\n## Next\n"
    assert [text[one.start :][:5] for one in headings(text)] == ["Title", "## Ne"]
    assert [text[start:stop] for start, stop, _ in hidden(text)] == ["```\ncode\n```"]


@pytest.mark.parametrize(
    "line", ["- a\n  ```\n", "a\n", "  <!-- a -->\n", "a\n-\n", "- " * 40 + "a\n", "  # a\n"]
)
def test_ten_times_the_lines_take_about_ten_times_the_work(line):
    short, long = (lines_run(blocks, line * count + "---\n") for count in (100, 1000))
    assert long < 12 * short
