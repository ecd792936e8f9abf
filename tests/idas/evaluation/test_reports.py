import numpy as np
import pytest
import soundfile
from praatio.textgrid import openTextgrid

from idas import Vocabulary
from idas.evaluation.explanation import explain

CLASSIC = "--language=en", "--profile=classic"
HOSTILE = "<b>$\\frac$ Zimmerman</b>"


@pytest.fixture
def trials(tmp_path, speak):
    for name in ("Henderson", "Baltimore", "Margaret"):
        soundfile.write(tmp_path / f"{name}.wav", speak(name), 8000)
    soundfile.write(tmp_path / "silence.wav", np.zeros(8000), 8000)
    rows = "Henderson.wav,ana,Henderson", "Baltimore.wav,ana,Baltimore", "silence.wav,bob,Margaret"
    (tmp_path / "trials.csv").write_text(
        "\n".join(["path,speaker,answer", *rows, f"Margaret.wav,bob,{HOSTILE}"])
    )
    (tmp_path / "names.txt").write_text(f"Henderson\nBaltimore\nMargaret\n{HOSTILE}\n")
    return tmp_path


def test_two_models_are_compared_and_names_stay_text(run, trials):
    report = trials / "report.html"
    status, (line,), _ = run("evaluate", trials, *CLASSIC, "--against=classic", "--report", report)
    assert (status, line["top"]["1"], line["errors_by_speaker"]) == (0, 0.5, {"bob": 2})
    assert line["errors_by_name"] == {"Margaret": 1, HOSTILE: 1}
    assert (line["paired"]["p"], line["against"]["accuracy"]) == (1, 0.5)
    assert line["inclusion"]["1"] == 0.5 and line["stages"]["verification"] > 0
    page = report.read_text()
    assert page.count("<img") == 4 and "&lt;b&gt;" in page and "<b>" not in page


@pytest.mark.parametrize(
    ("answer", "cause"),
    [("Margot", "was number 2, and lost most by"), ("Smith", "is not in the list")],
)
def test_an_explanation_says_where_the_answer_was_lost(recognizer, speak, answer, cause):
    names = Vocabulary(["Margaret", "Margot"], "en")
    verdict = explain(recognizer(), (speak("Margaret"), 8000), names, answer)[1]
    assert verdict.startswith("Margaret came first") and cause in verdict


def test_inspecting_accounts_for_every_context_of_a_phone(run, tmp_path):
    _, (line,), _ = run("inspect", *CLASSIC, "--phone=AA", "--report", tmp_path / "model.html")
    own = [s for s in line["tied_states"] if (s["phone"], s["half"]) == ("AA", "first")]
    assert len(own) > 1 and sum(state["contexts"] for state in own) == 41 * 41
    assert len(line["tied_states"]) == line["states"] - 1
    assert "The first half of AA" in (tmp_path / "model.html").read_text()
    assert "no phone 'QQ'" in run("inspect", *CLASSIC, "--phone=QQ")[2]


def test_a_textgrid_has_the_words_where_they_were_said(run, speak, tmp_path, write):
    first, second = speak("Margaret"), speak("Henderson")
    soundfile.write(tmp_path / "a.wav", np.r_[first, second], 8000)
    manifest = write("path,text\na.wav,Margaret Henderson\n")
    for _ in range(2):
        run(
            "align",
            manifest,
            *CLASSIC,
            "--out",
            tmp_path,
            "--work",
            tmp_path,
            "--jobs=1",
            json_lines=False,
        )
    grid = openTextgrid(str(tmp_path / "a.TextGrid"), False)
    words, phones = (grid.getTier(name).entries for name in ("words", "phones"))
    assert [word.label for word in words] == ["MARGARET", "HENDERSON"]
    assert [word.start for word in words] == pytest.approx([0.3, len(first) / 8000 + 0.3], abs=0.12)
    assert (phones[0].label, phones[-1].end) == ("M", words[-1].end)
    assert (tmp_path / "a~2.TextGrid").exists()
