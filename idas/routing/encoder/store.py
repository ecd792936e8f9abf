"""Finds or downloads a sentence encoder, and keeps its converted form in the user's cache."""

import json
import os
import shutil
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from acoustic.runtime import converted
from idas.cache import cache_folder, digest

FOLDER_VARIABLE = "IDAS_SENTENCE_ENCODERS"
MOST_TOKENS = 128
_FILES = ("config.json", "tokenizer.json", "model.safetensors")
_CONVERSION = 1  # Raise this when the graph changes.
_BUCKETS, _FARTHEST = 32, 128  # MPNet's relative positions.


class EncoderChoice(msgspec.Struct, frozen=True):
    """A BERT, XLM-R or MPNet model on the hub."""

    repository: Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*/\w[\w.-]*$")]
    revision: str
    layers: tuple[int, ...]
    prefix: str = ""  # What the model was trained to see before each sentence.
    multilingual: bool = False


class SentenceEncoderUnavailableError(OSError):
    def __init__(self, repository: str, cause: str) -> None:
        super().__init__(
            f"routing needs {repository}, but {cause}. Connect to the network once, put its "
            f"{', '.join(_FILES)} in the folder ${FOLDER_VARIABLE}/{repository}, or train with "
            "--profile classic, which downloads nothing"
        )


def _source(repository: str, revision: str) -> Path:
    if own := os.environ.get(FOLDER_VARIABLE):
        folder = Path(own) / repository
        if missing := [name for name in _FILES if not (folder / name).is_file()]:
            raise SentenceEncoderUnavailableError(repository, f"{folder} has no {missing[0]}")
        return folder
    from huggingface_hub import hf_hub_download

    try:
        paths = [hf_hub_download(repository, name, revision=revision) for name in _FILES]
    except Exception as error:  # The hub passes on its HTTP client's own errors.
        cause = "there is no copy here and the download failed"
        raise SentenceEncoderUnavailableError(repository, cause) from error
    return Path(paths[0]).parent


def _relative_buckets() -> Any:
    """(T, T): near neighbours have a bucket each, and far ones share by the log of distance."""
    ahead = np.arange(MOST_TOKENS)[None] - np.arange(MOST_TOKENS)[:, None]
    distance, exact = np.abs(ahead), _BUCKETS // 4
    far = exact + np.log(np.maximum(distance, 1) / exact) / np.log(_FARTHEST / exact) * exact
    buckets = np.where(distance < exact, distance, np.minimum(far + 1e-6, 2 * exact - 1))
    return buckets.astype(np.int64) + (ahead > 0) * 2 * exact


def convert(source: Path, layers: tuple[int, ...], out: Path) -> None:
    from safetensors import safe_open

    from idas.routing.encoder.graph import write_graph

    config = json.loads((source / "config.json").read_bytes())
    kind, heads = config["model_type"], config["num_attention_heads"]
    with safe_open(source / "model.safetensors", "numpy") as stored:

        def weights(name: str) -> Any:
            return stored.get_tensor(name).astype(np.float32, copy=False)

        write_graph(weights, kind, layers, heads, config["layer_norm_eps"], out / "encoder.onnx")
        first = 0 if kind == "bert" else config["pad_token_id"] + 1
        positions = weights("embeddings.position_embeddings.weight")[first:][:MOST_TOKENS]
        if kind == "mpnet":
            bias = weights("encoder.relative_attention_bias.weight")[_relative_buckets()]
        else:
            positions = positions + weights("embeddings.token_type_embeddings.weight")[0]
            bias = np.zeros((MOST_TOKENS, MOST_TOKENS, 1), np.float32)
        np.save(out / "positions.npy", positions)
        np.save(out / "bias.npy", bias.transpose(2, 0, 1))
        np.save(out / "tokens.npy", weights("embeddings.word_embeddings.weight").astype("f2"))
    shutil.copyfile(source / "tokenizer.json", out / "tokenizer.json")


def prepared(choice: EncoderChoice) -> Path:
    """The folder of the converted model, made on first use."""
    from safetensors import SafetensorError

    repository, version = choice.repository, digest(choice, _CONVERSION)[:8]
    folder = cache_folder() / f"{Path(repository).name}-{version}"

    def write(out: Path) -> None:
        source = _source(repository, choice.revision)
        try:
            convert(source, choice.layers, out)
        except (SafetensorError, KeyError, json.JSONDecodeError) as error:
            cause = f"{source} is damaged, or holds another model ({error})"
            raise SentenceEncoderUnavailableError(repository, cause) from error

    return converted(folder, write)
