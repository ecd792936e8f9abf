"""Trains `lexicon.letter_to_sound` on a pronouncing dictionary. It needs PyTorch."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from math import log
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import trange

from lexicon.language import SECONDARY_STRESS, STRESS
from lexicon.letter_to_sound import ALPHABET, HISTORY, REACH, letter_windows

WIDTH = 320
EPOCHS = 8
_FEWEST_STEPS = 300
Costs = dict[tuple[str, str], float]


def align(word: str, phones: list[str], costs: Costs) -> list[str]:
    """The cheapest chunk of zero to two phones for each letter; empty if there is no way."""
    paths: dict[int, tuple[float, list[str]]] = {0: (0.0, [])}
    for place, letter in enumerate(word):
        grown: dict[int, tuple[float, list[str]]] = {}
        for used, (cost, chunks) in paths.items():
            fewest = max(used, len(phones) - 2 * (len(word) - place - 1))
            for end in range(fewest, min(used + 2, len(phones)) + 1):
                chunk = "".join(phones[used:end])
                total = cost + costs.get((letter, chunk), 12.0 + 4 * (end - used))
                if end not in grown or total < grown[end][0] - 1e-6:
                    grown[end] = total, [*chunks, chunk]
        paths = grown
    return paths.get(len(phones), (0.0, []))[1]


def aligned(entries: list[tuple[str, list[str]]]) -> list[tuple[str, list[str]]]:
    """Viterbi training of the chunk costs, started on words with as many phones as letters."""
    pairs = [(word, phones) for word, phones in entries if len(word) == len(phones)]
    for stride in (*[min(8, len(entries) // 5000 + 1)] * 3, 1):
        counts = Counter(p for word, chunks in pairs for p in zip(word, chunks, strict=True))
        totals = Counter(letter for word, _ in pairs for letter in word)
        costs = {(letter, ""): 4.0 for letter in ALPHABET}
        costs |= {pair: log(totals[pair[0]] / count) for pair, count in counts.items()}
        pairs = [(w, c) for w, phones in entries[::stride] if (c := align(w, phones, costs))]
    return pairs


def examples(pairs: list[tuple[str, list[str]]]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The chunks, each letter's rows of the first layer, and the number of its chunk."""
    counts = Counter(chunk for _, chunks in pairs for chunk in chunks)
    common = sorted(chunk for chunk in counts if counts[chunk] >= min(25, len(pairs) / 2000))
    number = {chunk: n for n, chunk in enumerate(common)}
    by_length = defaultdict(list)
    for word, chunks in pairs:
        if all(chunk in number for chunk in chunks):
            by_length[len(word)].append(
                (word, [number[c] for c in chunks] + [len(number)] * HISTORY)
            )
    rows, targets = [], []
    offsets = len(ALPHABET) * (2 * REACH + 1) + (len(number) + 1) * np.arange(HISTORY)
    for group in by_length.values():
        words, paths = zip(*group, strict=True)
        views = np.lib.stride_tricks.sliding_window_view(np.array(paths), HISTORY + 1, axis=1)
        both = np.concatenate([letter_windows(words), views[..., 1:] + offsets], axis=2)
        rows.append(both.reshape(-1, both.shape[2]))
        targets.append(views[..., 0].ravel())
    return [*number, ""], np.concatenate(rows), np.concatenate(targets)


def train_letter_to_sound(transcriptions: Mapping[str, str], out: Path) -> None:
    """From words in the capitals of `ALPHABET`."""
    import torch
    from torch import nn

    entries = [
        (word, re.findall(f"{STRESS}?.", own.replace(SECONDARY_STRESS, "")))
        for word, own in transcriptions.items()
    ]
    chunks, rows, targets = examples(aligned(entries))
    torch.manual_seed(0)
    inputs = len(ALPHABET) * (2 * REACH + 1) + HISTORY * len(chunks)
    first = nn.EmbeddingBag(inputs, WIDTH, mode="sum")
    nn.init.normal_(first.weight, std=0.1)
    hidden, output = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, len(chunks) - 1)
    model = nn.Sequential(first, nn.ReLU(), hidden, nn.ReLU(), output)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.15, fused=True)
    steps = len(rows) // 512 + 1
    epochs = max(EPOCHS, _FEWEST_STEPS // steps)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, epochs * steps, pct_start=0.1)
    windows, answers = torch.from_numpy(rows), torch.from_numpy(targets)
    for _ in trange(epochs, desc="Letter-to-sound", disable=None, leave=False):
        for batch in torch.randperm(len(rows)).tensor_split(steps):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(windows[batch]), answers[batch]).backward()
            optimiser.step()
            schedule.step()
    letters, history = first.weight.tensor_split([len(ALPHABET) * (2 * REACH + 1)])
    weights = {
        "letters": letters,
        "history": history.reshape(HISTORY, len(chunks), WIDTH),
        "hidden": hidden.weight.T,
        "hidden_bias": hidden.bias,
        "output": output.weight.T,
        "output_bias": output.bias,
    }
    arrays: dict[str, Any] = {
        name: value.detach().half().contiguous().numpy() for name, value in weights.items()
    }
    np.savez_compressed(out, chunks=chunks, **arrays)
