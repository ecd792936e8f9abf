"""Spelling on the telephone's keys, one key a letter."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from anyascii import anyascii

_KEYS = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "22233344455566677778889999")
END, ERASE = "#", "*"


def keys_for(name: str) -> str:
    """Ñ and accented letters share the key of the plain letter; spaces and signs have none."""
    return "".join(filter(str.isalnum, anyascii(name).upper())).translate(_KEYS)


@dataclass(frozen=True)
class Typed:
    names: list[str]  # Those that the keys spell in full come first, then the likelier ones.
    finished: bool


class Keypad:
    """Matches key presses with a list, whose names should come likeliest first."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._entries = sorted((keys_for(name), number) for number, name in enumerate(names))

    def match(self, pressed: str, paused: bool = False, refused: Collection[str] = ()) -> Typed:
        """The names that fit all the keys so far, and whether to stop waiting for more.

        Typing ends when at most one name is left, on #, or when the caller has `paused`. After
        # or a pause, a name that is typed in full rules out longer ones: NG is not NGUYEN.
        """
        keys = ""
        for key in pressed.partition(END)[0]:
            if key != ERASE and key not in "0123456789":
                raise ValueError(f"{key!r} is not a telephone key")
            keys = keys[:-1] if key == ERASE else keys + key
        ended = paused or END in pressed
        if not keys:
            return Typed([], ended)
        first = bisect_left(self._entries, (keys,))
        fitting = self._entries[first : bisect_right(self._entries, (keys + ":",))]
        ranked = sorted((code != keys, n) for code, n in fitting if self._names[n] not in refused)
        if ended and ranked and not ranked[0][0]:
            ranked = [entry for entry in ranked if not entry[0]]
        return Typed([self._names[number] for _, number in ranked], ended or len(ranked) <= 1)
