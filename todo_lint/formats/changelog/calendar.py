"""Calendar versions: whether a changelog's releases have them, and which comes next."""

from __future__ import annotations

from collections.abc import Sequence

from todo_lint.formats.changelog.headings import split_version
from todo_lint.formats.changelog.model import Section
from todo_lint.formats.text import Pattern

_YEARS = range(1990, 2100)
_PADDED_MONTH = Pattern(r"(?:20)?[12]\d\.0[1-9]\b")


def next_by_calendar(releases: Sequence[Section], today: str, *, is_patch: bool) -> str | None:
    """The version for `today` (YYYY-MM-DD), or None if the releases, highest first, follow no calendar."""
    version = releases[0].version or ""
    numbers, suffix = split_version(version)
    parts = _date_parts(releases)
    if not parts:
        return None
    date = [int(part) for part in today.split("-")][:parts]
    date[0] %= 10_000 if numbers[0] in _YEARS else 100
    earlier = [split_version(release.version or "")[0] for release in releases]
    if date > numbers[:parts]:
        # A counter starts again at 0, unless this project's never stood there.
        counters = range(parts, min(map(len, earlier)))
        numbers = date + [min(1, *(other[place] for other in earlier)) for place in counters]
    elif len(numbers) == parts:
        numbers += [] if suffix else [1]
    elif not suffix or "post" in suffix:  # a pre-release is followed by the version that it led up to
        place = len(numbers) - 1 if is_patch else parts
        numbers[place:] = [numbers[place] + 1, *[0] * (len(numbers) - place - 1)]
    fields = [field for release in releases for field in (release.version or "").split(".")[1:parts]]
    width = 2 if any(field.startswith("0") for field in fields) else 1
    return ".".join(f"{number:0{width if place < parts else 1}}" for place, number in enumerate(numbers))


def _date_parts(releases: Sequence[Section]) -> int:
    """How many of a version's numbers are its year, month and day. A fix may come out after its month."""
    numbers = split_version(releases[0].version or "")[0]
    dated = [
        (split_version(release.version or "")[0], [int(part) for part in release.date.split("-")])
        for release in releases
        if release.date
    ]
    has_full_year = numbers[0] in _YEARS
    if not dated:
        has_month = any(_PADDED_MONTH.match(release.version or "") for release in releases)
        return 2 if has_month else int(has_full_year)
    for parts in (3, 2, 1):
        fitting = [
            tuple(date[:parts])
            for (year, *rest), date in dated
            if [year % 100, *rest][:parts] == [date[0] % 100, *date[1:]][:parts]
        ]
        # One fit may be chance: version 25 of anything can come out in 2025.
        if len(fitting) * 2 > len(dated) and (len(set(fitting)) > 1 or has_full_year):
            return parts
    return int(has_full_year)
