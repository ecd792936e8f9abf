"""Hypothesis and verification: a shortlist from the trie, then each model's score for it."""

from dataclasses import dataclass

import numpy as np

from acoustic.audio import Matrix
from acoustic.graphs import spike_list, word_list
from acoustic.mixtures import Indices
from acoustic.model import AcousticModel
from acoustic.topology import SILENCE, Phones
from idas.recognition.hearing import Heard
from idas.recognition.vocabulary import Vocabulary
from lexicon.access import search
from lexicon.costs import EditCosts

_WORST = -2000.0  # For a word with more states than there are frames.


@dataclass(frozen=True)
class Evidence:
    """One row for each shortlisted pronunciation, in the preselector's order."""

    names: Indices
    forms: Indices
    sounds: Indices  # Equal for rows that sound the same.
    phones: list[Phones]
    log_priors: Matrix
    features: dict[str, Matrix]
    context: dict[str, float]  # About the utterance as a whole.


def hypothesise(
    heard: Heard,
    vocabulary: Vocabulary,
    costs: EditCosts,
    count: int,
    beam: int,
    open_end: bool = False,
) -> Evidence:
    """The pronunciations of the `count` best sounds."""
    sounds = vocabulary.compiled.sounds
    nodes, scores = search(vocabulary.tree, heard.preselector, costs, count, beam, open_end)
    rows, places = sounds.trie.strings_at(nodes)
    names = vocabulary.compiled.sound_owners[rows]
    allowed = np.isfinite(vocabulary.log_priors[names])
    rows, places, names = rows[allowed], places[allowed], names[allowed]
    forms = sounds.forms[rows]
    first, last = (np.searchsorted(sounds.forms, forms, side) for side in ("left", "right"))
    length = np.searchsorted(sounds.trie.levels, nodes[places], "right") - 1
    pace = np.log(heard.speech_frames / length / 5)
    features = {
        "preselector": scores[places],
        "length": length - len(heard.phones),
        "pace": pace,
        "pace_squared": pace**2,
        "other_reading": rows > first,
        "readings": np.log(last - first),
    }
    return Evidence(
        names,
        forms,
        places,
        [sounds[row] for row in rows],
        vocabulary.log_priors[names] + vocabulary.compiled.log_shares[forms],
        {name: values.astype(np.float32) for name, values in features.items()},
        {"phones": float(np.log(len(heard.phones))), "frames": float(np.log(heard.speech_frames))},
    )


def verify(heard: Heard, evidence: Evidence, model: AcousticModel) -> None:
    """Add the context-dependent scores, each relative to that of the free phone string."""
    observation, words = heard.observation, [*evidence.phones, heard.phones]
    # A name of several words is tried with pauses between them, and without.
    paused = [row for row, word in enumerate(words) if bytes([SILENCE]) in word.tobytes()]
    graph = word_list([*words, *(words[row][words[row] != SILENCE] for row in paused)], model.tying)
    streams = {"mixtures": observation.scores(model.verifier, graph.used_states)}
    if observation.tied_states is not None:
        streams["network"] = observation.tied_states
    for name, scores in streams.items():
        totals = graph.end_scores(scores)
        totals[paused] = np.maximum(totals[paused], totals[len(words) :])
        evidence.features[name] = np.maximum(
            totals[: len(words) - 1] - totals[len(words) - 1], _WORST
        )
    if observation.spikes is not None:
        best = float(observation.spikes.max(axis=1).sum())
        totals = spike_list(evidence.phones).end_scores(observation.spikes)
        evidence.features["spikes"] = np.maximum(totals - best, _WORST)
        evidence.context["doubt"] = -best
