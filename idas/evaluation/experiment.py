"""The comparisons of the IDAS paper's sections 3.3 and 3.4, on one corpus."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np
from msgspec.structs import replace

from acoustic.audio import Matrix, read_audio
from acoustic.cepstra import cepstra
from acoustic.endpoint import trim
from acoustic.graphs import word_list
from acoustic.projection import Projection
from acoustic.topology import SILENCE, Phones
from acoustic.training.parallel import spread
from idas.evaluation.trials import TrialSet
from idas.progress import progress
from idas.recognition.training.check import summarise
from idas.recognition.training.material import Material
from idas.recognition.training.models import Groundwork
from idas.recognition.training.recipe import Method, Recipe, Sizes
from idas.recognition.training.shards import Shard
from idas.recognition.training.trainer import padded
from idas.recognition.training.verifier import Verifier
from idas.recognition.vocabulary import Vocabulary
from lexicon.language import Language

SIZES = Sizes(30_000, 600, 4800, checks=1000)
SMALL, LARGE = 1000, 10_000  # The paper's lists.
TRAINING, TEST = "Training", "Test"
BASELINE = "CD-C"
# Each differs from the baseline in these settings alone.
VARIANTS: dict[str, dict[str, str]] = {
    BASELINE: {},
    "CD-SC": {"models": "CD-SC"},
    "CI-C": {"models": "CI-C"},
    "CI-SC": {"models": "CI-SC"},
    "CD-C, distance D": {"distance": "weighted"},
    "CD-C, iterative clustering": {"clustering": "iterative"},
    "CD-C, equal mixtures": {"mixtures": "equal"},
    "CD-C, proportional mixtures": {"mixtures": "proportional"},
    "CI-C, proportional mixtures": {"models": "CI-C", "mixtures": "proportional"},
}
_SHORTEST, _AT_ONCE = 4, 250
_EXCERPTS_FOR_A_WORD = 6
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Words:
    """Words to recognise. The small list is the start of the large one."""

    frames: list[Matrix]
    right: list[list[int]]
    pronunciations: list[Phones]
    owners: np.ndarray


@dataclass(frozen=True)
class Result:
    name: str
    states: int
    gaussians: int
    parameters: int
    curve: Matrix
    hits: dict[int, dict[str, list[bool]]]  # By the size of the list, and the set of words.


@dataclass(frozen=True)
class Experiment:
    material: Material
    results: list[Result]


def _single_words(shards: Sequence[Shard]) -> Iterator[tuple[Matrix, str]]:
    for shard in shards:
        features = shard.features
        for clip in shard.clips():
            if len(clip.text.split()) == 1 and len(clip.phones) >= _SHORTEST:
                yield features[clip.span], clip.text


def _words(
    said: Sequence[tuple[Matrix, str]], projection: Projection, language: Language
) -> _Words:
    if not said:
        raise ValueError("the held-out speakers say no single word of four phones or more")
    names = Vocabulary(padded((text for _, text in said), language, LARGE), language.code)
    sounds = names.compiled.sounds
    return _Words(
        [projection(features) for features, _ in said],
        [names.homophones(text) for _, text in said],
        [(own := sounds[row])[own != SILENCE] for row in range(len(sounds.forms))],
        names.compiled.sound_owners,
    )


def _hits(rows: range, words: _Words, model: Verifier, sizes: Sequence[int]) -> list[list[bool]]:
    """No preselector comes between the models: a word is right only if no entry at all beats it.

    The list is scored a thousand at a time, and the answers are all in the first thousand.
    """
    edges = np.unique(np.searchsorted(words.owners, range(0, max(sizes) + 1, SMALL)))
    graphs = [word_list(words.pronunciations[a:b], model.tying) for a, b in pairwise(edges)]
    hits = []
    for row in rows:
        scores = (model.shared or model.mixtures).score(words.frames[row])
        totals = graphs[0].end_scores(scores)
        right = words.owners[totals.argmax()] in words.right[row]
        rivals = ~np.isin(words.owners, words.right[row])
        unbeaten = right and all(
            graph.end_scores(scores)[rivals[a:b]].max(initial=-np.inf) <= totals.max()
            for graph, (a, b) in zip(graphs[1:], pairwise(edges[1:]), strict=True)
        )
        hits.append([right, unbeaten][: len(sizes)])
    return hits


def _result(name: str, model: Verifier, sets: dict[str, _Words]) -> Result:
    hits: dict[int, dict[str, list[bool]]] = {}
    for title, words in sets.items():
        # As in the paper, the large list is for testing the kinds of model.
        large = VARIANTS[name].keys() <= {"models"} and title != TRAINING
        sizes = [SMALL, LARGE] if large else [SMALL]
        every = range(len(words.frames))
        jobs = [every[start : start + _AT_ONCE] for start in every[::_AT_ONCE]]
        done = progress(spread(_hits, jobs, words, model, sizes), f"{title} words", len(jobs))
        for size, own in zip(sizes, np.concatenate(list(done)).T, strict=True):
            hits.setdefault(size, {})[title] = own.tolist()
    gaussians = model.shared.codebook if model.shared else model.mixtures
    parameters = (model.shared or model.mixtures).parameters
    return Result(
        name, model.mixtures.states, len(gaussians.weights), parameters, model.curve, hits
    )


def run_experiment(recipe: Recipe, trials: Sequence[TrialSet] = ()) -> Experiment:
    """All the variants share their excerpts, their projection and their first alignment."""
    summarise(material := Material(recipe))
    if not len(material.checking):
        raise ValueError("no speech is held out to test on: give ten speakers or more, or --dev")
    count = min(recipe.sizes.checks, SMALL)
    held_out = material.held_out_shards(_EXCERPTS_FOR_A_WORD * count)
    said = {
        TRAINING: list(islice(_single_words(material.shards), count)),
        TEST: list(islice(_single_words(held_out), count)),
    }
    for own in trials:
        heard = ((trim(read_audio(trial.path)), trial.answer) for trial in own.trials[:SMALL])
        said[own.name] = [(cepstra(samples), answer) for samples, answer in heard]
    groundwork, results = Groundwork(material), []
    sets = {
        name: _words(own, groundwork.projection, material.language) for name, own in said.items()
    }
    for number, (name, settings) in enumerate(VARIANTS.items(), 1):
        log.info("Variant %d of %d: %s", number, len(VARIANTS), name)
        method = replace(Method(baum_welch=recipe.method.baum_welch), **settings)
        results.append(_result(name, groundwork.verifier(method), sets))
    return Experiment(material, results)
