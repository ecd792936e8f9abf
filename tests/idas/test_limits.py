"""Past a stated limit, a command refuses with that limit, under a cap on its memory and time."""

import resource
import subprocess
import sys

import pytest
import soundfile

from idas import demo, import_files

MEMORY, CPU_SECONDS = 2 * 2**30, 30
CLIP = demo.recordings("en")["surname"]
CLASSIC = "--language=en", "--profile=classic"


def ten_hours(path):
    """A WAV file that takes no room on disk."""
    soundfile.write(path, [0.0], 8000)
    header, size = path.read_bytes()[:44], 10 * 3600 * 16_000
    with path.open("wb") as file:
        file.write(
            header[:4]
            + (size + 36).to_bytes(4, "little")
            + header[8:40]
            + size.to_bytes(4, "little")
        )
        file.truncate(size + 44)
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    files = {
        "few.txt": "Smith\nJones",
        "many.txt": "\n".join(f"n{n}" for n in range(2_000_001)),
        "long.txt": "a" * 5_000_000,
        "alike.txt": "\n".join(f"n{n}" for n in range(200_001)),
        "listings.csv": "surname,phone\nSmith,101",
        "corpus.csv": "path,text\nlong.wav,hello",
        "recipe.toml": 'corpora = ["corpus.csv"]\nlanguage = "en"\n[sizes]\ngaussians = 1000000000',
        "routes.csv": "text,label\n" + "".join(f"request {n},route {n}\n" for n in range(1001)),
        "examples.csv": "text,label\n" + "".join(f"request {n},{n % 2}\n" for n in range(100_001)),
    }
    folder = tmp_path_factory.mktemp("limits")
    for name, text in files.items():
        (folder / name).write_text(text)
    ten_hours(folder / "long.wav")
    import_files([folder / "listings.csv"], folder / "directory.db", "en")
    return folder


def capped():
    for kind, most in ((resource.RLIMIT_DATA, MEMORY), (resource.RLIMIT_CPU, CPU_SECONDS)):
        resource.setrlimit(kind, (most, most))


@pytest.mark.parametrize(
    ("limit", "command"),
    [
        ("30 s", ("recognize", *CLASSIC, "--names=few.txt", "long.wav")),
        ("2,000,000", ("recognize", *CLASSIC, "--names=many.txt", CLIP)),
        ("200 characters", ("recognize", *CLASSIC, "--names=long.txt", CLIP)),
        ("200,000", ("confusability", "--language=en", "--names=alike.txt")),
        ("characters", ("lookup", "--db=directory.db", "--surname", "a" * 100_000)),
        ("1,000", ("ask", "--db=directory.db", "Smith " * 15_000)),
        ("120 s", ("train", "corpus.csv", *CLASSIC, "--check", "--jobs=1", "--work=work")),
        ("500000", ("train", "recipe.toml", "--out=model")),
        ("1,000", ("route", "train", "routes.csv", "--out=routes")),
        ("100,000", ("route", "train", "examples.csv", "--out=routes")),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_a_command(folder, limit, command):
    done = subprocess.run(
        [sys.executable, "-m", "idas", *command],
        cwd=folder,
        preexec_fn=capped,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, limit in done.stderr, len(done.stderr) < 500) == (1, True, True), (
        done.stderr[-500:]
    )
