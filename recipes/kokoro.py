"""Kokoro from the hub, with all its 54 voices."""

from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

from idas.voice.neural import Kokoro
from lexicon.language import Language

REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
REVISION = "1939ad2a8e416c0acfeecc08a694d14ef25f2231"
# No model is trained on these voices.
HELD_OUT = (
    "af_kore", "af_sarah", "am_eric", "am_michael", "bf_emma", "em_santa", "hm_psi", "pf_dora",
)  # fmt: skip


def load_kokoro(data: Path, language: Language) -> Kokoro:
    files = "onnx/model.onnx", "tokenizer.json"
    model, tokenizer = (Path(hf_hub_download(REPOSITORY, f, revision=REVISION)) for f in files)
    with np.load(data / "voices" / "styles.npz") as styles:
        return Kokoro(model, tokenizer, dict(styles), language)
