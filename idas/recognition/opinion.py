"""The second opinion: how likely Whisper's decoder finds each of a few written names."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np

from acoustic.audio import Matrix
from acoustic.whisper.decoder import Decoder
from idas.recognition.evidence import Evidence
from idas.recognition.hearing import Heard
from idas.recognition.vocabulary import Vocabulary
from lexicon.language import Language
from lexicon.text import written

ASKED = 14
_BYTES = 256  # The first tokens, whose numbers tell nothing of their frequency.
OPINION_FEATURES = "decoder", "tokens", "rarity"


class SecondOpinion:
    def __init__(self, whisper: Path, language: Language) -> None:
        self._whisper, self._language = whisper, language

    @cached_property
    def loading(self) -> "Future[Decoder]":
        """Asking for it starts it, on another core."""
        loaded = (pool := ThreadPoolExecutor(1)).submit(Decoder, self._whisper, self._language.code)
        pool.shutdown(wait=False)
        return loaded

    @property
    def decoder(self) -> Decoder:
        return self.loading.result()

    def _features(self, heard: Heard, texts: Sequence[str]) -> Matrix:
        assert heard.encoded
        if new := [text for text in dict.fromkeys(texts) if text not in heard.opinions]:
            tokens = list(map(self.decoder.tokens, new))
            # Tokens are numbered by frequency. With these two, the fusion can take out the
            # decoder's preference for common words.
            rarities = [np.log(np.add(own, _BYTES)).sum() for own in tokens]
            columns = self.decoder.score(heard.encoded, new), list(map(len, tokens)), rarities
            heard.opinions.update(zip(new, np.column_stack(columns), strict=True))
        return np.array([heard.opinions[text] for text in texts], np.float32)

    def add(self, heard: Heard, evidence: Evidence, vocabulary: Vocabulary, ranks: Matrix) -> None:
        """Ask about the forms that rank highest. The others get the worst of their answers."""
        forms = list(dict.fromkeys(evidence.forms[np.argsort(-ranks)].tolist()))[:ASKED]
        texts = [written(vocabulary.compiled.forms[form], self._language) for form in forms]
        answers = self._features(heard, texts)
        table = np.tile(answers[answers[:, 0].argmin()], (len(ranks), 1))
        for form, answer in zip(forms, answers, strict=True):
            table[evidence.forms == form] = answer
        evidence.features.update(zip(OPINION_FEATURES, table.T, strict=True))
