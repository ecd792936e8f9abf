"""From a recipe to a bundle on disk."""

import logging
import operator
import random
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from acoustic.audio import RATE
from acoustic.model import AcousticModel
from acoustic.topology import SILENCE
from acoustic.training.parallel import spread
from idas.recognition.bundle import Bundle, Calibration, check_replaceable
from idas.recognition.hearing import Ear
from idas.recognition.opinion import SecondOpinion
from idas.recognition.pipeline import Pipeline
from idas.recognition.training.calibration import Example, calibrate
from idas.recognition.training.check import summarise
from idas.recognition.training.excerpts import Excerpt
from idas.recognition.training.material import Material
from idas.recognition.training.models import Groundwork
from idas.recognition.training.net import require_torch
from idas.recognition.training.recipe import Recipe
from idas.recognition.training.shards import Shard
from idas.recognition.training.transcripts import is_spelling
from idas.recognition.vocabulary import Vocabulary
from lexicon.costs import EditCosts
from lexicon.language import Language
from lexicon.pronunciation import known_words
from lexicon.text import fold
from spelling.letters import LetterModels
from spelling.training import train_letters

LIST = 10_000
_SPELLED_CLIPS = 3000
log = logging.getLogger(__name__)


def padded(answers: Iterable[str], language: Language, size: int = LIST) -> list[str]:
    """The answers, then other words of the language up to `size` entries."""
    own, known = sorted(set(answers)), known_words(language)
    others = random.Random(0).sample(known, min(size + len(own), len(known)))
    return list(dict.fromkeys([*own, *others]))[: max(size, len(own))]


def _letters(model: AcousticModel, shards: Sequence[Shard], language: Language) -> LetterModels:
    clips = (
        (features[clip.span].copy(), fold(clip.text, language).replace(" ", ""))
        for shard in shards
        for features in [shard.features]
        for clip in shard.clips()
        if is_spelling(clip.text.split(), language)
    )
    return train_letters(model, list(islice(clips, _SPELLED_CLIPS)), language)


def _calibrated(
    model: AcousticModel, words: Sequence[Excerpt], language: Language, whisper: Path | None
) -> tuple[EditCosts, Calibration]:
    ear = Ear(model, whisper)
    said = [(word, heard) for word in words if (heard := ear(word.samples))]
    pairs = [(word.phones[word.phones != SILENCE], heard.phones) for word, heard in said]
    costs = EditCosts.learn(pairs, len(language.units))
    names = Vocabulary(padded((word.text for word in words), language), language.code)
    examples = [Example(h, names, names.homophones(word.text), word.speaker) for word, h in said]
    opinion = SecondOpinion(whisper, language) if whisper else None
    return costs, calibrate(Pipeline(model, costs, opinion), examples)


def _words(material: Material) -> list[Excerpt]:
    wanted = material.recipe.sizes.checks, material.recipe.seed
    if len(material.checking) and (words := list(material.checking.words(*wanted))):
        return words
    log.warning("No held-out speaker says a word to test with, so confidences will be too high")
    if not (words := list(material.training.words(*wanted))):
        raise ValueError("nobody says a word of four phones or more, to set the confidences on")
    return words


def train(recipe: Recipe, out: Path) -> Bundle:
    """A stopped run goes on where it was. `acoustic.training.parallel.workers` spreads it."""
    check_replaceable(out)
    if recipe.profile == "neural":
        require_torch()
    material = Material(recipe)
    found, words, language = summarise(material), _words(material), material.language
    model, curves = Groundwork(material).model()
    log.info("Adapting the letter models, and setting the confidences")
    jobs: tuple[partial[Any], ...] = (
        partial(_letters, model, material.shards, language),
        partial(_calibrated, model, words, language, material.whisper),
    )
    letters, (costs, calibration) = spread(operator.call, jobs)
    summary = {
        "hours": round(material.training.samples / RATE / 3600, 2),
        "speakers": len(material.training.speakers),
        "held_out_speakers": len(material.held_out),
        "findings": found,
        "seed": recipe.seed,
        "method": msgspec.to_builtins(recipe.method),
        "sizes": msgspec.to_builtins(recipe.sizes)
        | {"states": model.mixtures.states, "gaussians": len(model.mixtures.weights)},
        "curves": curves,
    }
    bundle = Bundle(language.code, model, costs, letters, calibration, summary)
    bundle.install(out)
    return bundle
