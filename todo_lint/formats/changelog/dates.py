"""Dates in version headings, however they are written."""

from __future__ import annotations

import re

from todo_lint.formats.text import Pattern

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
    year, month, day = map(int, date.split("-"))
    leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    days = (31, 28 + leap, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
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
    """12/31/2026 can be read one way only."""
    return found.start("d") < found.start("y") and found["m"].isdigit() and int(found["m"]) > 12
