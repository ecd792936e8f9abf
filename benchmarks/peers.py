"""Other recognisers, each picking from a list on one thread."""

import json
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import soxr
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from acoustic.audio import RATE, read_audio
from acoustic.whisper.store import REPOSITORY, REVISION
from idas.cache import cache_folder, digest
from idas.recognition.vocabulary import Vocabulary
from lexicon.language import PAUSE
from lexicon.pronunciation import pronounce
from spelling.names import letters_of

Picker = Callable[[Path], str]
_WIDE, _MOST_TOKENS = 16_000, 64


def _wide(path: Path) -> np.ndarray:
    return soxr.resample(read_audio(path), RATE, _WIDE)


@cache
def _processor() -> Any:
    from transformers import WhisperProcessor

    return WhisperProcessor.from_pretrained(REPOSITORY, revision=REVISION)


def _features(path: Path) -> np.ndarray:
    """Padded to 30 s, as Whisper requires."""
    return _processor()(_wide(path), sampling_rate=_WIDE, return_tensors="np").input_features


@cache
def _torch_whisper() -> Any:
    import torch
    from transformers import WhisperForConditionalGeneration

    torch.set_num_threads(1)
    return WhisperForConditionalGeneration.from_pretrained(REPOSITORY, revision=REVISION).eval()


def whisper_torch(path: Path, language: str) -> str:
    import torch

    features = torch.from_numpy(_features(path))
    tokens = _torch_whisper().generate(
        features, language=language, task="transcribe", max_new_tokens=_MOST_TOKENS
    )
    return _processor().batch_decode(tokens, skip_special_tokens=True)[0]


@cache
def _ct2_whisper() -> Any:
    import ctranslate2

    if not ((folder := cache_folder("benchmarks") / "whisper-ct2") / "model.bin").exists():
        ctranslate2.converters.TransformersConverter(REPOSITORY, revision=REVISION).convert(
            str(folder), quantization="int8", force=True
        )
    return ctranslate2.models.Whisper(str(folder), compute_type="int8", intra_threads=1)


def whisper_ct2(path: Path, language: str) -> str:
    import ctranslate2

    prompt = [
        f"<|{name}|>" for name in ("startoftranscript", language, "transcribe", "notimestamps")
    ]
    features = ctranslate2.StorageView.from_array(np.ascontiguousarray(_features(path)))
    result = _ct2_whisper().generate(features, [prompt], beam_size=1, max_length=2 * _MOST_TOKENS)[
        0
    ]
    return _processor().decode(result.sequences_ids[0], skip_special_tokens=True)


def remembered(name: str, path: Path, answer: Picker) -> str:
    """A peer's answer, which does not change from run to run. Never use it for timing."""
    if not (
        kept := cache_folder("benchmarks", "answers") / digest(name, path.read_bytes())
    ).exists():
        kept.write_text(json.dumps(answer(path)))
    return json.loads(kept.read_text())


def nearest_name(vocabulary: Vocabulary, spelled: bool) -> Callable[[str], str]:
    """From a transcript to the entry that is fewest edits away, in letters or in phones."""
    language, names = vocabulary.compiled.language, vocabulary.names

    def keys(texts: list[str]) -> list[list[str]]:
        if spelled:
            return [[letters_of(text, language)] for text in texts]
        return [[v.replace(PAUSE, "") for v in variants] for variants in pronounce(texts, language)]

    owners, choices = zip(
        *((name, key) for name, own in zip(names, keys(names), strict=True) for key in own),
        strict=True,
    )
    return lambda text: owners[
        process.extractOne(keys([text.strip() or "a"])[0][0], choices, scorer=Levenshtein.distance)[
            2
        ]
    ]


def wav2vec2(vocabulary: Vocabulary) -> Picker:
    """The CTC probability of every name's letters."""
    import torch
    from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor

    torch.set_num_threads(1)
    name = "facebook/wav2vec2-base-960h"
    processor, model = (
        Wav2Vec2Processor.from_pretrained(name),
        Wav2Vec2ForCTC.from_pretrained(name).eval(),
    )
    texts = [processor.tokenizer(f"{entry.upper()} ").input_ids for entry in vocabulary.names]
    targets, lengths = (
        torch.tensor([t for text in texts for t in text]),
        torch.tensor(list(map(len, texts))),
    )

    @torch.inference_mode()
    def pick(path: Path) -> str:
        logs = (
            model(processor(_wide(path), sampling_rate=_WIDE, return_tensors="pt").input_values)
            .logits[0]
            .log_softmax(-1)
        )
        frames = torch.full((len(texts),), len(logs))
        losses = torch.nn.functional.ctc_loss(
            logs[:, None].expand(-1, len(texts), -1), targets, frames, lengths, reduction="none"
        )
        return vocabulary.names[int(losses.argmin())]

    return pick


def pocketsphinx(vocabulary: Vocabulary) -> Picker:
    """Under a grammar of the list. Names that its dictionary lacks get our pronunciation."""
    from pocketsphinx import Decoder

    language, decoder = vocabulary.compiled.language, Decoder(lm=None, loglevel="FATAL")
    symbols = {phone: symbol.rstrip("0") for symbol, phone in language.dictionary_phones.items()}
    words = {name.lower().replace(" ", "_"): name for name in vocabulary.names}
    missing = [word for word in words if decoder.lookup_word(word) is None]
    for word, variants in zip(
        missing, pronounce([words[w] for w in missing], language), strict=True
    ):
        decoder.add_word(word, " ".join(symbols[p] for p in variants[0].replace(PAUSE, "")), False)
    with tempfile.TemporaryDirectory() as work:
        (grammar := Path(work) / "list.gram").write_text(
            f"#JSGF V1.0;\ngrammar list;\npublic <name> = {' | '.join(words)};\n"
        )
        decoder.add_jsgf_file("list", str(grammar))
    decoder.activate_search("list")

    def pick(path: Path) -> str:
        decoder.start_utt()
        decoder.process_raw(
            (np.clip(_wide(path), -1, 1) * 32767).astype("<i2").tobytes(), full_utt=True
        )
        decoder.end_utt()
        return words.get(decoder.hyp().hypstr if decoder.hyp() else "", "")

    return pick
