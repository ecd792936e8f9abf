"""Runs ONNX graphs, and keeps converted models in a form that processes share in memory."""

import json
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path
from typing import Any

from filelock import FileLock
from xxhash import xxh3_64

_SUMS = "checksums.json"


def session(path: Path, options: Any = None) -> Any:
    """One thread for each utterance: cores are better spent on other calls."""
    import onnxruntime

    options = options or onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # No two utterances have the same length.
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Its errors share no class of their own.
        raise ValueError(f"{path} is missing or damaged") from error


def _pack(graph: Path) -> None:
    """Put the weights beside it as the runtime lays them out, so that it maps them."""
    import onnxruntime

    options, plain = onnxruntime.SessionOptions(), graph.rename(graph.with_suffix(".plain"))
    # A higher level would tie the graph to this processor.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(graph)
    for name, value in (
        ("optimized_model_external_initializers_file_name", f"{graph.stem}.weights"),
        ("save_external_prepacked_constant_initializers", "1"),
    ):
        options.add_session_config_entry(f"session.{name}", value)
    session(plain, options)
    plain.unlink()


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, xxh3_64).hexdigest()


def _is_whole(folder: Path) -> bool:
    with suppress(OSError, ValueError):
        sums = dict(json.loads((folder / _SUMS).read_bytes()))
        return all(_checksum(folder / name) == own for name, own in sums.items())
    return False


def converted(folder: Path, convert: Callable[[Path], None]) -> Path:
    """`folder`, which `convert` fills if it is absent or has been damaged."""
    if _is_whole(folder):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as work:
        if not _is_whole(folder):
            (out := Path(work) / "converted").mkdir()
            convert(out)
            for graph in list(out.glob("*.onnx")):
                _pack(graph)
            sums = {path.name: _checksum(path) for path in out.iterdir()}
            (out / _SUMS).write_text(json.dumps(sums))
            shutil.rmtree(folder, ignore_errors=True)
            out.rename(folder)
    return folder
