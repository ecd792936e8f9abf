"""Trains the neural profile's net on shards. Only this needs PyTorch."""

import logging
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from acoustic.network import Network
from acoustic.topology import POSITIONS, SILENCE, Tying, independent_tying, tied
from idas.progress import progress
from idas.recognition.training.recipe import Sizes
from idas.recognition.training.shards import Shard

log = logging.getLogger(__name__)


def require_torch(what: str = "training the neural profile") -> None:
    if not find_spec("torch"):
        raise ValueError(f"{what} needs PyTorch: install idas with the extra [train]")


def train_net(
    shards: Sequence[Shard],
    tying: Tying,
    sizes: Sizes,
    seed: int,
    start: Network | None,
    checkpoint: Path,
    adapting: bool = False,
) -> tuple[Network, list[float]]:
    """The net, and its loss in each epoch. When `adapting`, `start` has these very outputs."""
    from acoustic.training.network import Lesson, NetworkTrainer

    units, lessons = len(tying), []
    for shard in shards:
        features, contexts = shard.features, shard.contexts
        plain, states = tied(contexts, independent_tying(units)), tied(contexts, tying)
        lessons += [
            Lesson(features[c.span], plain[c.span], states[c.span], c.phones[c.phones != SILENCE])
            for c in shard.clips()
        ]
    outputs = POSITIONS * units - 1, int(tying.max()) + 1, units
    trainer = NetworkTrainer(lessons, outputs, sizes.width, sizes.blocks, start, seed, adapting)
    trainer.restore(checkpoint)
    left = range(len(trainer.losses), sizes.epochs)
    for epoch in progress(left, "Training the net", len(left)):
        log.info("Epoch %d: loss %.3f", epoch + 1, trainer.epoch(sizes.epochs))
        trainer.store(checkpoint)
    return trainer.network(), trainer.losses
