"""A rule's definition as text for `explain`, and as Markdown for the rule reference.

`python -m todo_lint.cli.explain > docs/rules.md` writes the reference.
"""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from itertools import groupby

from todo_lint.cli.terminal import prepare_streams, write
from todo_lint.formats.text import nearest
from todo_lint.repo.errors import UsageError
from todo_lint.rules.catalog import FAMILIES, all_rules, family_of
from todo_lint.rules.rule import Example, Rule

_INTRODUCTION = """# Rules

<!-- Generated from the rules' definitions: python -m todo_lint.cli.explain > docs/rules.md -->

These are the rules that `todo-lint` checks. [Concepts](concepts.md) defines the terms that they use.
`todo-lint explain CODE` prints any rule below. The level shown is the usual one, and
[`[rules]`](settings.md#rule-levels) changes it. The test suite runs every example.
"""


def explain(code: str | None) -> str:
    """Describe one rule with its examples, or with no code list them all."""
    rules = all_rules()
    if code is None:
        return "".join(f"{rule.code:<4} {rule.level:<8} {rule.summary}\n" for rule in rules.values())
    rule = rules.get(code.upper())
    if not rule:
        close = nearest(code.upper(), rules)
        guess = f"did you mean {close[0]}? " if close else ""
        raise UsageError(f"there is no rule {code}", guess + "`todo-lint explain` lists them all")
    parts = [f"{rule.code} ({rule.level}): {rule.summary}", textwrap.fill(rule.why, 88), *_examples(rule)]
    return "\n\n".join(parts) + "\n"


def reference() -> str:
    """Write the text of docs/rules.md."""
    parts = [_INTRODUCTION.strip()]
    for family, members in groupby(all_rules().values(), lambda rule: family_of(rule.code)):
        rules = list(members)
        rows = [
            f"| [{r.code}](#{r.code.lower()}) | {r.level} | {r.summary.replace('|', '&#124;')} |"
            for r in rules
        ]
        parts += [f"## {FAMILIES[family]}", "\n".join(["| Rule | Level | Finding |", "|---|---|---|", *rows])]
        for rule in rules:
            parts += [f"### {rule.code}", f"**{rule.summary}.** {rule.why}"]
            parts += ["<details><summary>Examples</summary>", *_examples(rule), "</details>"]
    return "\n\n".join(parts) + "\n"


def _examples(rule: Rule) -> Iterator[str]:
    """Show a rule's bad and good example. A starting point that both examples share is shown once."""
    is_shared = rule.bad.before == rule.good.before
    if is_shared:
        yield from (_shown(f"Before, {path} on main", text) for path, text in (rule.bad.before or {}).items())
    for verdict, example in (("Bad", rule.bad), ("Good", rule.good)):
        for caption, text in _steps(example, with_before=not is_shared):
            yield _shown(f"{verdict}, {caption}", text)


def _steps(example: Example, with_before: bool) -> Iterator[tuple[str, str | None]]:
    if with_before:
        yield from ((f"{path} before, on main", text) for path, text in (example.before or {}).items())
    yield from ((f"{path} on the side merged in", text) for path, text in (example.merged or {}).items())
    where = f" on {example.branch}" if example.before is not None else ""
    yield from ((path + where, text) for path, text in example.files.items())
    if example.message is not None:
        yield f"the commit message{where}", example.message


def _shown(caption: str, text: str | None) -> str:
    """Show one file under its caption.

    It is indented, so that no tool takes an example's conflict markers for real ones.
    """
    if text is None:
        return f"{caption} is deleted."
    return f"{caption}:\n\n" + textwrap.indent(text.replace("\0", "<NUL>").strip("\n") or "(empty)", "    ")


if __name__ == "__main__":
    prepare_streams()
    write(reference())
