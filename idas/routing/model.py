"""A routing model on disk: an `.npz` file for each method, and JSON with the format's version."""

import uuid
import zipfile
from dataclasses import dataclass
from pathlib import Path

import msgspec
from filelock import FileLock

from idas.cache import replacing
from idas.recognition.arrays import load_arrays, save_arrays
from idas.routing.catalogue import METHODS
from idas.routing.encoder.store import EncoderChoice
from idas.routing.fusion import Plan
from idas.routing.method import NO_GARBAGE, Method

FORMAT = 1
DESCRIPTION = "routing.json"
_LOCK = ".lock"


class ModelError(ValueError):
    """A folder that cannot be used as a routing model."""


class _Versioned(msgspec.Struct, frozen=True):
    format: int


class Description(_Versioned, frozen=True):
    language: str  # Blank if it is not known.
    profile: str
    examples: dict[str, int]  # Of each label, in the order of the methods' scores.
    garbage: str  # The label of requests that fit no route, if there is one.
    encoder: EncoderChoice | None
    phone_recogniser: str
    for_text: Plan | None
    for_speech: Plan
    held_out: int
    accuracies: dict[str, float]  # On the held-out examples: of each method, and "fused".
    files: dict[str, str] = {}

    @property
    def labels(self) -> list[str]:
        return list(self.examples)

    @property
    def garbage_label(self) -> int:
        return self.labels.index(self.garbage) if self.garbage else NO_GARBAGE


def check_replaceable(out: Path) -> None:
    ours = (out / DESCRIPTION).exists() or (out / _LOCK).exists()
    if out.exists() and not ours and (out.is_file() or any(out.iterdir())):
        raise ModelError(f"{out} exists and is not a routing model, so it is left as it is")


@dataclass(frozen=True)
class Model:
    description: Description
    methods: dict[str, Method]

    def save(self, out: Path) -> None:
        """A model that is there stays whole until the new description takes the place of its."""
        check_replaceable(out)
        out.mkdir(parents=True, exist_ok=True)
        files = {name: f"{name}-{uuid.uuid4().hex[:8]}.npz" for name in self.methods}
        described = msgspec.json.encode(msgspec.structs.replace(self.description, files=files))
        with FileLock(out / _LOCK):
            old = [path for name in METHODS for path in out.glob(f"{name}-{'[0-9a-f]' * 8}.npz")]
            for name, method in self.methods.items():
                save_arrays(method, out / files[name])
                (out / files[name]).chmod(0o644)  # A service often runs as another user.
            with replacing(out / DESCRIPTION) as file:
                file.write(msgspec.json.format(described) + b"\n")
            (out / DESCRIPTION).chmod(0o644)
            for path in old:
                path.unlink()

    @classmethod
    def load(cls, folder: Path) -> "Model":
        if not (folder / DESCRIPTION).is_file():
            raise ModelError(f"{folder}: not a routing model, since it has no {DESCRIPTION}")
        try:
            stored = (folder / DESCRIPTION).read_bytes()
            if (version := msgspec.json.decode(stored, type=_Versioned).format) == FORMAT:
                described = msgspec.json.decode(stored, type=Description)
                files = described.files.items()
                return cls(
                    described, {n: load_arrays(METHODS[n].kind, folder / f) for n, f in files}
                )
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise ModelError(f"{folder}: the routing model is damaged ({error})") from error
        raise ModelError(f"{folder}: format {version} needs a newer idas")
