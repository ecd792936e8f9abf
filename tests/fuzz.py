"""Fuzzes one of our parsers with atheris: `python -m tests.fuzz TARGET [libFuzzer's options]`.

Any input must be read, or get an error that the commands know how to show.
"""

import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["idas"], exclude=["idas.telephony.barge_in"]):
    from idas.recognition.bundle import Bundle
    from idas.recognition.corpora import read_entries
    from idas.recognition.training.recipe import load_recipe
    from idas.switchboard.grammar import read_grammar
    from idas.telephony.audiosocket import frame, split_frames
    from lexicon.language import load_language

WORK = Path(tempfile.mkdtemp())
ENGLISH = load_language("en")


def written(name, data):
    (WORK / name).write_bytes(data)
    return WORK / name


def frames(data):
    cut = len(data) // 2
    first, rest = split_frames(data[:cut])
    second, rest = split_frames(rest + data[cut:])
    assert b"".join(frame(*own) for own in first + second) + rest == data


def kaldi(data):
    for name, part in zip(
        ("wav.scp", "text", "segments"), [*data.split(b"\f"), b"", b""], strict=False
    ):
        written(name, part)
    list(read_entries(WORK / "wav.scp"))


def bundle(data):
    """The description, or else one of the arrays' files."""
    name = "model.json" if data.startswith(b"{") else "costs.npz"
    kept = (WORK / name).read_bytes()
    try:
        Bundle.load(written(name, data).parent)
    finally:
        written(name, kept)


shutil.unpack_archive(Path(__file__).parent / "idas/formats/bundle-1.zip", WORK)
TARGETS = {
    "frames": (frames, [frame(0x10, bytes(320)) + frame(3, b"1")]),
    "grammar": (
        lambda data: read_grammar(written("grammar.toml", data), ENGLISH),
        [(ENGLISH.folder / "grammar.toml").read_bytes()],
    ),
    "manifest": (
        lambda data: list(read_entries(written("manifest.csv", data))),
        [b"path,speaker,text\na.wav,ana,hola\n", b"client_id\tpath\tsentence\na\tb.mp3\tc\n"],
    ),
    "kaldi": (kaldi, [b"a flac -cd a.flac |\n\fu HOLA\n\fu a 0.1 0.5\n"]),
    "recipe": (
        lambda data: load_recipe(written("recipe.toml", data)),
        [b'corpora=["a"]\nlanguage="es"\n[sizes]\nstates=80\n[method]\nmodels="CI-C"\n'],
    ),
    "bundle": (bundle, [(WORK / name).read_bytes() for name in ("model.json", "costs.npz")]),
}

if __name__ == "__main__":
    parse, seeds = TARGETS[sys.argv[1]]
    (WORK / "seeds").mkdir()
    for number, seed in enumerate(seeds):
        written(f"seeds/{number}", seed)

    def attempt(data):
        with suppress(ValueError, OSError):
            parse(data)

    atheris.Setup([sys.argv[0], *sys.argv[2:], str(WORK / "seeds")], attempt)
    atheris.Fuzz()
