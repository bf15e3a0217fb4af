"""Read a version heading: its version, its date, and whether its section is still open."""

from __future__ import annotations

import re
from functools import lru_cache

from todo_lint.formats.text import Pattern

_VERSION = Pattern(
    r"(?<![\w.])[vV]?([0-9]{1,18}(?:\.(?:[0-9]{1,18}|x\b))+(?:[-+.]?[A-Za-z0-9]+(?:[-+.][A-Za-z0-9]+)*)?)"
)
_NUMBER = Pattern(r"^\W*(?:[vV]|(?i:version|release) )([0-9]{1,18})\b|^\[?([0-9]{1,18})\]?\W*$")
_MARKUP = Pattern(r"(?<=\])\([^()\s]*\)|<[^<>]*>|\\")
_WORD = Pattern(r"[^\W_]+")
_OPEN_WORDS = (
    "next",
    "tbd",
    "tba",
    "upcoming",
    "in development",
    "in progress",
    "next release",
    "next version",
)
_IN_DEVELOPMENT = ("-dev", ".dev", ".dev0", "-snapshot", "-wip")
_LEAD_INS = ("version", "release", "in")
# With one of these, words before a version speak of it and are not a product's name.
_TOPIC_WORDS = frozenset(
    [
        "after",
        "before",
        "for",
        "from",
        "guide",
        "issues",
        "migrating",
        "migration",
        "of",
        "on",
        "requires",
        "since",
        "support",
        "to",
        "upgrade",
        "upgrading",
        "with",
    ]
)
_DECORATION = " \t[]()*_`:,/@-–—"
_LONGEST = 300


class Title:
    """The meaning of a version heading. `version` has no "v"; `date` is YYYY-MM-DD."""

    __slots__ = ("date", "is_open", "package", "version")

    def __init__(self, package: str, version: str | None, date: str | None, is_open: bool) -> None:
        self.package, self.version, self.date, self.is_open = package, version, date, is_open


@lru_cache(maxsize=1 << 14)  # the versions of a file share nearly all their headings
def read_title(text: str, *, nested: bool) -> Title | None:
    """What the heading says, or None if it starts no section.

    A `nested` heading is deeper than that of the section it stands in. It may be a topic such as
    "2.0 migration", so it must say more plainly that it is a version.
    """
    if text.isalpha() and text.lower() not in ("unreleased", *(() if nested else _OPEN_WORDS)):
        return None
    text = without_markup(text)[:_LONGEST]
    dated = find_date(text)
    date, is_release_date = iso_date(dated) if dated else None, False
    if dated:
        start, stop = date_span(dated)
        is_release_date = set(_words(text[:start])) <= {*_LEAD_INS, "released", "week", "of"}
        text = text[:start] + text[stop:]
    found = _VERSION.search(text) or (None if nested else _NUMBER.search(text))
    if not found:
        return _without_version(_words(text), date if is_release_date else None, nested)
    lead, rest = _words(text[: found.start()]), _words(text[found.end() :])
    says_open = "unreleased" in lead + rest or " ".join(rest) in _OPEN_WORDS
    if 0 < len(lead) < 5 and (lead[-1] in _LEAD_INS or lead[0] == "unreleased"):
        lead = []
    elif (lead and nested) or (len(lead) > 1 and not date and _is_topic(text, found, lead, rest)):
        return None
    if not (date or says_open) and ((nested and rest not in ([], ["yanked"])) or "changelog" in lead + rest):
        return None
    return Title(" ".join(lead), found[found.lastindex or 0], date, says_open)


def without_markup(text: str) -> str:
    """A heading's text without link targets, tags and escapes."""
    return _MARKUP.sub("", text) if "](" in text or "<" in text or "\\" in text else text


def version_order(version: str) -> tuple[tuple[int, ...], int, list[tuple[int, str]]]:
    """A sort key: 1.9 < 1.10.dev1 < 1.10a1 < 1.10.0-rc.2 < 1.10.0-rc.10 < 1.10 < 1.10.post1."""
    numbers, suffix = split_version(version)
    while numbers and not numbers[-1]:
        numbers.pop()
    if not suffix:
        return tuple(numbers), 0, []
    # PEP 440 puts `.dev` before what it follows. To SemVer, `-dev` is a word like any other.
    suffix, is_dev, turn = suffix.lower().partition(".dev") if suffix[0] != "-" else (suffix.lower(), "", "")
    stage = 1 if suffix.lstrip("-.").startswith("post") else -1
    parts = re.findall(r"\d{1,18}|[a-z]+", suffix)
    keys = [(int(part), "") if part.isdigit() else (10**18, part) for part in parts]
    end = [(-2, ""), (int(turn[:18]) if turn.isdigit() else 0, "")] if is_dev else [(-1, "")]
    return tuple(numbers), stage, keys + end


def is_prerelease(version: str) -> bool:
    return version_order(version)[1] < 0 and not version.endswith(".x")


def development_suffix(version: str | None) -> str:
    """The `-dev` or `-SNAPSHOT` with which a version says that it is still in the making, or ""."""
    suffix = split_version(version or "")[1]
    return suffix if suffix.lower() in _IN_DEVELOPMENT else ""


def split_version(version: str) -> tuple[list[int], str]:
    """Its leading numbers and the rest, without build metadata."""
    version = version.partition("+")[0]
    numbers = version[: len(version) - len(version.lstrip("0123456789."))].rstrip(".")
    return [int(part[:18]) for part in numbers.split(".") if part], version[len(numbers) :]


def _is_topic(text: str, version: re.Match[str], lead: list[str], rest: list[str]) -> bool:
    """Whether several words and a version, with no date, are anything but `My Cool Tool 1.2.0`."""
    if text[version.start() - 1] != " ":
        return False
    is_name = len(lead) < 5 and not any(word.islower() for word in text[: version.start()].split())
    is_whole = version[0].count(".") > 1 and rest in ([], ["yanked"])
    return not (is_name and is_whole and _TOPIC_WORDS.isdisjoint(lead))


def _without_version(words: list[str], date: str | None, nested: bool) -> Title | None:
    if words == ["unreleased"]:
        return Title("", None, date, True)
    if nested:
        return None
    if "unreleased" in words[:1] + words[-1:] or " ".join(words) in _OPEN_WORDS:
        return Title("", None, date, True)
    return Title("", date, date, False) if date else None


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower()) if text.strip(_DECORATION) else []


# Dates, however they are written

MONTHS = "January February March April May June July August September October November December"
_MONTH = "(?P<m>(?:" + "|".join(name[:3] for name in MONTHS.split()) + r")[a-z]{0,6})\.?"
_DAY = r"(?P<d>\d\d?)(?P<th>st|nd|rd|th)?"
_FORMS = (
    Pattern(r"(?<![\w.])(?P<y>\d{4})([-/])(?P<m>\d\d?)\2(?P<d>\d\d?)(?!\d)"),
    Pattern(r"(?<![\w.])(?P<d>\d\d?)([-/])(?P<m>\d\d?)\2(?P<y>\d{4})(?!\d)"),
    Pattern(rf"(?<![\w.]){_DAY}\.?[ -](?:of )?{_MONTH},?[ -](?P<y>\d{{4}})\b", re.IGNORECASE),
    Pattern(rf"\b{_MONTH} (?:{_DAY},? )?(?P<y>\d{{4}})\b", re.IGNORECASE),
    Pattern(rf"(?<![\w.])(?P<y>\d{{4}})[ -]{_MONTH}[ -]{_DAY}\b", re.IGNORECASE),
    # With dots it is a date only behind a version. Elsewhere it is a calendar version.
    Pattern(r"\d\.\d\S{0,40} (?:[-–—/] )?\(?(?P<y>\d{4})\.(?P<m>\d\d?)\.(?P<d>\d\d?)(?![\w.])"),
    Pattern(r"(?<![\w.])(?P<d>\d\d?)\.(?P<m>\d\d?)\.(?P<y>(?:19|20)\d\d)(?![\w.])(?<=.{13})"),
)


def find_date(title: str) -> re.Match[str] | None:
    """The date in a heading, with the groups y, m and d."""
    for form in _FORMS:
        if found := form.search(title):
            return found
        if not any(century in title for century in ("19", "20")):
            break
    return None


def date_span(found: re.Match[str]) -> tuple[int, int]:
    """Where a date found by `find_date` starts and stops."""
    return min(found.start(part) for part in "ymd" if found[part]), found.end()


def iso_date(found: re.Match[str]) -> str:
    """The date as YYYY-MM-DD, possible or not."""
    names = [name[:3] for name in MONTHS.lower().split()] if found["m"].isalpha() else []
    month = names.index(found["m"][:3].casefold()) + 1 if names else int(found["m"])
    day = int(found["d"] or 1)
    if _has_month_first(found):
        month, day = day, month
    return f"{found['y']}-{month:02}-{day:02}"


def is_possible(date: str) -> bool:
    """Whether the calendar has this YYYY-MM-DD."""
    year, month, day = map(int, date.split("-"))
    leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    days = (31, 29 if leap else 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
    return year > 0 and 1 <= month <= 12 and 1 <= day <= days[month - 1]


def date_edits(found: re.Match[str], date: str) -> list[tuple[tuple[int, int], str]]:
    """The replacements that turn the date found into another of the same form."""
    year, month, day = date.split("-")
    if found["m"].isalpha():
        name = MONTHS.split()[int(month) - 1]
        month = name[:3] if len(found["m"]) == 3 and found["m"] != "May" else name
        day = day if (found["d"] or "").startswith("0") else day.lstrip("0")
    elif len(found["m"] + found["d"]) < 4:
        month, day = month.lstrip("0"), day.lstrip("0")
    if _has_month_first(found):
        month, day = day, month
    ordinal = "th" if day in ("11", "12", "13") else {"1": "st", "2": "nd", "3": "rd"}.get(day[-1], "th")
    parts = {"y": year, "m": month, "d": day, "th": ordinal}
    return [(found.span(name), parts[name]) for name, text in found.groupdict().items() if text]


def _has_month_first(found: re.Match[str]) -> bool:
    """Whether a date must be month first, as 12/31/2026 must."""
    return found.start("d") < found.start("y") and found["m"].isdigit() and int(found["m"]) > 12
