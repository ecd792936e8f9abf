import json
import os
import uuid
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings
from sqlalchemy import create_engine, make_url

from idas.directory.imports import ImportOptions, import_files

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

DATA = Path(os.environ.get("IDAS_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def missing():
    """Skips a test for want of something. CI has everything, so there it fails the test."""
    return pytest.fail if os.environ.get("IDAS_TEST_ALL") else pytest.skip


@pytest.fixture(scope="session")
def data(missing):
    if not DATA.is_dir():
        missing("needs the public data in ../shared/data, or in IDAS_DATA")
    return DATA


@pytest.fixture(scope="session")
def recognizer(missing):
    from acoustic.whisper.store import EncoderUnavailableError
    from idas import Recognizer

    @cache
    def load(language="en", profile="classic"):
        try:
            return Recognizer(language, profile)
        except EncoderUnavailableError:
            missing("needs openai/whisper-small from the hub")

    return load


@pytest.fixture(scope="session")
def speak():
    """Synthetic speech at 8 kHz, with a little hiss around it."""
    import numpy as np

    from idas.voice.speech import Speech
    from idas.voice.units import UnitVoice
    from idas.voice.voice import Voice
    from lexicon.language import load_language

    @cache
    def voice(code):
        return Voice(load_language(code), UnitVoice(load_language(code)))

    def say(text, language="en"):
        speech = np.pad(
            voice(language).render(Speech.of(text) if isinstance(text, str) else text), 2400
        )
        return (speech + np.random.default_rng(0).normal(0, 0.002, len(speech))).astype(np.float32)

    return say


@pytest.fixture
def write(tmp_path):
    def write(text, name="listings.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request, tmp_path, missing):
    if request.param == "sqlite":
        yield tmp_path / "directory.db"
        return
    if not (server := os.environ.get("IDAS_TEST_POSTGRES")):
        missing("needs IDAS_TEST_POSTGRES, the URL of a server on which databases may be created")
    name, engine = f"idas_{uuid.uuid4().hex}", create_engine(server, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name} ENCODING 'UTF8' TEMPLATE template0")
        yield make_url(server).set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


@pytest.fixture
def load(db, write):
    def load(text, language="en", name="listings.csv", **options):
        return import_files([write(text, name)], db, language, ImportOptions(**options))

    return load


@pytest.fixture
def run(capsys):
    """Runs a command with --json, and gives its status, its lines and its standard error."""
    from idas.cli.main import main

    def run(*arguments, json_lines=True):
        status = main([*map(str, arguments), *["--json"] * json_lines])
        out, err = capsys.readouterr()
        return status, [json.loads(line) for line in out.splitlines()] if json_lines else out, err

    return run


@pytest.fixture(scope="session")
def corpus(tmp_path_factory, speak):
    """A manifest of synthetic Spanish surnames, as if from ten speakers."""
    import soundfile

    from idas import demo
    from idas.recognition.lists import read_names

    folder, rows = tmp_path_factory.mktemp("corpus"), ["path,speaker,text"]
    for number, name in enumerate(read_names(demo.FOLDER / "es" / "surnames.csv")):
        soundfile.write(folder / f"{number}.wav", speak(name, "es"), 8000)
        rows.append(f"{number}.wav,{number % 10},{name}")
    (folder / "manifest.csv").write_text("\n".join(rows), "utf-8")
    return folder / "manifest.csv"


@pytest.fixture(scope="session")
def torch(missing):
    if not find_spec("torch"):
        missing("needs PyTorch: install the extra [train]")
