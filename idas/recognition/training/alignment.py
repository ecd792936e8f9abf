"""Finds every phone in the corpus, from a flat start on mel cepstra."""

import json
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from joblib import delayed
from tqdm import tqdm

from acoustic.audio import FRAME, Matrix
from acoustic.cepstra import CEPSTRA, REACH, cepstra, delta_projection
from acoustic.graphs import Network
from acoustic.mixtures import Indices, Mixtures
from acoustic.projection import Projection
from acoustic.topology import SILENCE, expand, independent_tying, tied
from acoustic.training.discriminant import fit_projection
from acoustic.training.parallel import in_threads
from acoustic.training.splitting import MixtureEstimator
from idas.cache import cache_folder, digest, replacing
from idas.recognition.training.corpus import Corpus, Utterance
from lexicon.language import PAUSE, Language
from lexicon.pronunciation import transcribe_words
from lexicon.text import fold, words

_FLAT_START_FRAMES = 300_000
_PAUSE_COST = 2.0
_OUTLIER = 4.0  # Median absolute deviations past which a word is taken not to match its audio.
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Alignment:
    """One utterance's phones and pauses in order, and how long each of their states lasts."""

    words: list[str]
    phones: list[int]
    word_of_phone: list[int]  # -1 for a pause.
    durations: list[int]  # Frames for each row of `expand(phones)`.
    misfits: list[float]  # For each word: log-likelihood a frame under that of the best states.


def is_spelling(spoken: Sequence[str], language: Language) -> bool:
    return bool(spoken) and all(fold(word, language) in language.letters for word in spoken)


class _Transcript:
    """The graph of one text: any pronunciation of each word, with optional pauses between."""

    def __init__(self, spoken: list[str], table: dict[str, list[str]], language: Language):
        tying, network = independent_tying(len(language.units)), Network()
        self.words, self.plain_states = spoken, list[int]()
        letters = is_spelling(spoken, language)
        here = 0
        network.chain(here, here, [SILENCE], -_PAUSE_COST)
        for number, word in enumerate(spoken):
            variants = language.letters[fold(word, language)] if letters else table[word]
            after = network.junction()
            for rank, variant in enumerate(variants):
                phones = language.encode(language.plain(variant).replace(PAUSE, ""))
                states = tied(expand(phones), tying).tolist()
                network.chain(here, after, states, label=number)
                self.plain_states += states if rank == 0 else []
            network.chain(after, after, [SILENCE], -_PAUSE_COST)
            here = after
        self.graph, self._labels = network.compile([here]), np.array(network.labels)

    def evenly(self, features: Matrix) -> Indices:
        """The flat start: the loud stretch is shared equally among the states."""
        energy = features[:, REACH * CEPSTRA]
        loud = np.flatnonzero(energy >= 0.6 * energy.min() + 0.4 * energy.max())
        states = np.zeros(len(features), np.int64)
        count = loud[-1] + 1 - loud[0]
        shares = np.arange(count) * len(self.plain_states) // count
        states[loud[0] : loud[-1] + 1] = np.array(self.plain_states)[shares]
        return states

    def states(self, frames: Matrix, model: Mixtures) -> Indices:
        scores = model.score(frames, self.graph.used_states)
        return self.graph.states[self.graph.best_path(scores)[1]]

    def align(self, frames: Matrix, model: Mixtures) -> Alignment:
        scores = model.score(frames)
        nodes = self.graph.best_path(scores)[1]
        states, labels = self.graph.states[nodes], self._labels[nodes]
        gaps = scores.max(axis=1) - scores[np.arange(len(nodes)), states]
        steps = np.flatnonzero(np.diff(nodes, prepend=-1))
        firsts = steps[(states[steps] % 2 == 1) | (states[steps] == SILENCE)]
        return Alignment(
            self.words,
            ((states[firsts] + 1) // 2).tolist(),
            labels[firsts].tolist(),
            np.diff(steps, append=len(nodes)).tolist(),
            [round(float(gaps[labels == n].mean()), 3) for n in range(len(self.words))],
        )


def _flat_start(
    pairs: list[tuple[Utterance, _Transcript]], states: int
) -> tuple[Projection, Mixtures]:
    """Viterbi training on a sample that favours short recordings and many speakers."""
    turns = Counter(utterance.speaker for utterance, _ in pairs)
    sizes = np.array([len(utterance.pcm) // FRAME for utterance, _ in pairs])
    keys = np.random.default_rng(0).exponential(
        np.sqrt(sizes * [turns[u.speaker] for u, _ in pairs])
    )
    order = np.argsort(keys)
    sample = [pairs[k] for k in order[np.cumsum(sizes[order]) <= _FLAT_START_FRAMES]]
    features = [cepstra(utterance.samples()) for utterance, _ in sample]
    labels = np.concatenate([t.evenly(f) for (_, t), f in zip(sample, features, strict=True)])
    stacked, ends = np.concatenate(features), np.cumsum([len(f) for f in features])[:-1]
    deltas = delta_projection()
    deltas /= (stacked @ deltas).std(axis=0) + 1e-6
    projection = Projection(deltas, np.zeros(deltas.shape[1], np.float32))
    rounds = np.geomspace(1, 8, 10), np.geomspace(2, 20, 6)
    with tqdm(desc="Flat start", total=sum(map(len, rounds)), disable=None) as progress:
        for stage, growth in enumerate(rounds):
            if stage:
                projection = fit_projection(stacked, labels, 40)
            frames = projection(stacked)
            estimator = MixtureEstimator.single([(frames, labels)], states)
            for size in growth:
                estimator.grow([(frames, labels)], round(size * states), passes=2)
                model, parts = estimator.mixtures, np.split(frames, ends)
                jobs = (
                    delayed(t.states)(f, model) for (_, t), f in zip(sample, parts, strict=True)
                )
                labels = np.concatenate(list(in_threads(jobs)))
                progress.update()
    return projection, model


def _align(corpus: Corpus, language: Language) -> list[Alignment | None]:
    spoken = [words(utterance.text, language) for utterance in corpus.utterances]
    table = transcribe_words({word for text in spoken for word in text}, language)
    usable = {}
    for number, (utterance, text) in enumerate(zip(corpus.utterances, spoken, strict=True)):
        transcript = _Transcript(text, table, language)
        if 0 < len(transcript.plain_states) <= len(utterance.pcm) // FRAME:
            usable[number] = utterance, transcript
    if not usable:
        raise ValueError("no recording has a text that fits its length")
    projection, model = _flat_start(list(usable.values()), 2 * len(language.units) - 1)

    def align(number: int) -> Alignment | None:
        if number not in usable:
            return None
        utterance, transcript = usable[number]
        return transcript.align(projection(cepstra(utterance.samples())), model)

    jobs = map(delayed(align), range(len(spoken)))
    results = in_threads(jobs)
    return list(tqdm(results, "Aligning", len(spoken), disable=None))


def align_corpus(corpus: Corpus, language: Language) -> list[tuple[Utterance, Alignment]]:
    """The utterances whose text matches their audio, each with its alignment."""
    path = cache_folder("training", "alignments") / f"{digest(corpus.key, language)}.json"
    if not path.exists():
        with replacing(path) as file:
            file.write(json.dumps([a and asdict(a) for a in _align(corpus, language)]).encode())
    stored = zip(corpus.utterances, json.loads(path.read_bytes()), strict=True)
    pairs = [(utterance, Alignment(**fields)) for utterance, fields in stored if fields]
    limit = misfit_limit([alignment for _, alignment in pairs])
    kept = [pair for pair in pairs if np.mean(pair[1].misfits) <= limit]
    log.info("%d of %d recordings match their text", len(kept), len(corpus.utterances))
    return kept


def misfit_limit(alignments: Sequence[Alignment]) -> float:
    misfits = np.concatenate([alignment.misfits for alignment in alignments])
    middle = np.median(misfits)
    return float(middle + _OUTLIER * np.median(np.abs(misfits - middle)))
