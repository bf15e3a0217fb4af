"""Tell a correction from a change of meaning, by the letters alone. What is in doubt is a change.

The texts are readings, in which code and emphasis stand between marks.
"""

from __future__ import annotations

from collections.abc import Sequence

from todo_lint.formats.changelog.headings import date_span, find_date, is_possible, without_markup
from todo_lint.formats.changelog.model import Section
from todo_lint.formats.changelog.reading import CODE, EMPHASIS, STRONG, without_brackets
from todo_lint.formats.text import Pattern, alike_ends

_CJK = "\u3040-\u30ff\u3400-\ud7af"  # each is a word, or a syllable that may negate one
# A number, a word, a `snake_case` name, or a sign that is more than punctuation: `--all`, `-1`, `!=`, `<`.
_TOKEN = Pattern(
    rf"\d++(?:[.,:]\d++)*+|[^\W\d_{_CJK}]++(?:['_][^\W\d_]++)*+|(?<![\w-])-++(?=\w)|(?<![\w.])\.(?=\d)|!="
    r"""|[^\s.,;:!?'"()\[\]/#*_\\`•…“”„«»–—\-\u3000-\u3011，：；！？（）]"""
)
_BARE = str.maketrans({STRONG: None, EMPHASIS: None, CODE: None, "’": "'", "‘": "'"})
_STARS = str.maketrans("", "", f"{STRONG}{EMPHASIS}*_`")
_NEGATION = Pattern(r"no[ntr]?|none|never|neither|\w*(?:nnot|n't)|(?:do|does|did|is|was|ca|wo)nt")
# Two words that differ only in these are opposites, or at least two words.
_PREFIXES = ("", "a", "ab", "de", "dis", "en", "ex", "il", "im", "in", "ir", "mis", "non", "re", "un", "up")
_ENDINGS = ("s", "d", "es", "ed", "ly")
_MISTYPED_DATE = Pattern(r"(?<![\w.])[\dxX?]{1,5}([-/])[\dxX?]{1,3}\1[\dxX?]{1,5}(?![\w.])")
_TAG_LETTER = Pattern(r"\b[vV](?=\d)")


def is_correction(old: str, new: str, *, may_respell: bool = True) -> bool:
    """Whether only punctuation, case, emphasis or spelling differs."""
    was, now = _between_alike_ends(without_brackets(old).split(" "), without_brackets(new).split(" "), lead=1)
    was, now = (_TOKEN.findall(" ".join(words).translate(_BARE)) for words in (was, now))
    return _has_same_words(was, now, may_respell) and _has_same_code(old, new)


def is_corrected_title(old: Section, new: Section) -> bool:
    """Whether a release's heading has only a new date, or another correction."""
    is_named_by_date = old.version == old.date and new.version == new.date
    if new.is_open or not (old.name == new.name or is_named_by_date):
        return False
    if new.date != old.date and not (new.date and is_possible(new.date)):
        return False
    # As read, or else as typed: a mended bracket turns an address into a link's target.
    titles = (without_markup(old.title), without_markup(new.title)), (old.title, new.title)
    return any(is_correction(_without_date(was), _without_date(now)) for was, now in titles)


def _without_date(title: str) -> str:
    title = _TAG_LETTER.sub("", title)
    start, stop = date_span(found) if (found := find_date(title)) else (0, 0)
    return _MISTYPED_DATE.sub("", title[:start] + title[stop:])


def _between_alike_ends(
    old: Sequence[str], new: Sequence[str], lead: int = 0
) -> tuple[Sequence[str], Sequence[str]]:
    """What differs, with `lead` more items before it."""
    top, bottom = alike_ends(old, new)
    top = max(top - lead, 0)
    return old[top : len(old) - bottom], new[top : len(new) - bottom]


def _has_same_words(old: Sequence[str], new: Sequence[str], may_respell: bool) -> bool:
    """Walk both lists. Two words may have become one, as `log in` and `login`."""
    at = to = 0
    while at < len(old) and to < len(new):
        if _is_joined(old[at : at + 2], new[to]):
            at += 1
        elif _is_joined(new[to : to + 2], old[at]):
            to += 1
        elif _letters(old[at]) != _letters(new[to]):
            is_unit = at > 0 and old[at - 1][0].isdigit() and _is_other_unit(old[at], new[to])
            if is_unit or not (may_respell and _is_respelt(old[at], new[to])):
                return False
        at, to = at + 1, to + 1
    return (at, to) == (len(old), len(new))


def _letters(word: str) -> str:
    return word.lower().replace("'", "")


def _is_joined(pair: Sequence[str], word: str) -> bool:
    return len(pair) == 2 and word[0].isalpha() and _letters("".join(pair)) == _letters(word)


def _is_respelt(old: str, new: str) -> bool:
    """Whether a letter or two were mended, and the word is not likely to be another."""
    is_acronym = old.isupper() and new.isupper()
    if bool(_NEGATION.fullmatch(old.lower())) != bool(_NEGATION.fullmatch(new.lower())):
        return False
    short, long = sorted((_letters(old), _letters(new)), key=len)
    if (
        not (short + long).isalpha()
        or len(long) < 2
        or len(long) - len(short) > 2
        or _stems(short) & _stems(long)
    ):
        return False
    lost, gained = _between_alike_ends(short, long)
    if len(lost) == 2 and lost == gained[::-1]:
        return True
    if is_acronym:
        return False
    if not lost:  # letters were left out
        return len(gained) == 1 or len(short) > 4 or long.removeprefix(short) in _ENDINGS
    if short[0] != long[0]:  # getter, setter
        return False
    if len(lost) == len(gained) <= 2 and not {*lost} & {*gained}:  # min, max; minor, major
        return len(lost) == 1 and len(short) > 3
    return len(short) > 4 and _is_within(2, str(lost), str(gained))


def _is_other_unit(old: str, new: str) -> bool:
    """Whether a word after a number has gained or lost a prefix, as `s` and `ms`, or `Hz` and `kHz`."""
    return max(len(old), len(new)) <= 3 and (old[1:] == new or new[1:] == old)


def _stems(word: str) -> set[str]:
    return {
        word[len(prefix) :] for prefix in _PREFIXES if word.startswith(prefix) and word[len(prefix) + 2 :]
    }


def _is_within(edits: int, old: str, new: str) -> bool:
    """Whether so many letters added, removed, replaced or swapped make one word the other."""
    old, new = map(str, _between_alike_ends(old, new))
    if not (edits and old and new):
        return max(len(old), len(new)) <= edits
    cuts = [(1, 0), (0, 1), (1, 1), *([(2, 2)] if old[:2] == new[1::-1] else [])]
    return any(_is_within(edits - 1, old[lost:], new[gained:]) for lost, gained in cuts)


def _has_same_code(old: str, new: str) -> bool:
    """Whether all code is as it was, though backticks may have come or gone around it."""
    was, now = old.split(CODE)[1::2], new.split(CODE)[1::2]
    if len(was) == len(now):
        return was == now
    old, new = without_brackets(old), without_brackets(new)
    was, now = old.split(CODE)[1::2], new.split(CODE)[1::2]
    return _holds_in_order(old, now) and _holds_in_order(new, was)


def _holds_in_order(text: str, spans: Sequence[str]) -> bool:
    text, start = text.replace(CODE, "").translate(_STARS), 0
    for span in spans:
        if (start := text.find(span.translate(_STARS), start)) < 0:
            return False
        start += len(span.translate(_STARS))
    return True
