"""A damaged file of any kind is read, or gets an error that the commands know how to show."""

import shutil
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from idas import Recognizer, Vocabulary, demo
from idas.languages.dictionary import read_dictionary
from idas.languages.prompt_file import read_prompt_file, template
from idas.recognition.bundle import SHIPPED
from idas.recognition.training.corpus import read_corpus
from idas.recognition.training.recipe import load_recipe

CLIP = demo.recordings("es")["surname"]
KALDI = {"wav.scp": f"a flac -cd {CLIP} |\n", "text": "u HOLA\n", "segments": "u a 0.1 0.5\n"}
LABEL = "LHD: SAM, 5.10\nSRC: A1.ESA\nSAM: 8000\nQNT: A-LAW\nLBO: 0, 1, 2, hola\nEXT: tú\n"
RECIPE = 'corpora=["a"]\nlanguage="es"\nline=0.5\n[sizes]\nstates=80\n[method]\nmodels="CI-C"\n'
# The file that is damaged comes first.
FOLDERS = {
    "manifest": {"manifest.csv": f"path,speaker,text\n{CLIP},ana,hola\n"},
    "common voice": {"train.tsv": f"client_id\tpath\tsentence\nana\t{CLIP}\thola\n"},
    "librispeech": {"1-2.trans.txt": "1-2-3 HOLA\n"},
    "speechdat": {"A1.ESO": LABEL, "A1.ESA": "U" * 800},
    **{name: {name: text} | KALDI for name, text in KALDI.items()},
}
PIECES = (
    "",
    "\0",
    "\n",
    '"',
    "\t",
    ",",
    "[",
    "{",
    "|",
    "-",
    "nan",
    "inf",
    "1e999",
    "null",
    "[]",
    "é" * 300,
)
edits = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(PIECES)), min_size=1, max_size=3
)
many = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def damage(path, text, changes):
    for place, length, piece in changes:
        at = int(place * len(text))
        text = text[:at] + piece + text[at + length :]
    path.write_text(text, "utf-8")
    return path


@pytest.mark.parametrize("kind", FOLDERS)
@many
@given(changes=edits)
def test_corpora(kind, tmp_path, changes):
    for number, (name, text) in enumerate(FOLDERS[kind].items()):
        damage(tmp_path / name, text, [] if number else changes)
    with suppress(ValueError, OSError):
        assert read_corpus([tmp_path], tmp_path).speakers.total() > 0


@pytest.mark.parametrize(
    ("read", "text"),
    [(load_recipe, RECIPE), (read_prompt_file, template()), (read_dictionary, "sí s ˈi\n" * 9)],
    ids=["recipe", "prompts", "dictionary"],
)
@many
@given(changes=edits)
def test_an_error_names_its_file(read, text, tmp_path, changes):
    try:
        read(damage(tmp_path / "given", text, changes))
    except ValueError as error:
        assert str(tmp_path / "given") in str(error)


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(SHIPPED / "es-classic", tmp_path / "model")


@many
@given(changes=edits)
def test_a_bundle_that_loads_can_recognise(bundle, changes):
    damage(bundle / "model.json", (SHIPPED / "es-classic/model.json").read_text("utf-8"), changes)
    try:
        recognizer = Recognizer("es", model=bundle)
    except ValueError as error:
        assert str(bundle) in str(error)
    else:
        assert (
            0 <= recognizer.recognize(CLIP, Vocabulary(["Sol", "Martínez"], "es")).confidence <= 1
        )
