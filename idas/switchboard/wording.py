"""Puts listings, and what is known of them, into words."""

import re
from collections.abc import Sequence
from functools import reduce

from anyascii import anyascii

from idas.dialogue.numbers import Numbering
from idas.dialogue.prompts import Prompts
from idas.directory.listing import SEVERAL, Listing
from idas.switchboard.policy import CONNECT, POLICY
from idas.switchboard.roster import NAMES, Slots
from idas.voice.speech import SILENCE, Part, Speech
from lexicon.language import Language
from lexicon.pronunciation import pronounce
from lexicon.text import written
from spelling.names import letters_of

_SIGNS = {"@": "board_at", ".": "board_dot", "-": "board_dash", "_": "board_underscore"}
_NUMBERS = ("phone", "fax", "private")


def _sentence(speech: Speech) -> Speech:
    return Speech(re.sub(r"\w", lambda m: m[0].upper(), speech.text, count=1), speech.parts)


class Wording:
    def __init__(self, prompts: Prompts, numbering: Numbering, language: Language) -> None:
        self.prompts, self._numbering, self._language = prompts, numbering, language

    def name(self, listing: Listing, rivals: Sequence[Listing] = ()) -> Speech:
        """With whatever tells it from a rival that sounds the same."""
        name = Speech.of(written(listing.name, self._language))
        if not (others := [rival for rival in rivals if rival != listing]):
            return name
        own, *sounds = pronounce([x.name for x in (listing, *others)], self._language)
        twins = [x for x, sound in zip(others, sounds, strict=True) if set(sound) & set(own)]
        for column in ("department", "city", "company", "room", *NAMES) if twins else ():
            value = getattr(listing, column)
            if value and all(getattr(twin, column) != value for twin in twins):
                if column in NAMES:
                    return name + Speech.spelled(letters_of(value, self._language))
                if column == "room":
                    return self.prompts("board_name_at", name=name, room=value)
                return self.prompts("board_name_in", name=name, place=value)
        return name

    def _services(self, services: Sequence[str]) -> Speech:
        return reduce(
            lambda first, second: self.prompts("board_and", first=first, second=second),
            (self.prompts(f"board_{service}") for service in services),
        )

    def whose(self, services: Sequence[str]) -> Speech:
        if CONNECT in services:
            return self.prompts("board_who")
        return _sentence(self.prompts("board_whose", service=self._services(services)))

    def check(self, name: Speech, services: Sequence[str]) -> Speech:
        if CONNECT in services:
            return self.prompts("board_check_call", name=name)
        return _sentence(self.prompts("board_check", service=self._services(services), name=name))

    def several(self, known: Slots, services: Sequence[str]) -> Speech:
        """Says what was understood, so that the caller can correct it."""
        given = {
            slot: value if slot == "department" else written(value, self._language)
            for slot, value in known
        }
        name = " ".join(given[slot] for slot in NAMES if slot in given)
        place = given.get("department") or given.get("city", "")
        if not name:
            return self.prompts("board_within", known=place)
        said = self.prompts("board_name_in", name=name, place=place) if place else name
        if CONNECT in services:
            return self.prompts("board_several", known=said)
        service = self._services(services)
        return _sentence(self.prompts("board_several_for", service=service, known=said))

    def _address(self, address: str, spelled: bool) -> Speech:
        pieces = []
        for piece in re.findall(r"[^\W\d_]+|\S", address):
            if piece in _SIGNS:
                pieces.append(self.prompts(_SIGNS[piece]))
            elif piece.isdecimal():
                pieces.append(Speech(piece, (Part(anyascii(piece), "digits"),)))
            elif piece.isalpha():
                letters = Speech.spelled(letters_of(piece, self._language))
                pieces.append(letters if spelled else Speech.of(piece))
            else:
                pieces.append(self.prompts("plus") if piece == "+" else Speech.of(piece))
        said = sum(pieces, SILENCE)
        return Speech(f"{address}: {said.text}" if spelled else address, said.parts)

    def information(self, listing: Listing, service: str, spelled: bool = False) -> Speech:
        """A private number that is held back is worded as one that does not exist."""
        name, what = self.name(listing), self._services([service])
        value = getattr(listing, POLICY.services[service])
        if service == "phone" and listing.numbers:
            value = listing.numbers[0]
        if not value and service == "private":
            return self.prompts("board_withheld", name=name)
        if not value:
            return _sentence(self.prompts("board_lacks", service=what, name=name))
        said = Speech.of(value)
        if service in _NUMBERS:
            said = self.prompts.telephone(value.split(SEVERAL)[0], self._numbering)
        elif service == "email":
            said = self._address(value.split(SEVERAL)[0], spelled)
        return _sentence(self.prompts("board_tell", service=what, name=name, value=said))
