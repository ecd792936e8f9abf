"""Tells apart listings that sound the same, by asking what separates them best."""

import re
from collections import Counter
from math import log

from idas.dialogue.call import Call
from idas.directory.listing import Listing
from idas.recognition.vocabulary import Vocabulary
from idas.voice.speech import Speech
from lexicon.pronunciation import pronounce
from lexicon.text import written
from spelling.names import letters_of

# With how likely a caller is to know each.
_SEPARATORS = {
    "first_name": 1.0,
    "city": 0.9,
    "department": 0.8,
    "company": 0.8,
    "second_surname": 0.8,
    "street": 0.7,
}
_SURE, _WORTH_OFFERING = 0.95, 0.3
_MOST_SPELLINGS = 3


def _value(listing: Listing, column: str) -> str:
    text = str(getattr(listing, column))
    return (
        (re.sub(r"\S*\d\S*(?<!st|nd|rd|th)\b|,", "", text) if column == "street" else text)
        .strip()
        .casefold()
    )


def _entropy(call: Call, listings: list[Listing], column: str) -> float:
    """Of how the column sounds. It is no use unless every listing has it."""
    if not all(values := [_value(listing, column) for listing in listings]):
        return 0.0
    counts = Counter(variants[0] for variants in pronounce(values, call.language))
    return sum(count / len(values) * log(len(values) / count) for count in counts.values())


async def _ask(call: Call, listings: list[Listing], column: str, lead: Speech) -> list[Listing]:
    """The listings that are left; none if the caller names something that none of them has."""
    counts = Counter(_value(listing, column) for listing in listings)
    # Callers often leave out "Calle" or "Street".
    streets = [value for value in counts if column == "street" and " " in value]
    ends = {street: [street.split(None, 1)[1], street.rsplit(None, 1)[0]] for street in streets}
    uses = Counter(end for own in ends.values() for end in own)
    short = {street: [end for end in own if uses[end] == 1] for street, own in ends.items()}
    vocabulary = Vocabulary(counts, call.language.code, short)
    result = await call.listen(lead + call.prompts(f"which_{column}"), vocabulary, column, "which")
    if result.best is None or result.confidence < _WORTH_OFFERING:
        return listings
    chosen = {vocabulary.names[number] for number in vocabulary.homophones(result.best)}
    if result.confidence < _SURE:
        prompt = call.prompts("offer", name=written(result.best, call.language))
        if not (agreed := (await call.reply(prompt, {column: result.best}, item=column)).agreed):
            chosen = set(counts) - chosen if agreed is False else set(counts)
    return [listing for listing in listings if _value(listing, column) in chosen]


async def _by_spelling(call: Call, listings: list[Listing], column: str) -> list[Listing]:
    """Lori or Laurie: spell one back."""
    spellings = {
        letters_of(name, call.language): name
        for listing in listings
        if (name := getattr(listing, column))
    }
    for letters, name in list(spellings.items())[:-1] if len(spellings) <= _MOST_SPELLINGS else ():
        prompt = call.prompts(
            "offer_spelled", name=written(name, call.language), letters=Speech.spelled(letters)
        )
        agreed = (
            await call.reply(prompt, {column: name}, item=column, topic="which_spelling")
        ).agreed
        if agreed is None:
            break
        listings = [
            x
            for x in listings
            if (letters_of(getattr(x, column), call.language) == letters) == agreed
        ]
        if agreed:
            break
    return listings


async def narrow(call: Call, listings: list[Listing], given: list[str]) -> list[Listing]:
    """`given` names the items that the caller has been asked for already."""
    lead, left = call.prompts("several"), {c: p for c, p in _SEPARATORS.items() if c not in given}
    for column in given:
        if len(listings) > 1:
            listings = await _by_spelling(call, listings, column)
    while len(listings) > 1 and left:
        gains = {column: known * _entropy(call, listings, column) for column, known in left.items()}
        if not gains[column := max(gains, key=gains.__getitem__)]:
            break
        del left[column]
        listings, lead = await _ask(call, listings, column, lead), Speech("", ())
    return listings
