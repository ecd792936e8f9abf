"""The recogniser that programs use: names, spelled names, yes or no, and digits."""

from collections.abc import Collection
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from acoustic.audio import RATE, check_length, read_audio, to_line_rate
from acoustic.whisper.store import prepared
from idas.recognition.bundle import DESCRIPTION, PROFILES, SHIPPED, Bundle
from idas.recognition.fusion import UNLISTED, by_name
from idas.recognition.hearing import Ear, Heard
from idas.recognition.opinion import SecondOpinion
from idas.recognition.pipeline import Pipeline, hurried
from idas.recognition.replies import split
from idas.recognition.results import Candidate, Digits, Recognition, Reply, timed
from idas.recognition.versions import stamp
from idas.recognition.vocabulary import Vocabulary, replies
from lexicon.language import load_language
from lexicon.phrases import load_phrases
from spelling.digits import DigitReader
from spelling.speller import Speller

# A file, samples with their rate, or what `hear` made of either, to try it on several lists.
Audio = str | PathLike[str] | tuple[NDArray[Any], int] | Heard
_NO_REPLY = 0.2  # The prior that a confirmation is met with neither yes nor no.
_VOICELESS = 0.999  # The prior that a sound with no pitch is a noise, and not a whisper.
_SAMPLE = Path(__file__).parents[1] / "demo" / "en" / "city.flac"
_SPELLED_ACCEPT = 0.97
_TRUST_IN_SPOKEN = 0.7  # A caller who is spelling was misheard, so the rest goes by the list.


class Recognizer:
    """Loads a model once. It may be shared between threads, and holds BLAS to one thread.

    `model` is a folder made by `idas train`, and implies the profile. `encoder` is a folder with
    Whisper-small's files. `unlisted` is the share of requests expected to be outside the list.
    """

    def __init__(
        self,
        language: str,
        profile: str | None = None,
        model: str | Path | None = None,
        encoder: str | Path | None = None,
        unlisted: float = UNLISTED,
    ) -> None:
        self.language = load_language(language)
        if profile not in (None, *PROFILES):
            raise ValueError(f"unknown profile {profile!r}: choose from {', '.join(PROFILES)}")
        if not 0 < unlisted < 1:
            raise ValueError(
                f"the share of unlisted requests must be between 0 and 1, not {unlisted}"
            )
        self.folder = Path(model or SHIPPED / f"{language}-{profile or PROFILES[0]}").absolute()
        if not model and not self.folder.exists():
            raise ValueError(
                f"no model ships for {self.language.name}: train one, and give --model"
            )
        self._encoder, self._stamp = encoder, stamp(self.folder / DESCRIPTION)
        bundle = Bundle.load(self.folder)
        if bundle.language != language or profile not in (None, bundle.profile):
            raise ValueError(
                f"{model} is a {bundle.profile} model for the language {bundle.language}"
            )
        whisper = prepared(encoder) if bundle.acoustic.network else None
        self.bundle, self.unlisted, self.ear = bundle, unlisted, Ear(bundle.acoustic, whisper)
        opinion = SecondOpinion(whisper, self.language) if whisper else None
        self.pipeline = Pipeline(bundle.acoustic, bundle.costs, opinion)
        # The matrices are small, so more threads only spin. The limit is the whole process's,
        # and lifting it after one utterance would lift it under the other threads too.
        threadpool_limits(1, "blas")

    def successor(self) -> "Recognizer | None":
        """A recogniser for the bundle that has since been put in this one's folder, if any.

        One that cannot be used raises its error once, and is then passed over.
        """
        if (found := stamp(self.folder / DESCRIPTION)) in (None, self._stamp):
            return None
        self._stamp = found
        new = Recognizer(self.language.code, None, self.folder, self._encoder, self.unlisted)
        # If yet another came while it was loading, it may have files of both.
        return new if stamp(self.folder / DESCRIPTION) == found else None

    @cached_property
    def speller(self) -> Speller:
        return Speller(self.bundle.acoustic, self.bundle.letters, self.language)

    @cached_property
    def _digit_reader(self) -> DigitReader:
        return DigitReader(self.speller.grammar)

    @cached_property
    def yes_or_no(self) -> Vocabulary:
        phrases = load_phrases(self.language)
        return Vocabulary([phrases.yes[0], phrases.no[0]], self.language.code)

    def warm_up(self, vocabulary: Vocabulary, spelled: bool = False) -> None:
        """Compile the list and load every stage now, so that the first answer is not slow."""
        (self.spell if spelled else self.recognize)(_SAMPLE, vocabulary)
        if self.pipeline.opinion and not spelled:
            _ = self.pipeline.opinion.decoder

    def hear(self, audio: Audio, stages: dict[str, float] | None = None) -> Heard | None:
        if isinstance(audio, Heard):
            return audio
        with timed({} if stages is None else stages, "front end"):
            if not isinstance(audio, tuple):
                return self.ear(read_audio(Path(audio)))
            check_length(len(audio[0]) / audio[1])
            return self.ear(to_line_rate(*audio), hurried.get()())

    def _narrowed(self, vocabulary: Vocabulary, refused: Collection[str]) -> Vocabulary:
        if vocabulary.compiled.language is not self.language:
            raise ValueError(
                f"the vocabulary is not in the recogniser's language, {self.language.code}"
            )
        return vocabulary.without(refused) if refused else vocabulary

    def _choose(
        self,
        heard: Heard | None,
        vocabulary: Vocabulary,
        top: int | None,
        stages: dict[str, float],
        unlisted: float | None = None,
    ) -> Recognition:
        if heard is None:
            return Recognition(stages=stages)
        calibration = self.bundle.calibration
        unlisted = (unlisted or self.unlisted) if heard.voiced else _VOICELESS
        evidence, rows = self.pipeline(heard, vocabulary, calibration, unlisted, stages)
        if not len(rows):
            return Recognition(stages=stages)
        ranked = list(zip(*by_name(evidence, rows), strict=True))[:top]
        candidates = [
            Candidate(vocabulary.names[n], sounding, meant) for n, meant, sounding in ranked
        ]
        return Recognition(candidates, candidates[0].confidence >= calibration.accept, stages)

    def recognize(
        self,
        audio: Audio,
        vocabulary: Vocabulary,
        top: int | None = 5,
        refused: Collection[str] = (),
        unlisted: float | None = None,
    ) -> Recognition:
        """The `top` entries that were likeliest said, leaving out those in `refused`."""
        stages: dict[str, float] = {}
        vocabulary, heard = self._narrowed(vocabulary, refused), self.hear(audio, stages)
        result = self._choose(heard, vocabulary, top, stages, unlisted)
        doubtful_reply = not result.accepted and replies(vocabulary.names, self.language)
        if heard and doubtful_reply and (parts := split(heard, self.language)) and parts.paused:
            head = self._choose(self.hear((parts.head, RATE), stages), vocabulary, top, stages)
            return max(result, head, key=lambda either: either.confidence)
        return result

    def spell(
        self,
        audio: Audio,
        vocabulary: Vocabulary,
        top: int | None = 5,
        refused: Collection[str] = (),
        spoken: Recognition | None = None,
    ) -> Recognition:
        """The entries that were likeliest spelled. `spoken` is the result of saying the name."""
        if spoken:
            vocabulary = _after(spoken, vocabulary)
        stages: dict[str, float] = {}
        vocabulary, heard = self._narrowed(vocabulary, refused), self.hear(audio, stages)
        if heard is None:
            return Recognition(stages=stages)
        with timed(stages, "spelling"):
            found = self.speller(heard.observation, vocabulary.spelled, self.unlisted)
        order = np.argsort(-found.probabilities, kind="stable")[:top]
        chances = np.minimum(found.probabilities[order], 1).tolist()
        names = [vocabulary.names[number] for number in found.names[order]]
        # A name that needs a caller's mistake to fit may well be a neighbour of one not listed.
        accepted = bool(names) and heard.voiced and bool(found.exact[order[0]] >= _SPELLED_ACCEPT)
        return Recognition(
            list(map(Candidate, names, chances, chances)), accepted, stages, found.letters
        )

    def confirm(
        self, audio: Audio, names: Vocabulary | None = None, refused: Collection[str] = ()
    ) -> Reply:
        """Yes or no. With `names`, a "no" may go on to the right one, or a name come alone."""
        heard = self.hear(audio)
        reply = self._choose(heard, self.yes_or_no, 1, {}, _NO_REPLY)
        if heard is None or reply.accepted:
            return self._reply(reply)
        names = names and self._narrowed(names, refused)
        if parts := split(heard, self.language):
            head = self._reply(self.recognize((parts.head, RATE), self.yes_or_no))
            if names and head.agreed is False:
                rest = self.hear((parts.rest, RATE))
                correction = self._choose(rest, names, 5, {})
                if parts.paused or correction.confidence > 0.5:
                    return Reply(False, head.confidence, correction, rest)
            if parts.paused and head.confidence > reply.confidence:
                return head
        if names and (alone := self._choose(heard, names, 5, {})).accepted:
            return Reply(False, alone.confidence, alone, heard)
        return self._reply(reply)

    def _reply(self, result: Recognition) -> Reply:
        if result.confidence < 0.5:
            return Reply(None)
        return Reply(result.best == self.yes_or_no.names[0], result.confidence)

    def digits(self, audio: Audio, length: int | None = None) -> Digits:
        """Digits said one by one; exactly `length` of them, if that is known."""
        if (heard := self.hear(audio)) is None:
            return Digits("", 0.0)
        return Digits(*self._digit_reader(self.speller.grammar.scores(heard.observation), length))


def _after(spoken: Recognition, vocabulary: Vocabulary) -> Vocabulary:
    """The list, weighted by what the spoken name told."""
    priors = np.exp(vocabulary.log_priors, dtype=np.float64)
    told = np.zeros_like(priors)
    for candidate in spoken.candidates:
        if (number := vocabulary.number(candidate.name)) is not None and priors[number]:
            told[number] = _TRUST_IN_SPOKEN * candidate.probability
    return vocabulary.weighted(told + (1 - told.sum()) * priors)
