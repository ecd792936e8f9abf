import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from benchmarks.pronunciation import spanish_agreement
from lexicon.confusability import Pair, _nearest, measure
from lexicon.language import load_language
from lexicon.pronunciation import pronounce, transcribe
from lexicon.text import written

EN, ES = load_language("en"), load_language("es")


@pytest.mark.parametrize(
    ("name", "reading"),
    [
        ("GARCIA", "ɡaɾθˈia"),
        ("García", "ɡaɾsˈia"),
        ("MARTINEZ", "maɾtˈineθ"),
        ("Llorente", "ʝoɾˈente"),
        ("Etxeberria", "eʧebˈerja"),
        ("Puig", "pˈuʧ"),
        ("Fortuny", "foɾtˈuɲ"),
        ("Xunqueira", "ʃunkˈeiɾa"),
    ],
)
def test_spanish_rules(name, reading):
    assert reading in transcribe([name], ES)[0]


def test_spanish_agrees_with_wiktionary(data):
    assert spanish_agreement(data) > 0.97


def test_an_english_name_outside_the_dictionary_is_read_by_its_letters():
    assert pronounce(["Blandenford"], EN)[0][0].startswith("blænd")


def test_digits_and_signs_are_spoken():
    assert pronounce(["3M & Co"], EN)[0][0].startswith("θɹi ɛm ənd")


@given(st.text(min_size=1, max_size=12).filter(str.strip), st.sampled_from([EN, ES]))
def test_every_name_gets_a_pronunciation(name, language):
    variants = pronounce([name], language)[0]
    assert variants and all(v.strip() and set(v) <= set(language.units) for v in variants)


def test_names_are_written_with_their_accents():
    assert written("MARTINEZ DE LEON", ES) == "Martínez de León"


def test_confusability_counts_phones_not_letters():
    found = measure(["Baca", "Vaca", "Barca", "Barcos"], ES)
    assert (found.mean_distance, found.homophones) == ((0 + 0 + 1 + 2) / 4, [["Baca", "Vaca"]])
    assert found.pairs == [Pair(("Baca", "Barca"), 1, 5), Pair(("Barca", "Barcos"), 2, 6)]
    assert measure(["Baca", "Vaca"], ES).mean_distance == 0


@given(st.lists(st.text("apt", min_size=1, max_size=5), min_size=2, max_size=12, unique=True))
def test_the_nearest_entry_is_what_comparing_every_pair_finds(texts):
    sounds = [text.encode() for text in texts]
    for own, other, distance in zip(sounds, *_nearest(sounds), strict=True):
        least = min(Levenshtein.distance(own, sound) for sound in sounds if sound != own)
        assert Levenshtein.distance(own, sounds[other]) == distance == least
