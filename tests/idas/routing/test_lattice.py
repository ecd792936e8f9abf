from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acoustic.graphs import phone_loop, phones_on
from acoustic.topology import phone_states
from idas.routing.phonetic import lattice as module
from idas.routing.phonetic.lattice import PHONE_COST, Lattice
from idas.routing.phonetic.ngram import ORDER, PhoneModel

UNITS = 4
seeds = st.integers(0, 10_000)


def random_scores(seed, frames):
    flat = np.random.default_rng(seed).normal(0, 2, (frames, 2 * UNITS - 1)).astype(np.float32)
    return flat, np.ascontiguousarray(flat[:, phone_states(UNITS).T])


def random_model(seed):
    rng = np.random.default_rng(seed)
    words = [bytes(rng.integers(1, UNITS, 5).tolist()) for _ in range(3)]
    return PhoneModel.of([words[a] + words[b] for a, b in rng.integers(3, size=(6, 2))], UNITS)


def slow_chance(text, history, phone):
    if not history:
        return (text.count(phone) + 1) / (len(text) + UNITS)
    lower = slow_chance(text, history[1:], phone)
    after = Counter(text[at] for at in range(len(text)) if text[:at].endswith(history))
    if after.total() < 2:
        return lower
    return (max(after[phone] - 1, 0) + len(after) * lower) / after.total()


def chances_along(model, phones):
    chances, following = model.tables
    state = following[0, 0]
    for phone in phones:
        yield chances[state, phone]
        state = following[state, phone]


@given(seeds, st.lists(st.integers(1, UNITS - 1), min_size=1, max_size=9))
def test_the_tables_give_what_counting_does(seed, phones):
    model, said = random_model(seed), bytes([0, *phones])
    text = model.phones.tobytes()
    slow = [slow_chance(text, said[:at][1 - ORDER :], said[at]) for at in range(1, len(said))]
    assert list(chances_along(model, phones)) == pytest.approx(slow, rel=1e-4)
    assert model.tables[0].sum(axis=1) == pytest.approx(1, rel=1e-4)


@given(seeds)
def test_with_no_model_the_lattice_gives_the_phone_loops_path(seed):
    flat, scores = random_scores(seed, 30)
    loop = phone_loop(UNITS, PHONE_COST)
    expected = phones_on(loop.states[loop.best_path(flat)[1]])
    assert Lattice.of(scores).decode().phones == expected.tobytes()


@given(seeds, st.sampled_from([0.0, 0.3, 1.0]))
def test_rescoring_finds_the_best_of_every_path(seed, share):
    lattice = Lattice.of(random_scores(seed, 10)[1])
    general, own = random_model(seed), random_model(seed + 1)

    def paths(node):
        if node == 10:
            yield 0.0, b""
        for (phone, start, end), score in zip(lattice.arcs, lattice.acoustic, strict=True):
            for total, rest in paths(end) if start == node else ():
                yield total + score, bytes([phone] if phone else []) + rest

    def total(acoustic, phones):
        pairs = zip(chances_along(own, phones), chances_along(general, phones), strict=True)
        logs = [np.log(share * a + (1 - share) * b) + module._BONUS for a, b in pairs]
        return acoustic + module._WEIGHT * sum(logs)

    best = max(paths(0), key=lambda path: total(*path))[1]
    assert lattice.decode(general, own, share, room=500).phones == best
