"""Synthesise the demo's callers: `python -m recipes.demo_clips DATA`.

No model is trained on these voices.
"""

import sys
from pathlib import Path

import soundfile

from acoustic.audio import RATE
from idas import demo
from idas.voice.speech import Part
from idas.voice.voice import transcription_of
from lexicon.language import load_language
from lexicon.pronunciation import transcribe
from recipes.kokoro import load_kokoro

VOICES = {"en": "am_michael", "es": "em_santa"}

if __name__ == "__main__":
    for code, voice in VOICES.items():
        kokoro = load_kokoro(Path(sys.argv[1]), language := load_language(code))
        for item, path in demo.recordings(code).items():
            said = transcribe([demo.wanted(code)[item]], language)[0][0]
            soundfile.write(path, kokoro(f"{said}.", {voice: 1.0}), RATE)
        for path, text in demo.requests(code).items():
            said = transcription_of(Part(text), language)
            soundfile.write(path, kokoro(said, {voice: 1.0}), RATE)
