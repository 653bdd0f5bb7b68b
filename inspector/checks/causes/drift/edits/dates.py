"""Guesses at the earlier value of a date, written in the date's current format."""

import contextlib
import datetime
import re
from collections.abc import Iterator
from itertools import permutations

# The `calendar` module's month names depend on the locale.
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS)
DATE = (
    r"\d{4}[-/.]\d\d[-/.]\d\d|\d\d?[-/.]\d\d?[-/.]\d{4}"
    rf"|(?:\d\d? )?(?:{_MONTH}) (?:\d\d?, )?\d{{4}}"
)
_IN_DIGITS = (
    "{year}{mark}{month:02}{mark}{day:02}",
    "{day:02}{mark}{month:02}{mark}{year}",
    "{month:02}{mark}{day:02}{mark}{year}",
    "{day}{mark}{month}{mark}{year}",
    "{month}{mark}{day}{mark}{year}",
)
_IN_WORDS = (
    "{name} {day}, {year}",
    "{name:.3} {day}, {year}",
    "{day} {name} {year}",
    "{day} {name:.3} {year}",
    "{name} {year}",
    "{name:.3} {year}",
)
_DAYS_BACK = 3 * 366
_DAYS_AHEAD = 31


def old_dates(text: str) -> Iterator[str]:
    """Yield nearby dates, the nearest first. An ambiguous date such as 03/04/2026 is read both ways."""
    mark = re.sub(r"\d", "", text)[0]
    spellings: tuple[str, ...] = _IN_WORDS
    if mark in "-/.":
        spellings = _IN_DIGITS
    readings = [
        (date, spelling)
        for date in _dates_with_the_parts_of(text)
        for spelling in spellings
        if _spelled(date, spelling, mark) == text
    ]
    seen = {text}
    for days in _distances():
        for date, spelling in readings:
            old = _spelled(date + datetime.timedelta(days), spelling, mark)
            if old not in seen:
                seen.add(old)
                yield old


def _distances() -> Iterator[int]:
    for days in range(1, _DAYS_BACK):
        yield -days
        if days <= _DAYS_AHEAD:
            yield days


def _dates_with_the_parts_of(text: str) -> Iterator[datetime.date]:
    parts = [int(digits) for digits in re.findall(r"\d+", text)]
    parts += [month for month, name in enumerate(_MONTHS, 1) if name[:3] in text]
    if len(parts) == 2:
        parts.append(1)
    for year, month, day in dict.fromkeys(permutations(parts)):
        if 1900 < year < 3000:
            with contextlib.suppress(ValueError):
                yield datetime.date(year, month, day)


def _spelled(date: datetime.date, spelling: str, mark: str) -> str:
    name = _MONTHS[date.month - 1]
    return spelling.format(year=date.year, month=date.month, day=date.day, name=name, mark=mark)
