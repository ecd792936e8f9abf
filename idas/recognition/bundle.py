"""A model bundle: a folder of arrays, and one JSON file with the format's version."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from acoustic.model import AcousticModel
from idas.recognition.arrays import load_arrays, save_arrays
from idas.recognition.fusion import Fusion
from idas.recognition.versions import new_version
from lexicon.costs import EditCosts
from lexicon.folders import folders
from lexicon.language import load_language
from spelling.letters import LetterModels

FORMAT = 1
PROFILES = ("neural", "classic")
SHIPPED = Path(__file__).parent / "models"
DESCRIPTION = "model.json"
_PARTS = {"acoustic": AcousticModel, "costs": EditCosts, "letters": LetterModels}
FILES = DESCRIPTION, *(f"{part}.npz" for part in _PARTS)


class BundleError(ValueError):
    """A folder that cannot be used as a model."""


def check_replaceable(out: Path) -> None:
    if out.exists() and not (out / DESCRIPTION).exists() and (out.is_file() or any(out.iterdir())):
        raise BundleError(f"{out} exists and is not a model bundle, so it is left as it is")


def language_of(folder: Path) -> str | None:
    """None if the folder has no description that can be read."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads((folder / DESCRIPTION).read_bytes())["language"])
    return None


@dataclass(frozen=True)
class Calibration:
    verified: Fusion
    second_opinion: Fusion | None
    accept: float  # The confidence from which an answer is used unconfirmed.

    @property
    def checksum(self) -> int:
        """The arrays' files have their own, but a changed digit in JSON would go unseen."""
        return zlib.crc32(json.dumps(asdict(self), sort_keys=True).encode())


@dataclass(frozen=True)
class Bundle:
    language: str
    acoustic: AcousticModel
    costs: EditCosts
    letters: LetterModels
    calibration: Calibration
    training: dict[str, Any] = field(default_factory=dict)

    @property
    def profile(self) -> str:
        return "neural" if self.acoustic.network else "classic"

    def install(self, out: Path, keep_earlier: bool = True) -> None:
        """Save it. A bundle that is there stays whole until this one is, and other files stay."""
        check_replaceable(out)
        with new_version(out, FILES if keep_earlier else ()) as folder:
            self._save(folder)

    def _save(self, folder: Path) -> None:
        for part in _PARTS:
            save_arrays(getattr(self, part), path := folder / f"{part}.npz")
            path.chmod(0o644)  # A service often runs as another user.
        description = {
            "format": FORMAT,
            "language": self.language,
            "profile": self.profile,
            "phones": load_language(self.language).phones,
            "calibration": asdict(self.calibration),
            "checksum": self.calibration.checksum,
            "training": self.training,
        }
        text = json.dumps(description, indent=1, ensure_ascii=False)
        (folder / DESCRIPTION).write_text(text + "\n", "utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Bundle":
        if not (folder / DESCRIPTION).is_file():
            raise BundleError(f"{folder}: not a model bundle, since it has no {DESCRIPTION}")
        with _reading(folder, DESCRIPTION):
            described = json.loads((folder / DESCRIPTION).read_bytes())
            if int(described["format"]) > FORMAT:
                raise BundleError(
                    f"{folder}: format {described['format']} needs a newer idas, since this one "
                    f"reads up to {FORMAT}"
                )
            if (code := described["language"]) not in folders():
                raise BundleError(f"{folder}: its language, {code!r}, is not installed here")
            if described["phones"] != load_language(code).phones:
                raise BundleError(f"{folder}: trained on other phones than its language now has")
            calibration = msgspec.convert(described["calibration"], Calibration)
            if described.get("checksum", calibration.checksum) != calibration.checksum:
                raise ValueError("its calibration is not as it was saved")
            training = dict(described["training"])
        parts: dict[str, Any] = {}
        for part, kind in _PARTS.items():
            with _reading(folder, f"{part}.npz"):
                parts[part] = load_arrays(kind, folder / f"{part}.npz")
        bundle = cls(code, calibration=calibration, training=training, **parts)
        with _reading(folder, "its files"):
            bundle._check()
        return bundle

    def _check(self) -> None:
        model, units = self.acoustic, len(load_language(self.language).units)
        own, letters = model.mixtures, self.letters
        if not (
            len(model.tying) == len(self.costs.deletion) == units
            and model.tying.max() + 1 == own.states
            and own.offsets[-1] == len(own.means)
            and own.components(letters.sources)[1].sum() == len(letters.mixtures.means)
            and (model.codebook or model.network)
        ):
            raise ValueError("they are not all from one model")
        if not np.isfinite(own.coefficients).all():
            raise ValueError("they hold values that are not numbers")


@contextmanager
def _reading(folder: Path, what: str) -> Iterator[None]:
    try:
        yield
    except BundleError:
        raise
    except Exception as error:  # numpy and zipfile raise nearly anything for a damaged file.
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        cause = getattr(error, "strerror", None) or cause
        raise BundleError(f"{folder}: the model bundle is damaged ({what}: {cause})") from error
