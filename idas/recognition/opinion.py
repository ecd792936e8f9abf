"""The second opinion: how likely Whisper's decoder finds each of a few written names."""

from collections.abc import Sequence
from dataclasses import replace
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

ASKED = 10
OPINION_FEATURES = "decoder", "decoder_unheard", "tokens", "rarity"


class SecondOpinion:
    def __init__(self, whisper: Path, language: Language) -> None:
        self._whisper, self._language = whisper, language

    @cached_property
    def decoder(self) -> Decoder:
        return Decoder(self._whisper, self._language.code)

    def _features(self, heard: Heard, texts: Sequence[str]) -> Matrix:
        assert heard.encoded
        if new := [text for text in dict.fromkeys(texts) if text not in heard.opinions]:
            spoken = int((heard.encoded.bias == 0).sum())
            unheard = replace(
                heard.encoded, audio=heard.encoded.audio[spoken:], bias=heard.encoded.bias[spoken:]
            )
            tokens = [
                self.decoder._tokenizer.encode(f" {t}", add_special_tokens=False).ids for t in new
            ]
            columns = (
                self.decoder.score(heard.encoded, new),
                self.decoder.score(unheard, new),
                list(map(len, tokens)),
                [np.log(np.array(t) + 256).sum() for t in tokens],
            )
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

    def of_letters(self, heard: Heard, strings: Sequence[str]) -> Matrix:
        assert heard.encoded
        return self.decoder.score(heard.encoded, ["-".join(string) for string in strings])
