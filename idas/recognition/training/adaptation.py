"""Adapts a bundle to new speech. Its states, fusion weights and confidences stay."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from acoustic.audio import FRAME, RATE
from acoustic.mixtures import Mixtures, SemiContinuous
from acoustic.model import AcousticModel
from acoustic.topology import SILENCE, Tying, independent_tying, parent_states
from acoustic.training.accumulation import accumulate
from acoustic.training.adaptation import adapted
from acoustic.training.codebook import count_codewords, with_counts
from acoustic.training.parallel import spread
from idas.cache import digest
from idas.recognition.bundle import Bundle
from idas.recognition.hearing import Ear
from idas.recognition.training.material import Material
from idas.recognition.training.net import train_net
from idas.recognition.training.shards import Shard, batches
from lexicon.costs import EditCosts
from spelling.letters import LetterModels

_ROUNDS = 3
_CODEBOOK_FRAMES = 100.0  # What a state's old weights count as.
log = logging.getLogger(__name__)


def _mixtures(old: AcousticModel, frames: Sequence[Shard], worth: float) -> Mixtures:
    """Each round aligns with the last one's model, and adapts the old one again."""
    model, owners = old.mixtures, old.mixtures.owners
    for _ in range(_ROUNDS):
        moments = accumulate(batches(frames, old.tying, model), model)[0].sum(axis=1)
        model = adapted(old.mixtures, worth * moments, [parent_states(old.tying)[owners], owners])
    return model


def _semi_continuous(
    old: SemiContinuous | None, tying: Tying, frames: Sequence[Shard], worth: float
) -> SemiContinuous | None:
    model = old
    for _ in range(_ROUNDS if old else 0):
        assert old and model
        counts, moments = count_codewords(batches(frames, tying), model)
        codebook = replace(adapted(old.codebook, worth * moments), weights=old.codebook.weights)
        model = with_counts(codebook, worth * counts + _CODEBOOK_FRAMES * old.weights.T)
    return model


def _letters(letters: LetterModels, old: Mixtures, new: Mixtures) -> LetterModels:
    """Each letter's states move as far as those that they were cloned from."""
    moved = (new.means - old.means)[old.components(letters.sources)[0]]
    return replace(
        letters, mixtures=replace(letters.mixtures, means=letters.mixtures.means + moved)
    )


def _costs(old: EditCosts, model: AcousticModel, material: Material) -> EditCosts:
    ear, recipe = Ear(model, material.whisper), material.recipe
    heard = ((w, ear(w.samples)) for w in material.training.words(recipe.sizes.checks, recipe.seed))
    return old.adapted((w.phones[w.phones != SILENCE], own.phones) for w, own in heard if own)


def adapt(bundle: Bundle, material: Material) -> Bundle:
    """`material` must have been aligned by this bundle's model."""
    old, recipe, folder = bundle.acoustic, material.recipe, material.folder("adapting")
    first = old.projection, old.tying, old.mixtures
    shards = list(spread(Shard.realigned, material.shards, *first, folder))
    frames = list(spread(Shard.projected, shards, old.projection, folder))
    log.info("Adapting the models")
    # Excerpts repeat the speech, which makes it no more.
    worth = min(1.0, material.training.samples / FRAME / sum(len(s.features) for s in frames))
    model = replace(
        old,
        mixtures=_mixtures(old, frames, worth),
        codebook=_semi_continuous(old.codebook, independent_tying(len(old.tying)), frames, worth),
        shared=_semi_continuous(old.shared, old.tying, frames, worth),
    )
    if old.network:
        path = folder / f"net-{digest(recipe.sizes)}.checkpoint"
        network = train_net(shards, old.tying, recipe.sizes, recipe.seed, old.network, path, True)[
            0
        ]
        model = replace(model, network=network)
    done = {
        "minutes": round(material.training.samples / RATE / 60, 1),
        "speakers": len(material.training.speakers),
    }
    return replace(
        bundle,
        acoustic=model,
        costs=_costs(bundle.costs, model, material),
        letters=_letters(bundle.letters, old.mixtures, model.mixtures),
        training=bundle.training | {"adapted": [*bundle.training.get("adapted", []), done]},
    )
