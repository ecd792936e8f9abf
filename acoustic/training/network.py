"""Trains `acoustic.network.Network`. Only this needs PyTorch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from acoustic.mixtures import Indices
from acoustic.network import Network, dilation
from acoustic.projection import Features
from acoustic.topology import Phones
from acoustic.training.parallel import local_threads

_GAP = 3  # Zero frames between the clips of a batch: the widest dilation.
_BATCH_FRAMES = 2048
_INPUT_DROPOUT, _HIDDEN_DROPOUT = 0.2, 0.15
_SPIKE_WEIGHT = 3.0
_RATE, _ADAPTING_RATE = 2e-3, 1e-3


@dataclass(frozen=True)
class Lesson:
    """One clip with its targets."""

    features: Features
    phone_states: Indices
    tied_states: Indices
    phones: Phones  # Without silences.


class _Dropout:
    """Masks are cut from one long random strip, since drawing them costs as much as the net."""

    def __init__(self, rate: float, width: int, dtype: torch.dtype) -> None:
        self._strip = ((torch.rand(2 * _BATCH_FRAMES * width) > rate) / (1 - rate)).to(dtype)

    def __call__(self, rows: Tensor) -> Tensor:
        start = int(torch.randint(len(self._strip) - rows.numel() + 1, ()))
        return rows * self._strip[start : start + rows.numel()].view_as(rows)


class _Model(nn.Module):
    def __init__(self, inputs: int, width: int, blocks: int, outputs: int, dtype: torch.dtype):
        super().__init__()
        self.entry, self.output = nn.Linear(inputs, width), nn.Linear(width, outputs)
        self.blocks = [nn.Linear(3 * width, width) for _ in range(blocks)]
        self.registered = nn.ModuleList(self.blocks)
        self.drop_input = _Dropout(_INPUT_DROPOUT, inputs, dtype)
        self.drop_hidden = _Dropout(_HIDDEN_DROPOUT, width, dtype)

    def forward(self, features: Tensor, live: Tensor) -> Tensor:
        def normalised(rows: Tensor) -> Tensor:
            return self.drop_hidden(functional.rms_norm(rows, rows.shape[1:], eps=1e-5))

        hidden = self.entry(self.drop_input(features))
        for number, block in enumerate(self.blocks):
            step, rows = dilation(number), normalised(hidden) * live
            taps = torch.cat([rows.roll(step, 0), rows, rows.roll(-step, 0)], dim=1)
            hidden = hidden + block(taps).relu()
        return self.output(normalised(hidden)).float()


def _batches(lessons: Sequence[Lesson], rng: np.random.Generator) -> Iterator[list[Lesson]]:
    batch: list[Lesson] = []
    frames = 0
    for index in rng.permutation(len(lessons)):
        size = len(lessons[index].features) + _GAP
        if frames + size > _BATCH_FRAMES:
            yield batch
            batch, frames = [], 0
        batch.append(lessons[index])
        frames += size
    yield batch


class NetworkTrainer:
    """Frame cross-entropy on both sets of states, plus CTC on the phones."""

    def __init__(
        self,
        lessons: Sequence[Lesson],
        sizes: tuple[int, int, int],
        width: int,
        blocks: int,
        start: Network | None = None,
        seed: int = 0,
        adapting: bool = False,
    ) -> None:
        """When `adapting`, the outputs and priors are those of `start`."""
        torch.manual_seed(seed)
        torch.set_num_threads(local_threads())
        self.lessons, self._sizes, self._seed, self.losses = lessons, sizes, seed, list[float]()
        self._adapted = start if adapting else None
        # bfloat16 is three times as fast where the processor has it, and far slower elsewhere.
        self._dtype = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
        sample = np.concatenate([lesson.features for lesson in lessons[:500]]).astype(np.float32)
        self._mean = start.mean if start else sample.mean(axis=0).round()
        self._deviation = start.deviation if start else sample.std(axis=0).round() + 1
        if start:
            blocks, _, width = start.blocks.shape
        self._model = _Model(len(self._mean), width, blocks, sum(sizes), self._dtype)
        if start:
            layers = [self._model.entry, *self._model.blocks]
            for layer, w, b in zip(layers, [start.entry, *start.blocks], start.biases, strict=True):
                layer.load_state_dict({"weight": torch.tensor(w.T), "bias": torch.tensor(b)})
        if start and adapting:
            weights = {"weight": start.output.T, "bias": start.output_bias}
            self._model.output.load_state_dict({k: torch.tensor(v) for k, v in weights.items()})
        self._rate = _ADAPTING_RATE if adapting else _RATE
        self._optimiser = torch.optim.AdamW(self._model.parameters(), weight_decay=0.1, fused=True)

    def _loss(self, batch: list[Lesson]) -> Tensor:
        lengths = np.array([len(lesson.features) for lesson in batch])
        starts = np.cumsum(lengths + _GAP) - lengths - _GAP
        features = np.zeros((_BATCH_FRAMES, len(self._mean)), batch[0].features.dtype)
        targets = np.full((2, _BATCH_FRAMES), -100)
        for lesson, start, length in zip(batch, starts, lengths, strict=True):
            features[start : start + length] = lesson.features
            targets[:, start : start + length] = lesson.phone_states, lesson.tied_states
        mean, scale = (torch.tensor(v).to(self._dtype) for v in (self._mean, self._deviation))
        inputs = torch.from_numpy(features).to(self._dtype).sub_(mean).div_(scale)
        live = torch.from_numpy(targets[0, :, None] >= 0).to(self._dtype)
        with torch.autocast("cpu", enabled=self._dtype == torch.bfloat16):
            *framewise, spikes = self._model(inputs, live).split(self._sizes, dim=1)
        rows = np.minimum(starts + np.arange(lengths.max())[:, None], _BATCH_FRAMES - 1)
        loss = functional.ctc_loss(
            spikes.log_softmax(dim=1)[rows],
            torch.from_numpy(np.concatenate([lesson.phones for lesson in batch]).astype(np.int64)),
            torch.from_numpy(lengths),
            torch.tensor([len(lesson.phones) for lesson in batch]),
            reduction="sum",
            zero_infinity=True,
        ) * (_SPIKE_WEIGHT / lengths.sum())
        for logits, target in zip(framewise, targets, strict=True):
            loss = loss + functional.cross_entropy(logits, torch.from_numpy(target))
        return loss

    def epoch(self, epochs: int) -> float:
        """Train on every lesson once more, and return the mean loss."""
        rng = np.random.default_rng([self._seed, number := len(self.losses)])
        torch.manual_seed(int(rng.integers(2**32)))
        batches = list(_batches(self.lessons, rng))
        total = 0.0
        for step, batch in enumerate(batches):
            done = (number + (step + 0.5) / len(batches)) / epochs
            self._optimiser.param_groups[0]["lr"] = self._rate * min(done / 0.04, 1 - done)
            self._optimiser.zero_grad()
            loss = self._loss(batch)
            loss.backward()
            nn.utils.clip_grad_norm_(self._model.parameters(), 2.0, foreach=True)
            self._optimiser.step()
            total += loss.item()
        self.losses.append(round(total / len(batches), 4))
        return self.losses[-1]

    def store(self, checkpoint: Path) -> None:
        partial = checkpoint.with_suffix(".partial")
        torch.save((self.losses, self._model.state_dict(), self._optimiser.state_dict()), partial)
        partial.replace(checkpoint)

    def restore(self, checkpoint: Path) -> None:
        """Go on from the checkpoint, if there is one."""
        if checkpoint.exists():
            self.losses, model, optimiser = torch.load(checkpoint, weights_only=True)
            self._model.load_state_dict(model)
            self._optimiser.load_state_dict(optimiser)

    def network(self) -> Network:
        def array(tensor: Tensor) -> np.ndarray:
            return np.ascontiguousarray(tensor.detach().half().float().numpy())

        model, priors = self._model, []
        for size, name in zip(self._sizes, ("phone_states", "tied_states"), strict=False):
            states = np.concatenate([getattr(lesson, name) for lesson in self.lessons])
            priors.append(np.log((np.bincount(states, minlength=size) + 10) / len(states)))
        log_priors = np.concatenate([*priors, np.zeros(self._sizes[2])]).astype(np.float32)
        return Network(
            self._mean,
            self._deviation,
            array(model.entry.weight.T),
            np.stack([array(block.weight.T) for block in model.blocks]),
            np.stack([array(layer.bias) for layer in (model.entry, *model.blocks)]),
            array(model.output.weight.T),
            array(model.output.bias),
            self._adapted.log_priors if self._adapted else log_priors,
            np.cumsum(self._sizes[:2]),
        )
