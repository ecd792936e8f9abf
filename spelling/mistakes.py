"""Spells as a careless caller would, for simulations."""

import random

from lexicon.language import Language
from lexicon.phrases import load_phrases


def with_a_mistake(letters: str, language: Language, rng: random.Random) -> str:
    """One letter left out, doubled, swapped with the next, or taken for one that sounds like it."""
    phrases, cuts = (
        load_phrases(language),
        [(letters[:n], letters[n], letters[n + 1 :]) for n in range(len(letters))],
    )
    others = [(pair[k], pair[1 - k]) for pair in phrases.misspelled for k in (0, 1)]
    others += [(letter, "") for letter in phrases.silent]
    kinds = [
        [before + after for before, _, after in cuts if before + after],
        [before + 2 * letter + after for before, letter, after in cuts],
        [
            before + after[0] + letter + after[1:]
            for before, letter, after in cuts
            if after[:1] not in ("", letter)
        ],
        [
            before + b + after
            for before, letter, after in cuts
            for a, b in others
            if a == letter and before + b + after
        ],
    ]
    return rng.choice(rng.choice([kind for kind in kinds if kind]))
