"""A recipe's corpora, from files to features: some speakers to train on, and some held out."""

import random
from collections.abc import Collection
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from acoustic.audio import RATE, Matrix, Samples
from acoustic.model import AcousticModel
from acoustic.whisper.encoder import Encoder
from acoustic.whisper.store import prepared
from idas.cache import cache_folder, digest, replacing
from idas.recognition.arrays import checkpoint, fingerprint
from idas.recognition.training.alignment import AlignedCorpus, align_corpus
from idas.recognition.training.corpus import read_corpus
from idas.recognition.training.flat_start import Aligner, flat_start
from idas.recognition.training.recipe import Recipe
from idas.recognition.training.shards import FrontEnd, Shard, make_shards
from idas.recognition.training.speech import Speech, Surroundings
from lexicon.language import load_language

_VERSION = 1  # Of what the work folder holds.
_DRAWS_PER_WORD = 12  # More than this only repeats the corpus.
_PADDING_SAMPLES = 6
_AT_ONCE = 20 * RATE  # The encoder takes no more than 30 s.


def _phone_scores(model: AcousticModel, front_end: FrontEnd, samples: Samples) -> Matrix:
    pieces = np.split(samples, range(_AT_ONCE, len(samples) - _AT_ONCE // 4, _AT_ONCE))
    return np.concatenate([model.observe(front_end(piece)).phone_states for piece in pieces])


class Material:
    """Aligned by `base`, the model that is to be adapted; or with none, from a flat start.

    If the recipe holds nobody out, one speaker in `one_in` is.
    """

    def __init__(self, recipe: Recipe, base: AcousticModel | None = None, one_in: int = 10) -> None:
        self.recipe, self.language, self._base = recipe, load_language(recipe.language), base
        self._work = (recipe.work or cache_folder("training")) / f"format-{_VERSION}"
        self._work.mkdir(0o700, parents=True, exist_ok=True)
        own, dev = (read_corpus(paths, self._work) for paths in (recipe.corpora, recipe.dev))
        self.corpus, self.noises = own + dev, read_corpus(recipe.noise, self._work, False)
        self.on_both_sides = sorted(own.speakers.keys() & dev.speakers.keys())
        self.held_out = {*dev.speakers, *(recipe.held_out or ())}
        if unknown := sorted(self.held_out - self.corpus.speakers.keys()):
            raise ValueError(f"the held-out speaker {unknown[0]!r} is in no corpus")
        if not recipe.dev and recipe.held_out is None:
            speakers = sorted(own.speakers)
            self.held_out = set(
                random.Random(recipe.seed).sample(speakers, len(speakers) // one_in)
            )
        self.heard = own.speakers.keys() - self.held_out
        if not self.heard:
            raise ValueError("every speaker is held out, so nothing is left to train on")

    def _folder(self, kind: str, *inputs: object) -> Path:
        (folder := self._work / f"{kind}-{digest(self._key, *inputs)}").mkdir(exist_ok=True)
        return folder

    @cached_property
    def _key(self) -> str:
        base, lexicon = self._base and fingerprint(self._base), self.language.version
        return digest(self.corpus.key, lexicon, sorted(self.held_out), self.recipe.seed, base)

    def folder(self, *inputs: object) -> Path:
        """For whatever depends on the excerpts, and on `inputs`."""
        recipe = self.recipe
        return self._folder("excerpts", self.noises.key, recipe.line, recipe.profile, *inputs)

    @cached_property
    def whisper(self) -> Path | None:
        return prepared(self.recipe.encoder) if self.recipe.profile == "neural" else None

    @cached_property
    def aligned(self) -> AlignedCorpus:
        folder, language = self._folder("alignments"), self.language
        if self._base:
            scores = partial(_phone_scores, self._base, self.front_end)
            return align_corpus(self.corpus, scores, language, folder)
        start = partial(flat_start, self.corpus, self.heard, language, self.recipe.seed)
        aligner = checkpoint(Aligner, folder / "aligner.npz", start)
        return align_corpus(self.corpus, aligner, language, folder)

    def _speech(self, speakers: Collection[str]) -> Speech:
        surroundings = Surroundings(self.noises.parts, self.recipe.line)
        return Speech(self.aligned, speakers, self.language, surroundings)

    @cached_property
    def training(self) -> Speech:
        if not len(speech := self._speech(self.heard)):
            raise ValueError("no recording to train on matches its text")
        return speech

    @cached_property
    def checking(self) -> Speech:
        return self._speech(self.held_out)

    @cached_property
    def front_end(self) -> FrontEnd:
        if self._base or not self.whisper:
            return FrontEnd(self.whisper, self._base.padding if self._base else None)
        if not (path := self.folder() / "padding.npy").exists():
            clips = self.training.excerpts(0, _PADDING_SAMPLES, self.recipe.seed)
            with replacing(path) as file:
                np.save(file, Encoder(self.whisper).remember_padding([c.samples for c in clips]))
        return FrontEnd(self.whisper, np.load(path))

    def _shards(self, speech: Speech, count: int, folder: Path) -> list[Shard]:
        count = min(count, _DRAWS_PER_WORD * len(speech))
        return make_shards(folder, speech, self.front_end, count, self.recipe.seed)

    @cached_property
    def shards(self) -> list[Shard]:
        return self._shards(self.training, self.recipe.sizes.excerpts, self.folder())

    def held_out_shards(self, count: int) -> list[Shard]:
        return self._shards(self.checking, count, self.folder("held out"))
