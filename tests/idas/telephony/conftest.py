import pytest

from benchmarks.phones import free_port
from tests.serving import Server

LISTINGS = (
    "surname,first_name,phone\nHenderson,Margaret,4172\nAnderson,Peter,5836\nKowalski,Susan,9010\n"
)
SETTINGS = 'country = "US"\n[calls]\nkeep_audio = false\n[voice]\nmodel = "built-in"\n'


@pytest.fixture(name="free_port")
def free_port_fixture():
    return free_port


@pytest.fixture(scope="session")
def served(tmp_path_factory, recognizer):
    recognizer("en", "neural")
    with Server(tmp_path_factory.mktemp("served"), LISTINGS, SETTINGS) as server:
        yield server


@pytest.fixture
def asking(speak, tmp_path):
    """A WAV file that asks for Susan Kowalski, with waits for the prompts."""
    import numpy as np
    import soundfile

    track = np.random.default_rng(0).normal(0, 0.002, 8000 * 18)
    for second, name in ((3.6, "Kowalski"), (7.2, "Susan")):
        track[int(second * 8000) :][: len(speak(name))] = speak(name)
    soundfile.write(tmp_path / "caller.wav", track, 8000)
    return tmp_path / "caller.wav"
