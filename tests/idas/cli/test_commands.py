import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from idas import demo
from idas.directory.listing import COLUMNS

CLIPS = demo.recordings("en")
CLASSIC = ("--language", "en", "--profile", "classic")


@pytest.fixture
def silence(tmp_path):
    soundfile.write(tmp_path / "silence.wav", np.zeros(8000), 8000)
    return tmp_path / "silence.wav"


def test_a_bad_file_is_named_and_the_others_are_still_done(run, write, silence):
    names, junk = (
        write("Henderson\n\nBaltimore\nHenderson\n", "names.txt"),
        write("hello", "junk.wav"),
    )
    status, lines, err = run(
        "recognize",
        *CLASSIC,
        "--names",
        names,
        "--top",
        1,
        CLIPS["city"],
        junk,
        silence,
        CLIPS["surname"],
    )
    assert [[c["name"] for c in line["candidates"]] for line in lines] == [
        ["Baltimore"],
        [],
        ["Henderson"],
    ]
    assert set(lines[0]) == {"audio", "candidates", "accepted", "cpu_seconds"}
    assert (status, len(err.splitlines()), "junk.wav" in err) == (1, 1, True)


@pytest.mark.parametrize("language", ["en", "es"])
def test_the_demo_finds_its_number(run, language):
    call = run("demo", "--language", language, "--profile", "classic")[1][0]
    assert (call["outcome"], [x["phone"] for x in call["listings"]]) == (
        "answered",
        [demo.wanted(language)["phone"]],
    )


def test_import_lookup_and_every_outcome_of_a_call(run, write, tmp_path, silence):
    rows = (
        "city,surname,first_name,phone,private_phone,unlisted\n"
        "Baltimore,Henderson,Margaret,1,9,{}\nBaltimore,Henderson,Paul,2,,\n"
        "Denver,Cox,Margaret,3,,\n"
    )
    db = ("--db", tmp_path / "directory.db")
    call = (
        "call",
        *db,
        *CLASSIC,
        "--city",
        CLIPS["city"],
        "--first-name",
        CLIPS["first_name"],
        "--surname",
    )
    assert run("import", write(rows.format("")), *db, "--language", "en")[1][0]["added"] == 3
    listing = run("lookup", *db, "--surname", "henderson", "--limit", 1)[1][0]
    assert (tuple(listing), listing["private_phone"]) == (COLUMNS, "")
    assert [x["phone"] for x in run(*call, CLIPS["surname"])[1][0]["listings"]] == ["1"]
    assert run(*call, silence)[1][0]["outcome"] == "operator"
    run("import", write(rows.format("yes")), *db)
    status, (hidden,), _ = run(*call, CLIPS["surname"])
    assert (status, hidden["outcome"], hidden["listings"]) == (0, "not_found", [])


def test_confusability(run, write):
    assert (
        run(
            "confusability",
            "--language",
            "es",
            "--names",
            write("Baca\nVaca\nBarca\nBarco\n", "n.txt"),
        )[1][0]["mean_distance"]
        == 0.5
    )


def test_with_no_network_and_no_copy_the_classic_profile_is_named(tmp_path):
    offline = {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path),
        "HF_HUB_CACHE": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path),
        "HOME": str(tmp_path),
    }
    done = subprocess.run(
        [sys.executable, "-m", "idas", "demo"],
        env=os.environ | offline,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, len(done.stderr.splitlines()), "--profile classic" in done.stderr) == (
        1,
        1,
        True,
    )
