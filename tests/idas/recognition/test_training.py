import csv
from dataclasses import replace
from importlib.util import find_spec

import pytest
import soundfile

from acoustic.audio import RATE
from idas import Recognizer, Vocabulary, demo
from idas.recognition.lists import read_names
from idas.recognition.training import shards
from idas.recognition.training.recipe import Recipe, Sizes
from idas.recognition.training.trainer import train

NAMES = read_names(demo.FOLDER / "es" / "surnames.csv")


@pytest.fixture
def recipe(tmp_path, speak, monkeypatch):
    monkeypatch.setattr("idas.cache.user_cache_path", lambda name: tmp_path / "cache")
    with (tmp_path / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        (rows := csv.writer(file)).writerow(["path", "speaker", "text"])
        for number, name in enumerate(NAMES):
            soundfile.write(tmp_path / f"{number}.wav", speak(name, "es"), RATE)
            rows.writerow([f"{number}.wav", number % 10, name])
        rows.writerow(["absent.wav", 1, "Nadie"])
    return Recipe(
        [tmp_path / "manifest.csv"], "es", "classic", Sizes(1000, 80, 200, 64, 64, 2, 12, checks=12)
    )


def accuracy(model, speak):
    engine, names = Recognizer("es", model=model), Vocabulary(NAMES, "es")
    return (
        sum(engine.recognize((speak(name, "es"), RATE), names).best == name for name in NAMES[:20])
        / 20
    )


def test_a_flat_start_learns_and_a_failed_run_leaves_the_bundle_whole(
    recipe, tmp_path, speak, write
):
    train(recipe, model := tmp_path / "model")
    with pytest.raises(ValueError, match="none of its recordings"):
        train(replace(recipe, manifests=[write("path,text\nabsent.wav,Hola\n")]), model)
    with pytest.raises(ValueError, match="not a model bundle"):
        train(recipe, tmp_path)
    assert accuracy(model, speak) >= 0.8


def test_the_neural_profile_learns(recipe, tmp_path, speak, missing, recognizer, monkeypatch):
    if not find_spec("torch"):
        missing("needs PyTorch: install the extra [train]")
    recognizer("es", "neural")
    monkeypatch.setattr(shards, "SHARD_SIZE", 250)
    monkeypatch.setattr("idas.recognition.training.material._PADDING_SAMPLES", 1)
    train(
        replace(recipe, profile="neural", sizes=replace(recipe.sizes, excerpts=250)),
        tmp_path / "model",
    )
    assert accuracy(tmp_path / "model", speak) >= 0.7
