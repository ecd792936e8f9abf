"""All that a caller has told about one item, and what it makes likely in any list."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from idas.recognition.hearing import Heard
from idas.recognition.recognizer import Recognizer
from idas.recognition.results import Candidate, Recognition
from idas.recognition.vocabulary import Vocabulary
from lexicon.trie import Scores
from spelling.names import letters_of

Chances = NDArray[np.float64]
Said = Heard | str  # Speech, or text from a script.
_UNHEARD = 1e-3  # What an entry keeps of its prior when the recogniser does not propose it.


def recognise(
    recognizer: Recognizer,
    said: Said,
    vocabulary: Vocabulary,
    spelled: bool = False,
    earlier: Recognition | None = None,
    unlisted: float | None = None,
) -> Recognition:
    """With every candidate. Text matches the entries that have its letters."""
    if not isinstance(said, str):
        if spelled:
            return recognizer.spell(said, vocabulary, None, spoken=earlier)
        return recognizer.recognize(said, vocabulary, None, unlisted=unlisted)
    compiled, letters = vocabulary.compiled, letters_of(said, recognizer.language)
    fitting = {
        n
        for form, n in zip(compiled.forms, compiled.owners, strict=True)
        if letters_of(form, compiled.language) == letters
    }
    alike = {
        other
        for n in fitting
        for other in ([n] if spelled else vocabulary.homophones(compiled.names[n]))
    }
    priors = {n: prior for n in sorted(alike) if (prior := float(np.exp(vocabulary.log_priors[n])))}
    candidates = [
        Candidate(compiled.names[n], 1.0, prior / sum(priors.values()))
        for n, prior in priors.items()
    ]
    return Recognition(sorted(candidates, key=lambda c: -c.probability), bool(candidates))


@dataclass(eq=False)
class Item:
    """Names are kept as text, so that they outlive a change of the list."""

    name: str
    spoken: Said | None = None
    spelled: Said | None = None
    allowed: list[str] | None = None  # It is one of these: confirmed, typed, or from an operator.
    refused: list[str] = field(default_factory=list)
    settled: bool = False
    by_operator: bool = False
    result: Recognition = field(default_factory=Recognition)  # The latest, for the call log.
    _weighed: tuple[tuple[object, ...], Scores, Recognition] | None = None

    @property
    def is_known(self) -> bool:
        return any(part is not None for part in (self.spoken, self.spelled, self.allowed))

    @property
    def state(self) -> tuple[object, ...]:
        return self.spoken, self.spelled, self.allowed and tuple(self.allowed), len(self.refused)

    def settle(self, names: list[str]) -> None:
        self.allowed, self.settled = names, True

    def _recognised(self, recognizer: Recognizer, vocabulary: Vocabulary) -> Recognition:
        """Settling an item changes neither its answers nor its list, so the result stands."""
        asked, last = (self.spoken, self.spelled, vocabulary.compiled), self._weighed
        if last and last[0] == asked and np.array_equal(last[1], vocabulary.log_priors):
            return last[2]
        result = Recognition()
        if self.spoken is not None:
            result = recognise(recognizer, self.spoken, vocabulary)
        if self.spelled is not None:
            spelled = recognise(recognizer, self.spelled, vocabulary, True, result)
            result = spelled if spelled.candidates else result
        self._weighed = asked, vocabulary.log_priors, result
        return result

    def chances(self, recognizer: Recognizer, vocabulary: Vocabulary) -> Chances:
        """Each entry's probability. What they leave is that of a name outside the list."""
        vocabulary = vocabulary.without(self.refused) if self.refused else vocabulary
        self.result = self._recognised(recognizer, vocabulary)
        chances = np.zeros(len(vocabulary.names))
        for candidate in self.result.candidates:
            chances[vocabulary.compiled.numbers[candidate.name.casefold()]] = candidate.probability
        if self.allowed is None:
            return chances
        rows, kept = (
            [n for name in self.allowed if (n := vocabulary.number(name)) is not None],
            np.zeros_like(chances),
        )
        kept[rows] = chances[rows] + _UNHEARD * np.exp(vocabulary.log_priors[rows])
        return kept / (kept.sum() or 1)
