"""Rebuild the shipped bundles: `python -m recipes.models DATA WORK`.

DATA holds `speech`, `names`, `voices` and `trials`; WORK keeps the synthetic speech. It takes about
four hours of CPU time, and goes on where it was if it is stopped.
"""

import argparse
import logging
import os
from pathlib import Path

from acoustic.training.parallel import workers
from idas.evaluation.calibration import recalibrated
from idas.evaluation.trials import TrialSet
from idas.recognition.bundle import PROFILES, SHIPPED
from idas.recognition.recognizer import Recognizer
from idas.recognition.training.recipe import Recipe, load_recipe
from idas.recognition.training.trainer import train
from idas.tables import read_table
from lexicon.language import load_language
from recipes import synthetic_speech, synthetic_trials

# Most answers in the real sets are common words. The synthetic surnames are there to keep the
# fusion from learning to prefer those.
CALIBRATION = {
    "en": ("en-surnames", "en-surnames-noisy", "en-words", "en-surnames-synthetic"),
    "es": ("es-words", "es-words-noisy", "es-voices", "es-surnames-synthetic"),
}
_HELD_OUT_SPEECHOCEAN = 20
_SIZES = {
    "en-classic": {"excerpts": 120_000, "gaussians": 24_000},
    "es-classic": {"excerpts": 70_000, "states": 600, "gaussians": 10_000},
    "es-neural": {"excerpts": 28_000, "states": 400, "gaussians": 2400, "epochs": 5},
}


def _speakers(manifest: Path) -> list[str]:
    return sorted({row["speaker"] for _, row in read_table(manifest, ("speaker",))})


def held_out(speech: Path) -> list[str]:
    speakers = _speakers(speech / "commonvoice" / "manifest.csv")[::2]
    if (ocean := speech / "speechocean" / "manifest.csv").exists():
        speakers += _speakers(ocean)[::6][:_HELD_OUT_SPEECHOCEAN]
    return speakers


def recipe(data: Path, work: Path, language: str, profile: str) -> Recipe:
    speech = data / "speech" / language
    return load_recipe(
        corpora=[*sorted(speech.glob("*/manifest.csv")), work / language / "manifest.csv"],
        language=language,
        profile=profile,
        sizes=_SIZES.get(f"{language}-{profile}", {}),
        noise=[data / "speech" / "noise"],
        held_out=held_out(speech),
        start_from=work / "en-neural" if (language, profile) == ("es", "neural") else None,
    )


def trial_set(data: Path, work: Path, name: str) -> TrialSet:
    return TrialSet.load((work if name.endswith("synthetic") else data) / "trials" / name, name[:2])


def rebuild(data: Path, work: Path) -> None:
    for language, sets in CALIBRATION.items():
        synthetic_speech.synthesise(data, work / language, load_language(language))
        synthetic_trials.build(data, work / "trials", load_language(language))
        for profile in PROFILES:
            train(recipe(data, work, language, profile), trained := work / f"{language}-{profile}")
            trials = [trial_set(data, work, name) for name in sets]
            recalibrated(Recognizer(language, model=trained), trials).install(
                SHIPPED / trained.name, keep_earlier=False
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    with workers(os.cpu_count() or 1):
        rebuild(**vars(parser.parse_args()))
