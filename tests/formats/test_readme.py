"""The README's lines, as they are typed and as formatters leave them."""

import pytest

from todo_lint.formats import readme

ALL = ("pytest -q", "release_1", {"low": "haiku", "mid": "big one"})
NOTHING = (None, None, {})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tests: `pytest -q`\nBase: release_1\nModels: low=haiku, mid=big one\n", ALL),
        (
            "\ufeff- **Tests:** `pytest -q` (slow)\r\n- **base**: `release_1`\r\n"
            "MODELS: `low=haiku`, mid=big one\r\n",
            ALL,
        ),
        ("Tests: `pytest -q` Base: release\\_1 Models: low=haiku, mid=big one\n", ALL),
        ("Models: low=haiku, mid=big one Base: release_1 Tests: `pytest -q`", ALL),
        ("Tests:\n`pytest -q`\nBase: release_1 Models: low=haiku,\nmid=big one\n", ALL),
        ("Tests: `pytest\n-q` Base:\nrelease_1 Models:\nlow=haiku,\n  mid=big one\n", ALL),
        ("Tests: ``a `b` c``\n", ("a `b` c", None, {})),
        ("Tests:\n```sh\npytest\n```\n", NOTHING),
        ("Tests:\n\n`pytest`\n", NOTHING),
        ("Tests: run `pytest`\nIntegration Tests: `make e2e`\n", NOTHING),
        ("<!--\nTests: `pytest`\n-->\n```\nBase: dev\n```\n", NOTHING),
        ("Base: https://example.com\nBase: python:3.12\nBase: a small image\nBase: ``\n", NOTHING),
    ],
)
def test_the_values(text, expected):
    assert (readme.test_command(text), readme.base_branch(text), readme.models(text)) == expected


def test_only_the_tests_and_the_base_are_backlog():
    text = "# App\n\nTests:\n`pytest`\nBase: main\nModels: low=a\nBase: two words\n"
    assert readme.without_backlog_lines(text) == "# App\nModels: low=a\nBase: two words"
