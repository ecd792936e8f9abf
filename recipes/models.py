"""Rebuild the shipped bundles: `python -m recipes.models DATA WORK`.

DATA holds `speech`, `names`, `voices` and `trials`; WORK keeps the synthetic speech.
"""

from dataclasses import replace
from pathlib import Path

from idas.recognition.training.recipe import SIZES, Recipe
from idas.tables import read_table

_HELD_OUT_SPEECHOCEAN = 20
_SPANISH = {
    "classic": replace(SIZES["classic"], excerpts=70_000, states=600, gaussians=10_000),
    "neural": replace(SIZES["neural"], excerpts=32_000, states=400, gaussians=2400, epochs=5),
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
    return Recipe(
        [*sorted(speech.glob("*/manifest.csv")), work / language / "manifest.csv"],
        language,
        profile,
        (_SPANISH if language == "es" else SIZES)[profile],
        [data / "speech" / "noise" / "manifest.csv"],
        held_out(speech),
    )
