"""A model bundle: a folder of arrays, and one JSON file with the format's version."""

import json
import shutil
import tempfile
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from acoustic.model import AcousticModel
from idas.recognition.arrays import load_arrays, save_arrays
from idas.recognition.fusion import Fusion
from lexicon.costs import EditCosts
from lexicon.language import load_language
from spelling.letters import LetterModels

FORMAT = 1
PROFILES = ("neural", "classic")
SHIPPED = Path(__file__).parent / "models"
DESCRIPTION = "model.json"
_PARTS = {"acoustic": AcousticModel, "costs": EditCosts, "letters": LetterModels}


class BundleError(ValueError):
    """A folder that cannot be used as a model."""


def check_replaceable(out: Path) -> None:
    if out.exists() and not (out / DESCRIPTION).exists() and (out.is_file() or any(out.iterdir())):
        raise BundleError(f"{out} exists and is not a model bundle, so it is left as it is")


@dataclass(frozen=True)
class Calibration:
    verified: Fusion
    second_opinion: Fusion | None
    accept: float  # The confidence from which an answer is used unconfirmed.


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

    def install(self, out: Path) -> None:
        """Save it. A bundle that is there stays whole until this one is, and other files stay."""
        check_replaceable(out := out.resolve())
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as work:
            new = Path(work) / "new"
            shutil.copytree(out, new) if out.exists() else new.mkdir()
            self._save(new)
            if out.exists():
                out.rename(Path(work) / "old")
            new.rename(out)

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
            "training": self.training,
        }
        text = json.dumps(description, indent=1, ensure_ascii=False)
        (folder / DESCRIPTION).write_text(text + "\n", "utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Bundle":
        if not (folder / DESCRIPTION).is_file():
            raise BundleError(f"{folder}: not a model bundle, since it has no {DESCRIPTION}")
        try:
            return cls._read(folder)
        except BundleError:
            raise
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise BundleError(f"{folder}: the model bundle is damaged ({error})") from error

    @classmethod
    def _read(cls, folder: Path) -> "Bundle":
        described = json.loads((folder / DESCRIPTION).read_bytes())
        if described["format"] != FORMAT:
            raise BundleError(f"{folder}: format {described['format']} needs a newer idas")
        if described["phones"] != load_language(described["language"]).phones:
            raise BundleError(f"{folder}: trained on other phones than its language now has")
        stored = described["calibration"]
        second = stored["second_opinion"] and Fusion(**stored["second_opinion"])
        parts: dict[str, Any] = {p: load_arrays(k, folder / f"{p}.npz") for p, k in _PARTS.items()}
        return cls(
            described["language"],
            calibration=Calibration(Fusion(**stored["verified"]), second, stored["accept"]),
            training=described["training"],
            **parts,
        )
