"""What to train on, and how large the models are."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Sizes:
    excerpts: int  # At most; a small corpus gives fewer.
    states: int
    gaussians: int
    codewords: int = 512
    width: int = 384
    blocks: int = 4
    epochs: int = 7
    checks: int = 400  # Held-out words, for the edit costs and the calibration.


SIZES = {"classic": Sizes(120_000, 1200, 24_000), "neural": Sizes(50_000, 600, 4000)}


@dataclass(frozen=True)
class Recipe:
    manifests: Sequence[Path]
    language: str
    profile: str
    sizes: Sizes
    noises: Sequence[Path] = ()  # Manifests of noise recordings.
    held_out: Collection[str] | None = None  # Speakers; by default one in ten.
    start_from: Path | None = None  # A neural bundle, in any language, whose net is the start.
    encoder: Path | None = None
