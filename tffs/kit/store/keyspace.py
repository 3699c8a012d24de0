"""Guessing where later pages of a listing will begin, from the names seen so far.

Names are read as numbers, with each position's own digits: the characters seen there. The
distance that one page covers can then be added again and again. A wrong guess costs a request,
and never a name.
"""

import os
import string
from bisect import bisect_right
from collections.abc import Iterator, Sequence

_SAMPLE = 48
_PRECISION = 6
_CLASSES = (string.digits, string.ascii_lowercase, string.ascii_uppercase)


class KeySpace:
    """What the names of one listing look like."""

    def __init__(self) -> None:
        self._seen: list[set[str]] = []
        self._first: str | None = None

    def learn(self, names: Sequence[str]) -> None:
        self._first = names[0] if self._first is None else self._first
        sample = [*names[:: max(len(names) // _SAMPLE, 1) | 1], names[-1]]
        width = max(map(len, sample))
        self._seen += [set() for _ in range(width - len(self._seen))]
        columns = zip(*(name.ljust(width, "\0") for name in sample), strict=True)
        for seen, column in zip(self._seen, columns, strict=False):
            seen.update(column)
            seen.discard("\0")

    def cuts(self, first: str, last: str, pages: float, end: str | None) -> Iterator[str]:
        """Names about `pages` pages apart, given a page from `first` to `last`, before `end`."""
        alphabets = self._alphabets(len(os.path.commonprefix([first, last])), last)
        here = _number(last, alphabets)
        page = here - _number(first, alphabets)
        limit = _number(end or "\U0010ffff" * len(alphabets), alphabets)
        if page <= 0 or limit - here < 2.5 * page:
            return
        # Equal shares of what is left, so that no range ends up as a sliver.
        shares = max(round(min((limit - here) // page, 1 << 40) / pages), 2)
        step, previous = max(min((limit - here) // shares, page * round(2 * pages)), 1), last
        for share in range(1, shares):
            cut = _name(here + share * step, alphabets)
            if cut <= previous or (end is not None and cut >= end):
                return
            yield (previous := cut)

    def _alphabets(self, moving: int, last: str) -> list[str]:
        """Each position's digits. `moving` is the first that changes within one page."""
        alphabets = [set(seen) for seen in self._seen[: moving + _PRECISION]]
        # Up to here, no position has yet run through its values, so more are to be expected.
        frontier = len(os.path.commonprefix([self._first or "", last]))
        below = set[str]().union(*alphabets[frontier + 1 : frontier + 3])
        for position, alphabet in enumerate(alphabets[: frontier + 1]):
            rich = len(below) > 12 and position >= frontier - 1
            if rich and any(character.isalnum() for character in alphabet):
                alphabet |= {character for character in below if character.isalnum()}
            for members in _CLASSES:
                grows = members is string.digits or (position == frontier and not rich)
                if grows and not alphabet.isdisjoint(members):
                    alphabet.update(members)
        return ["".join(sorted(alphabet)) for alphabet in alphabets]


def _number(name: str, alphabets: list[str]) -> int:
    value, rest = 0, None
    for position, alphabet in enumerate(alphabets):
        index = bisect_right(alphabet, name[position : position + 1]) - 1
        if rest is not None:
            digit = rest * (len(alphabet) - 1)
        else:
            digit = max(index, 0)
            # Past a character that was never seen, the name sorts before or after all the rest.
            if index < 0 or alphabet[index] != name[position]:
                rest = int(index >= 0)
        value = value * len(alphabet) + digit
    return value


def _name(value: int, alphabets: list[str]) -> str:
    characters = []
    for alphabet in reversed(alphabets):
        value, digit = divmod(value, len(alphabet))
        characters.append(alphabet[digit])
    return "".join(reversed(characters))
