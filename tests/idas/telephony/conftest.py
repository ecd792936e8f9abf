import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from types import SimpleNamespace

import pytest

from idas import Directory, import_files
from idas.desk.log import CallLog

LISTINGS = (
    "surname,first_name,phone\nHenderson,Margaret,4172\nAnderson,Peter,5836\nKowalski,Susan,9010\n"
)
SETTINGS = 'country = "US"\n[calls]\nkeep_audio = false\n[voice]\nmodel = "built-in"\n'


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(name="free_port")
def free_port_fixture():
    return free_port


@pytest.fixture(scope="session")
def served(tmp_path_factory, recognizer):
    """`idas serve`, with every kind of line, on three listings."""
    recognizer("en", "neural")
    folder = tmp_path_factory.mktemp("served")
    (folder / "listings.csv").write_text(LISTINGS)
    (settings := folder / "idas.toml").write_text(SETTINGS)
    import_files([folder / "listings.csv"], db := folder / "directory.db", "en")
    ports = {"sip": free_port(socket.SOCK_DGRAM), "audiosocket": free_port(), "http": free_port()}
    command = [sys.executable, "-m", "idas", "serve", "--db", db, f"--settings={settings}"]
    command += [f"--{line}={port}" for line, port in ports.items()]
    url = f"http://127.0.0.1:{ports['http']}"

    def get(path, **headers):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(urllib.request.Request(url + path, headers=headers)) as reply:
            return reply.read().decode()

    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, stderr=log) as process,
        Directory(db) as directory,
    ):

        def logged(wanted):
            for _ in range(200):
                if found := [
                    call for call in CallLog(directory.engine).recent(100) if wanted(call)
                ]:
                    return found[0]
                time.sleep(0.05)
            raise AssertionError((folder / "log").read_text())

        try:
            while process.poll() is None:
                with suppress(OSError):
                    get("/readyz")
                    break
                time.sleep(0.1)
            assert process.poll() is None, (folder / "log").read_text()
            yield SimpleNamespace(**ports, url=url, get=get, logged=logged)
        finally:
            process.terminate()
    assert "Traceback" not in (folder / "log").read_text(), (folder / "log").read_text()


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
