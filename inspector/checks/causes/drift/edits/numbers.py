"""Guesses for an edit that changed a version, a date or another number."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product, zip_longest

from inspector.checks.causes.drift.edits.dates import DATE, old_dates
from inspector.checks.causes.drift.edits.problem import STEP_COST, EditProblem, Guess

_LABELS = ("beta", "rc", "alpha", "dev", "next")
_DATE = re.compile(DATE)
_RELEASE = re.compile(r"\d{1,9}(?:\.\d{1,9}){0,3}")
_PRERELEASE = rf"-(?:{'|'.join(_LABELS)})(?:\.?\d{{1,9}})?"
_NUMBER = re.compile(rf"(?<![\d.])(?:{DATE}|{_RELEASE.pattern}(?:{_PRERELEASE})?)(?!\d)".encode())
_NEAR = 12  # the largest change that is tried for one part of a version
_SMALL = 31  # old values below this are tried for a plain number, or a version part that is now 0


def changed_numbers(problem: EditProblem, *, are_plain: bool) -> Iterator[Guess]:
    """Try old values, nearest first: of plain numbers if `are_plain`, and else of versions and dates."""
    if abs(problem.added) > 64:
        return
    problem.allowance.spend(len(problem.served) * STEP_COST // 4)
    places: dict[bytes, list[int]] = defaultdict(list)
    for found in _NUMBER.finditer(problem.served):
        if found[0].isdigit() == are_plain:
            places[found[0]].append(found.start())
    problem.allowance.spend(len(places) * 200 * STEP_COST)
    olds = [_old_values(number.decode()) for number in places]
    for row in zip_longest(*olds):
        problem.allowance.spend(len(row) * 8 * STEP_COST)
        for number, old in zip(places, row, strict=True):
            if old:
                yield from _replacements(problem.added, number, old.encode(), places[number])


def _replacements(added: int, number: bytes, old: bytes, starts: list[int]) -> Iterator[Guess]:
    """Try replacing the number with `old` everywhere, and then in each place alone."""
    gain = len(number) - len(old)
    if len(starts) > 1 and gain * len(starts) == added:
        yield [(start, start + len(number), old) for start in starts]
    if gain == added:
        for start in starts:
            yield [(start, start + len(number), old)]


def _old_values(number: str) -> Iterator[str]:
    if _DATE.fullmatch(number):
        yield from old_dates(number)
    release, _, label = number.partition("-")
    if not _RELEASE.fullmatch(release):
        return
    if label.startswith(_LABELS):
        yield from _before_prerelease(release, label)
    elif not label:
        yield from _old_versions(release.split("."))
        if release.count(".") == 2:
            yield from _prereleases(release)


def _before_prerelease(release: str, label: str) -> Iterator[str]:
    """Yield possible earlier versions of a prerelease: its other prereleases, then nearby versions."""
    yield from _prereleases(release)
    for old in _old_versions(release.split(".")):
        yield old
        yield f"{old}-{label}"


def _prereleases(release: str) -> Iterator[str]:
    for label in _LABELS:
        yield f"{release}-{label}"
    for number, label, mark in product(range(_SMALL), _LABELS, (".", "")):
        yield f"{release}-{label}{mark}{number}"


def _old_versions(parts: list[str]) -> Iterator[str]:
    """Yield versions that differ in one part, then those before a bump that reset later parts to 0."""
    for distance in range(1, _NEAR + 1):
        for index in reversed(range(len(parts))):
            for value in (int(parts[index]) - distance, int(parts[index]) + distance):
                if value >= 0:
                    yield ".".join([*parts[:index], _padded_like(parts[index], value), *parts[index + 1 :]])
    for index in reversed(range(len(parts) - 1)):
        later = parts[index + 1 :]
        if int(parts[index]) > 0 and len(later) <= 2 and not any(map(int, later)):
            head = [*parts[:index], _padded_like(parts[index], int(parts[index]) - 1)]
            for tail in sorted(product(range(_SMALL), repeat=len(later)), key=sum)[1:]:
                yield ".".join([*head, *map(str, tail)])
    if len(parts) == 1:
        yield from _other_plain_numbers(int(parts[0]))


def _other_plain_numbers(number: int) -> Iterator[str]:
    round_ones = (digits * 10**zeros for zeros in range(1, 5) for digits in range(1, 13))
    for value in dict.fromkeys([number * 2, number // 2, *range(_SMALL), *round_ones]):
        if abs(value - number) > _NEAR:
            yield str(value)


def _padded_like(part: str, value: int) -> str:
    """Format `value` with leading zeros if `part` has them."""
    if part.startswith("0"):
        return str(value).zfill(len(part))
    return str(value)
