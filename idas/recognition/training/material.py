"""A recipe's corpus as features: excerpts to train on, and others from held-out speakers."""

import logging
import random
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from acoustic.audio import Matrix, Samples
from acoustic.cepstra import cepstra
from acoustic.projection import Features
from acoustic.training.augmentation import Line
from acoustic.whisper.encoder import Encoder
from acoustic.whisper.store import prepared
from idas.cache import cache_folder, digest, replacing
from idas.recognition.training.alignment import align_corpus
from idas.recognition.training.corpus import read_corpus
from idas.recognition.training.excerpts import Cutter
from idas.recognition.training.recipe import Recipe
from idas.recognition.training.shards import Shard, make_shards
from lexicon.language import load_language

_DRAWS_PER_WORD = 12  # More than this only repeats the corpus.
_PADDING_SAMPLES = 6
log = logging.getLogger(__name__)


def _held_out(speakers: Sequence[str], recipe: Recipe) -> set[str]:
    if recipe.held_out is None:
        return set(random.Random(0).sample(speakers, len(speakers) // 10))
    if unknown := sorted(set(recipe.held_out) - set(speakers)):
        raise ValueError(f"the held-out speaker {unknown[0]!r} is in no manifest")
    return set(recipe.held_out)


class Material:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self.language = recipe, load_language(recipe.language)
        self.whisper = prepared(recipe.encoder) if recipe.profile == "neural" else None
        corpus, noises = read_corpus(recipe.manifests), read_corpus(recipe.noises, ("path",))
        self.held_out = _held_out(sorted({u.speaker for u in corpus.utterances}), recipe)
        pairs = align_corpus(corpus, self.language)
        self.training = [pair for pair in pairs if pair[0].speaker not in self.held_out]
        if not self.training:
            raise ValueError("every speaker is held out, so nothing is left to train on")
        self.checking = [pair for pair in pairs if pair[0].speaker in self.held_out]
        if not self.checking:
            log.warning("No speaker is held out, so confidences will be too high")
            self.checking = self.training
        self.line = Line([u.pcm for u in noises.utterances], [u.pcm for u, _ in self.training])
        key = digest(corpus.key, noises.key, self.language, sorted(self.held_out), recipe.profile)
        self.folder: Path = cache_folder("training", "features", key)

    @cached_property
    def _cutter(self) -> Cutter:
        return Cutter(self.training, self.line, self.language)

    @cached_property
    def padding(self) -> Matrix:
        assert self.whisper
        path = self.folder / "padding.npy"
        if not path.exists():
            rng = np.random.default_rng(0)
            clips = [self._cutter(rng).samples for _ in range(_PADDING_SAMPLES)]
            with replacing(path) as file:
                np.save(file, Encoder(self.whisper).remember_padding(clips))
        return np.asarray(np.load(path))

    def shards(self) -> list[Shard]:
        encoder = Encoder(self.whisper, self.padding) if self.whisper else None

        def front_end(samples: Samples) -> Features:
            return encoder(samples).features if encoder else cepstra(samples)

        count = min(self._recipe.sizes.excerpts, _DRAWS_PER_WORD * len(self._cutter))
        return make_shards(self.folder, self._cutter, front_end, count)

    def acoustic_key(self) -> str:
        start = self._recipe.start_from
        return digest(self._recipe.sizes, start and (start / "acoustic.npz").read_bytes())
