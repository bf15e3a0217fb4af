"""What the targets share: cutting an input into parts, and judging files that exist only in memory."""

import re
from collections import Counter

from todo_lint.check.run import run_checks
from todo_lint.formats.markdown import unescape
from todo_lint.repo.change import Change
from todo_lint.repo.errors import Damage
from todo_lint.repo.settings import Settings
from todo_lint.repo.snapshot import Snapshot, decode

CUT = "\x1e"  # parts an input into several texts
TREE, LOG, PLAN = Settings().files


def parts(text, count):
    return [*text.split(CUT), *[""] * count][:count]


def is_readable(*texts):
    """Whether a parser would ever be handed these texts."""
    try:
        for text in texts:
            decode(text.encode())
    except Damage:
        return False
    return True


def words(text):
    """The runs of letters and digits that a reader sees."""
    return Counter(re.findall(r"[^\W_]+", " ".join(map(unescape, text.split("\n"))).casefold()))


def letters(text):
    """A formatter or a fix may break or join words, so a word is there if its letters are, in a row."""
    return "".join(filter(str.isalnum, unescape(text).casefold()))


def one_line(text):
    return " ".join(text.split())


class Files(Snapshot):
    revision = "before"

    def __init__(self, texts):
        super().__init__("", Settings())
        self.texts = {path: text for path, text in texts.items() if text}

    def read(self, path):
        return self.texts[path].encode() if path in self.texts else None

    def exists(self, path):
        return path in self.texts


def change(after, before=None):
    return Change(Files(after), [Files(before)] if before else [], branch="work", base="main")


def findings(after, before=None):
    """Each finding as (rule, path, line). All have a hint, and a place in the file."""
    found = run_checks(change(after, before))
    for finding in found:
        assert finding.message and finding.hint and finding.line > 0 and finding.column > 0, (
            "a finding lacks a part"
        )
        assert "\n" not in finding.message + finding.hint, f"{finding.rule} takes more than one line"
        assert finding.line <= after.get(finding.path, "").count("\n") + 1, f"{finding.rule} is past the end"
    return [(finding.rule, finding.path, finding.line) for finding in found]


def judge_however_saved(after, before=None):
    """The findings, which neither CRLF nor a byte-order mark may change."""
    found = findings(after, before)
    if is_readable(*after.values()) and {"\r", "\ufeff"}.isdisjoint(
        "".join([*after.values(), *(before or {}).values()])
    ):
        saved = {path: text and "\ufeff" + text.replace("\n", "\r\n") for path, text in after.items()}
        assert findings(saved, before) == found, "CRLF or a byte-order mark changes the findings"
    return found
