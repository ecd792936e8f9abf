"""Adapts the letter models to spelled speech, and learns the first pass's errors."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from acoustic.graphs import Network
from acoustic.model import AcousticModel
from acoustic.projection import Features
from acoustic.topology import SILENCE
from lexicon.costs import EditCosts
from lexicon.language import Language
from spelling.grammar import Grammar
from spelling.letters import LetterModels
from spelling.names import SpelledNames, numbered
from spelling.speller import Speller

_DECODED = 600  # Clips on which the errors are counted.


def train_letters(
    model: AcousticModel, clips: Sequence[tuple[Features, str]], language: Language
) -> LetterModels:
    """From the features of spelled clips and their letters. With none, the clones are kept."""
    letters = LetterModels.cloned(model, language)
    if not clips:
        return letters
    grammar, own = Grammar(model, letters, language), model.mixtures.states
    names = [token for token in grammar.tokens if min(token.states) >= own]
    aligned = []
    for features, text in clips:
        network, here = Network(), 0
        network.chain(0, 0, [SILENCE])
        for letter in numbered(text, language).tolist():
            before, here = here, network.junction()
            network.chain(here, here, [SILENCE])
            for token in names:
                if token.letters == (letter,):
                    network.chain(before, here, letters.sources[[s - own for s in token.states]])
                    network.labels[-len(token.states) :] = [s - own for s in token.states]
        graph, frames = network.compile([here]), model.projection(features)
        nodes = graph.best_path(model.mixtures.score(frames, graph.used_states))[1]
        inside = [frame for frame, node in enumerate(nodes) if network.labels[node] >= 0]
        aligned.append((frames[inside], np.array(network.labels)[nodes[inside]]))
    letters = letters.adapted(aligned)

    speller, no_list = Speller(model, letters, language), SpelledNames([], language)
    pairs = []
    for features, text in clips[:_DECODED]:
        scores = speller.grammar.scores(model.observe(features))
        pairs.append((numbered(text, language), speller.first_pass(scores, no_list).letters))
    return replace(letters, errors=EditCosts.learn(pairs, len(language.letters)))
