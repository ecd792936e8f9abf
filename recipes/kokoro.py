"""Synthetic speech from our own transcriptions, in Kokoro's 54 voices."""

import json
import re
from pathlib import Path

import numpy as np
import onnxruntime
import soxr
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
REVISION = "1939ad2a8e416c0acfeecc08a694d14ef25f2231"
HELD_OUT = (
    "af_kore", "af_sarah", "am_eric", "am_michael", "bf_emma", "em_santa", "hm_psi", "pf_dora",
)  # fmt: skip

# Kokoro learned from narrower transcriptions than ours.
_ALLOPHONES = {
    "es": [
        (r"(?<=[aeioujwɾlsθ])b", "β"),
        (r"(?<=[aeioujwɾsθ])d", "ð"),
        (r"(?<=[aeioujwɾlsθ])ɡ", "ɣ"),
        (r"n(?=[kɡx])", "ŋ"),
        (r"(?<=[ae])i", "ɪ"),
        (r"(?<=[ae])u", "ʊ"),
    ],
    "en": [(r"(?<![ˈˌ])ɜ", "əɹ"), ("ɜ", "ɜɹ"), (r"(?<=[ɑæʌɔWIɛAɪiOuɹ])t(?=[əiɪ])", "T")],
}


class Kokoro:
    def __init__(self, styles: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        model = hf_hub_download(REPOSITORY, "onnx/model.onnx", revision=REVISION)
        tokenizer = Path(hf_hub_download(REPOSITORY, "tokenizer.json", revision=REVISION))
        self._session = onnxruntime.InferenceSession(model, options)
        self._symbols = json.loads(tokenizer.read_text("utf-8"))["model"]["vocab"]
        self.styles = dict(np.load(styles))

    def say(
        self, transcription: str, language: str, voices: dict[str, float], speed: float = 1.0
    ) -> NDArray[np.float32]:
        """Speech at 8 kHz in a blend of `voices`."""
        for pattern, allophone in _ALLOPHONES[language]:
            transcription = re.sub(pattern, allophone, transcription)
        tokens = [self._symbols[symbol] for symbol in transcription]
        row = min(len(tokens), 159)
        style = sum(share * self.styles[voice][row] for voice, share in voices.items())
        inputs = {
            "input_ids": np.array([[0, *tokens, 0]]),
            "style": np.array([style], np.float32),
            "speed": np.array([speed], np.float32),
        }
        return np.clip(soxr.resample(self._session.run(None, inputs)[0].ravel(), 24000, 8000), -1, 1)
