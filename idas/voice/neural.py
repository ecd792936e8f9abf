"""Piper and Kokoro on ONNX, driven by our own transcriptions."""

import json
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from acoustic.audio import Matrix, Samples, to_line_rate
from acoustic.runtime import session
from lexicon.language import Language

PIPER_VOICES, PIPER_REVISION = "rhasspy/piper-voices", "787e2bde51f316fdd6727dbe37b765f37c766413"
_KOKORO_RATE, _KOKORO_STYLE, _KOKORO_TOKENS = 24_000, 256, 510


@cache
def voice_data(language: Language) -> dict[str, Any]:
    return tomllib.loads((language.folder / "voice.toml").read_text("utf-8"))


def _rewritten(transcription: str, rules: list[list[str]]) -> str:
    for pattern, result in rules:
        transcription = re.sub(pattern, result, transcription)
    return transcription


class Piper:
    def __init__(self, model: Path, language: Language) -> None:
        self.name, self._config = (
            f"Piper {model.stem}",
            json.loads(Path(f"{model}.json").read_bytes()),
        )
        accent, rules = self._config["espeak"]["voice"], voice_data(language)["rules"]
        if accent.partition("-")[0] != language.code:
            raise ValueError(f"{model} speaks {accent}, not {language.code}")
        self._rules, self._session = rules.get(f"piper-{accent}", rules["piper"]), session(model)

    @classmethod
    def from_hub(cls, language: Language) -> "Piper":
        from huggingface_hub import hf_hub_download

        name = voice_data(language)["piper"]
        _, model = (
            hf_hub_download(PIPER_VOICES, file, revision=PIPER_REVISION)
            for file in (f"{name}.json", name)
        )
        return cls(Path(model), language)

    def __call__(self, transcription: str) -> Samples:
        ids, tuning = self._config["phoneme_id_map"], self._config["inference"]
        symbols = [ids[s][0] for s in f"^{_rewritten(transcription, self._rules)}" if s in ids]
        tokens = [*(token for symbol in symbols for token in (symbol, ids["_"][0])), ids["$"][0]]
        inputs = {
            "input": np.array([tokens]),
            "input_lengths": np.array([len(tokens)]),
            "scales": np.array(
                [tuning[k] for k in ("noise_scale", "length_scale", "noise_w")], np.float32
            ),
        }
        if self._config["num_speakers"] > 1:
            inputs["sid"] = np.array([0])
        return to_line_rate(
            self._session.run(None, inputs)[0].ravel(), self._config["audio"]["sample_rate"]
        )


class Kokoro:
    """`styles` has each voice's rows, one for each length of text."""

    def __init__(
        self, model: Path, tokenizer: Path, styles: Mapping[str, Matrix], language: Language
    ) -> None:
        self._session, self.styles, data = session(model), styles, voice_data(language)
        self._symbols = json.loads(tokenizer.read_bytes())["model"]["vocab"]
        self._rules, self._voice = (
            data["rules"]["kokoro"],
            data["kokoro"] if data["kokoro"] in styles else min(styles),
        )
        self.name = f"Kokoro {self._voice}"

    @classmethod
    def from_folder(cls, folder: Path, model: Path, language: Language) -> "Kokoro":
        styles = {
            f.stem: np.fromfile(f, np.float32).reshape(-1, _KOKORO_STYLE)
            for f in folder.rglob("*.bin")
        }
        if not styles:
            raise ValueError(
                f"{folder} has no Kokoro voice file, such as {voice_data(language)['kokoro']}.bin"
            )
        return cls(model, folder / "tokenizer.json", styles, language)

    def __call__(
        self, transcription: str, voices: Mapping[str, float] | None = None, speed: float = 1.0
    ) -> Samples:
        """`voices` gives each voice's share of a blend."""
        tokens = [self._symbols[s] for s in _rewritten(transcription, self._rules)[:_KOKORO_TOKENS]]
        rows = [
            (share, self.styles[voice]) for voice, share in (voices or {self._voice: 1.0}).items()
        ]
        inputs = {
            "input_ids": np.array([[0, *tokens, 0]]),
            "style": np.array(
                [sum(share * own[min(len(tokens), len(own) - 1)] for share, own in rows)],
                np.float32,
            ),
            "speed": np.array([speed], np.float32),
        }
        return np.clip(
            to_line_rate(self._session.run(None, inputs)[0].ravel(), _KOKORO_RATE), -1, 1
        )


def from_folder(folder: Path, language: Language) -> Piper | Kokoro:
    for model in [folder] if folder.is_file() else sorted(folder.rglob("*.onnx")):
        if Path(f"{model}.json").is_file():
            return Piper(model, language)
        if (folder / "tokenizer.json").is_file():
            return Kokoro.from_folder(folder, model, language)
    raise ValueError(
        f"{folder} holds neither a Piper voice (.onnx and .onnx.json) nor Kokoro (.onnx, "
        "tokenizer.json, .bin)"
    )
