"""The papers' systems, on made-up speech in which each route has a word of its own."""

import numpy as np
import pytest

from acoustic.topology import SILENCE
from idas.recognition.arrays import load_arrays, save_arrays
from idas.routing.catalogue import METHODS
from idas.routing.method import Lesson, Request, Sound
from idas.routing.phonetic.lattice import Lattice
from idas.routing.phonetic.salient import Salient, cluster, information
from idas.routing.phonetic.spotting import Spotter
from idas.routing.phonetic.systems import TwoPassSystem, iterated
from idas.routing.phonetic.vectors import entropy_weights

UNITS, BEFORE = 14, 6
WORDS = [[1, 5, 9, 2, 7], [3, 8, 12, 4, 6], [10, 2, 13, 5, 11]]
FILLERS = [[6, 1, 3], [9, 4, 10], [12, 7, 1], [13, 3, 6]]
VOICES = np.random.default_rng(0).normal(0, 2, (UNITS, 8))


def spoken(route, rng, noise=1.2):
    first, second, last = (FILLERS[n] for n in rng.integers(len(FILLERS), size=3))
    phones = first + second + WORDS[route] + last
    said = np.repeat(phones, 4)
    scores = rng.normal(-2, noise, (len(said), 2, UNITS)).astype(np.float32)
    scores[np.arange(len(said)), :, said] += 2
    scores[:, :, SILENCE] = -3
    lattice, frames = Lattice.of(scores), VOICES[said] + rng.normal(size=(len(said), 8))
    sound = Sound(lattice, lattice.decode(), frames.astype("f"), np.zeros(0), np.zeros(0))
    return Request(sound=sound)


def lesson(seed, each):
    rng, labels = np.random.default_rng(seed), np.repeat(range(len(WORDS)), each)
    return Lesson([spoken(route, rng) for route in labels], labels)


@pytest.fixture(scope="module")
def taught():
    return lesson(0, 30)


@pytest.mark.parametrize("name", ["general", "per-route", "mixture", "two-pass", "phones"])
def test_each_system_routes_new_speech_and_points_at_the_word(name, taught, tmp_path):
    save_arrays(METHODS[name].fit(taught), tmp_path / "method.npz")
    method, new = load_arrays(METHODS[name].kind, tmp_path / "method.npz"), lesson(1, 15)
    assert np.mean(method.scores(new.requests).argmax(axis=1) == new.labels) > 0.8
    clues = method.clues(spoken(1, np.random.default_rng(2), noise=0.3), 1)
    best = max(clues, key=lambda clue: clue.weight)
    assert 4 * BEFORE <= (best.start + best.end) / 2 <= 4 * (BEFORE + len(WORDS[1]))


@pytest.mark.parametrize("name", ["general", "mixture", "two-pass", "phones"])
@pytest.mark.parametrize("labels", [[0, 1], [0, 0, 1, 2], [0] * 8 + [1] * 8])
def test_very_few_recordings_still_train(name, labels):
    rng = np.random.default_rng(0)
    few = Lesson([spoken(route, rng, 0.5) for route in labels], np.array(labels))
    scores = METHODS[name].fit(few).scores(few.requests)
    assert scores.shape == (len(labels), max(labels) + 1)
    assert np.isfinite(scores).all()


def test_iterating_the_model_recovers_more_of_the_words(taught):
    sounds = [request.heard for request in taught.requests]

    def recovered(model):
        found = (sound.lattice.decode(model).phones for sound in sounds)
        return sum(bytes(WORDS[n]) in own for own, n in zip(found, taught.labels, strict=True))

    assert recovered(iterated(sounds)) > 1.2 * recovered(None)


def test_the_second_pass_runs_only_on_doubt(taught):
    system = TwoPassSystem.fit(taught)
    clear = system.general.first_pass(spoken(0, np.random.default_rng(3), 0.3))
    other = system.general.first_pass(spoken(1, np.random.default_rng(3), 0.3))
    assert system.is_settled(clear)
    assert not system.is_settled(clear + other)
    assert not system.is_settled([])


def test_a_sequences_hmm_knows_it_from_another():
    rng = np.random.default_rng(0)

    def frames(word):
        return (VOICES[np.repeat(word, 4)] + rng.normal(size=(20, 8))).astype("f")

    spotter = Spotter.fit({7 * n: [frames(word) for _ in range(9)] for n, word in enumerate(WORDS)})
    ratios = spotter.ratios(frames(WORDS[1]))
    assert spotter.match(ratios, 7) > -1 > -5 > spotter.match(ratios, 14)
    assert spotter.match(ratios, 8) is None


def test_salient_sequences_are_those_that_tell_the_route():
    strings = [b"pleasexbalance", b"balanceyplease", b"pleasezlostcard", b"lostcardwplease"] * 5
    salient = Salient.fit(strings, np.array([0, 0, 1, 1] * 5))
    assert not salient.find(b"please")
    assert salient.find(b"balance")
    assert salient.segment(b"qqlostcardqq")[0][1:] == (2, 10)


def test_variants_are_clustered_around_the_most_central():
    sequences = [b"ripley", b"riplesm", b"riplesment", b"baluns", b"balans", b"balant"]
    assert cluster(sequences, 2).tolist() == [1, 1, 1, 4, 4, 4]


def test_the_weights_follow_the_papers_formulas():
    assert entropy_weights(np.array([[5.0, 3, 0], [0, 3, 1]])) == pytest.approx([1, 0, 1])
    assert information(np.array([[4, 0], [2, 2]]), np.array([0.5, 0.5])) == pytest.approx([1, 0])
