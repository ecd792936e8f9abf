"""From a recipe to a bundle on disk."""

import logging
import random
from dataclasses import asdict
from pathlib import Path

import numpy as np
from tqdm import tqdm

from acoustic.audio import RATE
from acoustic.model import AcousticModel
from acoustic.topology import SILENCE
from idas.recognition.arrays import load_arrays, save_arrays
from idas.recognition.bundle import Bundle, check_replaceable
from idas.recognition.hearing import Ear, Heard
from idas.recognition.opinion import SecondOpinion
from idas.recognition.pipeline import Pipeline
from idas.recognition.training.alignment import is_spelling
from idas.recognition.training.calibration import Example, calibrate
from idas.recognition.training.excerpts import Cutter, Excerpt
from idas.recognition.training.material import Material
from idas.recognition.training.models import train_classic, train_neural
from idas.recognition.training.recipe import Recipe
from idas.recognition.vocabulary import Vocabulary
from lexicon.costs import EditCosts
from lexicon.pronunciation import known_words
from lexicon.text import fold
from spelling.letters import LetterModels
from spelling.training import train_letters

_LIST = 10_000
log = logging.getLogger(__name__)


def _acoustic_model(material: Material, recipe: Recipe) -> AcousticModel:
    path = material.folder / f"model-{material.acoustic_key()}.npz"
    if not path.exists():
        shards, units = material.shards(), len(material.language.units)
        if material.whisper:
            start = Bundle.load(recipe.start_from).acoustic.network if recipe.start_from else None
            checkpoint = path.with_suffix(".checkpoint")
            model = train_neural(shards, units, recipe.sizes, material.padding, start, checkpoint)
        else:
            model = train_classic(shards, units, recipe.sizes)
        save_arrays(model, path)
    return load_arrays(AcousticModel, path)


def _letters(material: Material, model: AcousticModel) -> LetterModels:
    log.info("Adapting the letter models")
    language = material.language
    clips = [
        (shard.features[span], fold(text, language).replace(" ", ""))
        for shard in material.shards()
        for span, _, text in shard.clips()
        if is_spelling(text.split(), language)
    ]
    return train_letters(model, clips, language)


def _held_out_words(material: Material, ear: Ear, count: int) -> list[tuple[Excerpt, Heard]]:
    cutter = Cutter(material.checking, material.line, material.language, single_words=True)
    if not len(cutter):
        raise ValueError("the held-out speakers say no word of four phones or more")
    rng = np.random.default_rng(0)
    draws = tqdm(range(min(count, 4 * len(cutter))), "Held-out words", disable=None)
    heard = [(excerpt, ear(excerpt.samples)) for excerpt in (cutter(rng) for _ in draws)]
    return [(excerpt, result) for excerpt, result in heard if result and excerpt.text]


def train(recipe: Recipe, out: Path) -> Bundle:
    """Features, alignments and checkpoints are cached, so a stopped run goes on where it was."""
    check_replaceable(out)
    material = Material(recipe)
    language, model = material.language, _acoustic_model(material, recipe)
    letters = _letters(material, model)

    words = _held_out_words(material, Ear(model, material.whisper), recipe.sizes.checks)
    pairs = [(excerpt.phones[excerpt.phones != SILENCE], heard.phones) for excerpt, heard in words]
    costs = EditCosts.learn(pairs, len(language.units))
    answers = sorted({excerpt.text for excerpt, _ in words})
    padding = random.Random(0).sample(known := known_words(language), min(_LIST, len(known)))
    vocabulary = Vocabulary([*answers, *padding], language.code)
    examples = [Example(h, vocabulary, vocabulary.homophones(e.text), e.speaker) for e, h in words]
    opinion = SecondOpinion(material.whisper, language) if material.whisper else None
    calibration = calibrate(Pipeline(model, costs, opinion), examples)

    summary = {
        "hours": round(sum(len(u.pcm) for u, _ in material.training) / RATE / 3600, 2),
        "speakers": len({utterance.speaker for utterance, _ in material.training}),
        "held_out_speakers": len(material.held_out),
        "sizes": asdict(recipe.sizes)
        | {"states": model.mixtures.states, "gaussians": len(model.mixtures.weights)},
    }
    bundle = Bundle(language.code, model, costs, letters, calibration, summary)
    bundle.install(out)
    return bundle
