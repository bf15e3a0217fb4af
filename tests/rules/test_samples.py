"""C1 on released code: prettier may lay a sample out, and nobody may change what it says."""

import shutil
import subprocess

import pytest
from changelogs import OLD, log

from todo_lint.formats.changelog.difference import Difference
from todo_lint.formats.changelog.model import parse_changelog

CHANGES = [
    ("yaml", "offset: -1", "offset: 1"),
    ("yaml", "python: '>=3.10'", "python: '<=3.10'"),
    ("yaml", "python: 3.10", "python: 3.1"),
    ("yaml", "port: '80'", "port: 80"),
    ("yaml", "# debug: on", "debug: on"),
    ("yaml", "name: Café", "name: Cafè"),
    ("yaml", "userName: a", "username: a"),
    ("css", "a { margin: -1px }", "a { margin: 1px }"),
    ("css", "a { top: 1.5em }", "a { top: 15em }"),
    ("css", "a > b {}", "a + b {}"),
    ("css", ".a {}", "#a {}"),
    ("js", "a + b", "a / b"),
    ("js", "a && b", "a || b"),
    ("js", "f(1, 2)", "f(12)"),
    ("js", "a[b][c]", "a[b][d]"),
    ("js", "a.toJson()", "a.toJSON()"),
    ("js", "a()\n// b()", "a()\nb()"),
    ("ts", "type A = B | C", "type A = B & C"),
    ("json", '{"a": "^1.10"}', '{"a": "~1.10"}'),
    ("json", '{"a": "1.10"}', '{"a": "1.1"}'),
    ("html", '<a tabindex="-1">', '<a tabindex="1">'),
    ("html", "<p>3.10</p>", "<p>3.1</p>"),
    ("graphql", "type A { b: C! }", "type A { b: C }"),
    ("md", "- from -1", "- from 1"),
    ("python", "a = [b]", "a = b"),
    ("python", "if a:\n    b()\n    c()", "if a:\n    b()\nc()"),
]
UNTIDY = [
    ("yaml", "---\na:   'it''s'\nb: [1,2,  -3,]\n? k\n: v\nl:\n- 3.10\n- ''"),
    ("css", "/* it's 1.50 */ A:HOVER>b,a[x=y]{COLOR:#FFF;margin:-.50PX +.5em 1.0em 1E3px;;b:'c'}"),
    ("scss", "$m:(a:1,b:.5);@mixin x($a,$b:-1){&-x{w:$a+$b}}"),
    ("js", "var a = b // one\n  && c, r = /a\\//ig, n = 0XAB + 1E+5 + 5. + 1_000.50"),
    ("js", "if (a) // why\n{ new Foo }\nconst f = x => ({'a': 'b\\'c'}), h = html`<br>`"),
    ("jsx", f"<p a='it&apos;s'>It's {'very ' * 13}<b>bold</b> and <i>long</i> at 1.50 {{/* c */}}</p>"),
    ("ts", f"type A = {'B' * 40}|{'C' * 40}\ntype D = |X|Y\ninterface I {{a:1,'b'?:2}}"),
    ("json", "{\"a\":1.50,'b':[1,2,],c:-1E5}"),
    ("graphql", "query Q($a:Int=-1){a(b:1),...F}\nunion U = | A | B"),
    ("html", "<!DOCTYPE html><UL class=a style='top:.5em'><li>3.10<li>b<br></UL><script>a={'b':.5}</script>"),
    ("md", "Title\n===\n* a *b* __c__\n\n1) x\n2) y\n2) z\n\n***\n|a|b|\n|-|:-:|\n|-1|2|\n\n[a]: <b> 'c'"),
    ("python", "if a:\n\tb( 1 )"),
]


def released(language, code):
    """A changelog with the sample both within an entry and on its own."""
    fence = f"```{language}\n{code}\n```\n"
    return log(OLD + "* Like so:\n\n" + "".join(f"    {line}" for line in fence.splitlines(True)), fence)


def difference(old, new):
    return Difference(*(parse_changelog(text).sections[-1] for text in (old, new)))


@pytest.mark.parametrize(("language", "old", "new"), CHANGES)
def test_a_change_in_a_sample_is_no_correction(language, old, new):
    found = difference(released(language, old), released(language, new))
    assert len(found.removed) == 2 and not found.corrected


@pytest.mark.parametrize(
    ("old", "new", "is_correction"),
    [("`[a]`", "`a`", False), ("`a[0][1]`", "`a[0][2]`", False), ("a[b[c]]", "`a[b[c]]`", True)],
)
def test_square_brackets_count_in_code(old, new, is_correction):
    found = difference(*(log(f"{OLD}- Use {code}.\n") for code in (old, new)))
    assert (bool(found.corrected), bool(found.removed)) == (is_correction, not is_correction)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("prettier"), reason="prettier is not installed")
def test_prettier_changes_no_sample(tmp_path):
    texts = {tmp_path / f"{number}.md": released(*sample) for number, sample in enumerate(UNTIDY)}
    for path, text in texts.items():
        path.write_text(text)
    subprocess.run(["prettier", "--write", "."], cwd=tmp_path, check=True, capture_output=True)
    for path, text in texts.items():
        assert path.read_text() != text
        assert not difference(text, path.read_text()), path.read_text()
