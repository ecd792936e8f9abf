import csv
import json

import pytest
import soundfile

from acoustic.audio import RATE
from idas.cli.main import main

DRINKS = {"tea": "green tea", "juice": "orange juice"}
FRAMES = "{}", "some {}", "{} please", "one {}", "a large {}", "I want {}"


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        assert main(["route", *map(str, arguments)]) == status
        out, err = capsys.readouterr()
        return (
            [json.loads(line) for line in out.splitlines()] if "--json" in arguments else out + err
        )

    return run


@pytest.fixture
def model(plain_router, tmp_path):
    plain_router.save(tmp_path / "model")
    return tmp_path / "model"


def test_training_from_a_spreadsheets_file_and_predicting(run, sentences, write, tmp_path):
    rows = "".join(f"{e.route};{e.text}\r\n" for e in sentences)
    examples = write(f"Our examples\r\n\r\nLabel;Text\r\n{rows};\r\n", encoding="utf-8-sig")
    out = tmp_path / "model"
    (trained,) = run("train", examples, "--out", out, "--profile=classic", "--json")
    assert (trained["routes"], trained["examples"], trained["language"]) == (3, 45, "en")
    asked = write('text\nfix the heater\n""\n\n"wrong invoice, again"\n', "asked.csv")
    lines = run("predict", "--model", out, asked, "--json")
    assert [line["route"] for line in lines] == ["repairs", None, "billing"]
    assert lines[0]["confidence"] > 0.5
    assert "100%  heater" in run("predict", "--model", out, asked, "--explain")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no header"),
        ("text\nhello\n", "needs rows under the columns"),
        ("text,label\nhello, you,a\n", "line 2: 3 fields"),
        ("path,route\na.wav,x\nb.wav,y\n", "line 2: "),
    ],
)
def test_a_bad_file_gets_one_message_and_no_model(run, write, tmp_path, text, message):
    said = run("train", write(text), "--out", tmp_path / "model", status=1)
    assert message in said
    assert len(said.splitlines()) == 1
    assert not (tmp_path / "model").exists()


def test_evaluation_counts_no_route_as_wrong_and_shows_text_as_text(run, model, write, tmp_path):
    rows = "pay my invoice,billing\n<script>heater,billing\n?,repairs\n!,chat\nheater,chat\n"
    test, report = write(f"text,label\n{rows}"), tmp_path / "report.html"
    (figures,) = run("evaluate", "--model", model, test, "--report", report, "--json")
    counts = {"in_scope": 3, "unrouted": 1, "out_of_scope": 2}
    assert figures == pytest.approx(counts | {"accuracy": 1 / 3, "refused": 0.5})
    page = report.read_text()
    assert "&lt;script&gt;heater" in page
    assert "data:image/png" in page


def recordings(folder, speak, frames):
    folder.mkdir()
    rows = [(frame.format(said), route) for route, said in DRINKS.items() for frame in frames]
    for text, _ in rows:
        soundfile.write(folder / f"{text}.wav", speak(text), RATE)
    with (folder / "calls.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "route"), *((f"{t}.wav", r) for t, r in rows)])
    return folder / "calls.csv"


@pytest.mark.parametrize(
    ("profile", "options"),
    [
        ("classic", ["--language=en", "--method=default,papers"]),
        ("neural", ["--method=speech,phones,words"]),
    ],
)
def test_recordings_train_a_router_that_plays_its_reasons(
    run, speak, recognizer, write, tmp_path, profile, options
):
    recognizer("en", profile)
    out, snippets = tmp_path / "model", tmp_path / "snippets"
    calls = recordings(tmp_path / "train", speak, FRAMES)
    (trained,) = run("train", calls, "--out", out, "--json", "--profile", profile, *options)
    assert trained["language"] == "en"
    # The classic profile's phones are too poor for six examples to carry over to new wordings.
    new = recordings(tmp_path / "test", speak, ["make it {}" if profile == "neural" else "{}"])
    run("evaluate", "--model", out, new, "--report", tmp_path / "report.html")
    assert "<audio" in (tmp_path / "report.html").read_text()

    new.write_text(new.read_text() + "calls.csv,tea\n")
    *good, bad = run("predict", "--model", out, new, "--snippets", snippets, "--json", status=1)
    assert [line["route"] for line in good] == list(DRINKS)
    assert (bad["route"], "not audio" in bad["error"]) == (None, True)
    assert 0.1 < soundfile.info(good[0]["reasons"][-1]["snippet"]).duration < 1.5
    if profile == "classic":
        refusal = run("predict", "--model", out, write("text\ntea\n"), status=1)
        assert "cannot route text" in refusal
