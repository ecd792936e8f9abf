"""Finds or downloads Whisper-small, and keeps its converted form in the user's cache."""

import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from acoustic.runtime import converted
from acoustic.whisper.shape import WIDTH

REPOSITORY = "openai/whisper-small"
REVISION = "973afd24965f72e36ca33b3055d56a652f456b4d"
FOLDER_VARIABLE = "IDAS_ENCODER"
_FILES = ("model.safetensors", "tokenizer.json")
_CONVERSION = 2  # Raise this when the graphs change.
_FINGERPRINT = 1048.96  # Sum of the last layer norm's gains in the pinned revision.


class EncoderUnavailableError(OSError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"the neural profile needs {REPOSITORY}, but {cause}. Connect to the network once, "
            f"name a folder that holds its {' and '.join(_FILES)} with --encoder or "
            f"{FOLDER_VARIABLE}, or use --profile classic, which downloads nothing"
        )


def download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        paths = [hf_hub_download(REPOSITORY, name, revision=REVISION) for name in _FILES]
    except Exception as error:  # The hub passes on its HTTP client's own errors.
        raise EncoderUnavailableError("there is no copy here and the download failed") from error
    return Path(paths[0]).parent


def _convert(source: Path, out: Path) -> None:
    from safetensors import SafetensorError, safe_open

    from acoustic.whisper.onnx_graph import write_decoder, write_encoder

    try:
        with safe_open(source / _FILES[0], "numpy") as stored:

            def weights(name: str) -> Any:
                return stored.get_tensor(name).astype(np.float32, copy=False)

            gains = weights("model.encoder.layer_norm.weight")
            if len(gains) != WIDTH or not np.isclose(gains.sum(), _FINGERPRINT, rtol=1e-4):
                raise EncoderUnavailableError(f"{source} holds another model")
            write_encoder(weights, out / "encoder.onnx")
            write_decoder(weights, out / "decoder.onnx")
            for name, table in (("tokens", "embed_tokens"), ("positions", "embed_positions")):
                np.save(out / f"{name}.npy", weights(f"model.decoder.{table}.weight"))
    except SafetensorError as error:
        raise EncoderUnavailableError(f"{source / _FILES[0]} is damaged ({error})") from error
    shutil.copyfile(source / _FILES[1], out / _FILES[1])


def prepared(source: str | Path | None = None) -> Path:
    """The folder of the converted model, made on first use from `source` or from the hub."""
    source = source or os.environ.get(FOLDER_VARIABLE)
    if source and (missing := [name for name in _FILES if not (Path(source) / name).is_file()]):
        raise EncoderUnavailableError(f"{source} has no {missing[0]}")
    folder = user_cache_path("idas") / f"whisper-small-{REVISION[:8]}-{_CONVERSION}"
    return converted(folder, lambda out: _convert(Path(source) if source else download(), out))
