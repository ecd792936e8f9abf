"""Train the English letter-to-sound model on CMUdict: `python -m recipes.letter_to_sound`.

One word in fifty is kept out, and `benchmarks/pronunciation.py` measures on those.
"""

import re
import zlib
from collections import Counter, defaultdict
from math import log

import numpy as np
from tqdm import trange

from lexicon.language import SECONDARY_STRESS, STRESS, Language, load_language
from lexicon.letter_to_sound import ALPHABET, HISTORY, REACH, letter_windows
from lexicon.pronunciation import dictionary, look_up

WIDTH = 320
EPOCHS = 8
Costs = dict[tuple[str, str], float]


def is_held_out(word: str) -> bool:
    return zlib.crc32(word.encode()) % 50 == 0


def plain_words(language: Language) -> list[str]:
    return [word.upper() for word in dictionary(language) if re.fullmatch("[a-z']{2,}", word)]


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
    for stride in (8, 8, 8, 1):
        counts = Counter(p for word, chunks in pairs for p in zip(word, chunks, strict=True))
        totals = Counter(letter for word, _ in pairs for letter in word)
        costs = {(letter, ""): 4.0 for letter in ALPHABET}
        costs |= {pair: log(totals[pair[0]] / count) for pair, count in counts.items()}
        pairs = [(w, c) for w, phones in entries[::stride] if (c := align(w, phones, costs))]
    return pairs


def examples(pairs: list[tuple[str, list[str]]]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The chunks, each letter's rows of the first layer, and the number of its chunk."""
    counts = Counter(chunk for _, chunks in pairs for chunk in chunks)
    number = {chunk: n for n, chunk in enumerate(c for c in sorted(counts) if counts[c] >= 25)}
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


def main() -> None:
    import torch
    from torch import nn

    english = load_language("en")
    entries = [
        (word, re.findall(f"{STRESS}?.", look_up(word, english)[0].replace(SECONDARY_STRESS, "")))
        for word in plain_words(english)
        if not is_held_out(word)
    ]
    chunks, rows, targets = examples(aligned(entries))
    torch.manual_seed(0)
    first = nn.EmbeddingBag(int(rows.max()) + 1, WIDTH, mode="sum")
    nn.init.normal_(first.weight, std=0.1)
    hidden, output = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, len(chunks) - 1)
    model = nn.Sequential(first, nn.ReLU(), hidden, nn.ReLU(), output)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.15, fused=True)
    steps = len(rows) // 512 + 1
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, EPOCHS * steps, pct_start=0.1)
    inputs, answers = torch.from_numpy(rows), torch.from_numpy(targets)
    for _ in trange(EPOCHS, disable=None):
        for batch in torch.randperm(len(rows)).tensor_split(steps):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(inputs[batch]), answers[batch]).backward()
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
    arrays = {name: value.detach().half().contiguous().numpy() for name, value in weights.items()}
    np.savez_compressed(english.folder / english.letter_to_sound, chunks=chunks, **arrays)


if __name__ == "__main__":
    main()
