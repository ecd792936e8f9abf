import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from acoustic.audio import RATE
from idas import Recognizer, Vocabulary, demo
from idas.dialogue.prompts import Prompts
from idas.evaluation.outcomes import outcomes
from idas.evaluation.trials import TrialSet
from idas.recognition.bundle import SHIPPED
from idas.recognition.lists import read_names
from idas.recognition.sounds import Sounds
from idas.voice.speech import Speech
from lexicon.language import load_language

SURNAMES = {code: read_names(demo.FOLDER / code / "surnames.csv") for code in ("en", "es")}
HENDERSON = demo.recordings("en")["surname"]
both_profiles = pytest.mark.parametrize("profile", ["classic", "neural"])


@both_profiles
@pytest.mark.parametrize("code", ["en", "es"])
def test_the_demo_caller_is_recognised_and_not_accepted_once_off_the_list(
    recognizer, code, profile
):
    engine, names, audio = (
        recognizer(code, profile),
        Vocabulary(SURNAMES[code], code),
        demo.recordings(code)["surname"],
    )
    result = engine.recognize(audio, names)
    assert result.best == demo.wanted(code)["surname"]
    if profile == "neural":  # The classic profile cannot tell Henderson from Anderson for sure.
        assert result.accepted
        assert not engine.recognize(audio, names, refused=[result.best]).accepted


@pytest.mark.parametrize(
    ("name", "profile", "floor"),
    [
        ("en-surnames", "neural", 0.7),
        ("es-words", "neural", 0.8),
        ("en-surnames", "classic", 0.36),
        ("en-spelled", "neural", 0.93),
    ],
)
def test_real_voices_on_ten_thousand_names(recognizer, data, name, profile, floor):
    whole = TrialSet.load(data / "trials" / name, name[:2])
    sample = TrialSet(name, whole.trials[:: len(whole.trials) // 60], whole.vocabulary)
    found = outcomes(recognizer(name[:2], profile), sample, "spelled" in name)
    assert np.mean([outcome.right for outcome in found]) >= floor


def test_homophones_share_a_confidence_and_the_commoner_comes_first(recognizer, speak):
    names = Vocabulary({"Lori": 1, "Laurie": 9, "Margaret": 5}, "en")
    first, second = recognizer().recognize((speak("Lori"), RATE), names).candidates[:2]
    assert (first.name, second.name, first.confidence) == ("Laurie", "Lori", second.confidence)


@both_profiles
@pytest.mark.parametrize("sound", ["silence", "hiss", "tone", "keys", "click", "noise"])
def test_what_is_not_speech_is_never_accepted(recognizer, profile, sound):
    rng, times = np.random.default_rng(0), np.arange(RATE // 2) / RATE
    sounds = {
        "tone": 0.4 * np.sin(2 * np.pi * 440 * times),
        "keys": 0.2 * (np.sin(2 * np.pi * 697 * times) + np.sin(2 * np.pi * 1209 * times)),
        "click": np.r_[1.0, -0.8, np.zeros(len(times) - 2)],
        "noise": rng.normal(0, 0.2, len(times)),
    }
    samples = np.pad(sounds.get(sound, 0 * times), 3000) + rng.normal(
        0, 0.002 * (sound != "silence"), len(times) + 6000
    )
    engine, names = recognizer("en", profile), Vocabulary(["yes", "no"], "en")
    assert not engine.recognize((samples, RATE), names).accepted
    assert not engine.spell((samples, RATE), names).accepted


@both_profiles
def test_spelling_tells_homophones_apart_and_adds_to_what_was_said(recognizer, speak, profile):
    engine, names = (
        recognizer("en", profile),
        Vocabulary([*SURNAMES["en"], "Lori", "Laurie", "Hendricks"], "en"),
    )
    result = engine.spell((speak(Speech.spelled("LAURIE")), RATE), names)
    assert (result.best, result.confidence > 0.9) == ("Laurie", True)
    start = speak(Speech.spelled("HEND")), RATE
    for name in ("Henderson", "Hendricks"):
        result = engine.spell(start, names, spoken=engine.recognize((speak(name), RATE), names))
        assert (result.best, result.accepted) == (name, False)
    assert not engine.spell(HENDERSON, names).accepted


@pytest.mark.parametrize(
    ("code", "text", "word"),
    [("en", "correct", "YES"), ("en", "no thanks", "NO"), ("es", "eso es", "SI")],
)
def test_a_two_line_list_knows_other_ways_to_say_yes_and_no(recognizer, speak, code, text, word):
    names = Vocabulary(["YES" if code == "en" else "SI", "NO"], code)
    assert recognizer(code, "neural").recognize((speak(text, code), RATE), names).best == word


def test_a_no_brings_its_correction(recognizer, speak):
    reply = recognizer("es", "neural").confirm(
        (speak("no, Martínez", "es"), RATE), Vocabulary(SURNAMES["es"], "es")
    )
    assert (reply.agreed, reply.correction.best) == (False, "Martínez")


@both_profiles
def test_digits(recognizer, speak, profile):
    engine = recognizer("en", profile)
    assert engine.digits((speak(Prompts(engine.language).number(["9035"])), RATE)).digits == "9035"
    assert engine.digits(HENDERSON).confidence < 0.5


def test_threads_share_a_recogniser(recognizer):
    engine, names = recognizer(), Vocabulary(SURNAMES["en"], "en")
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: engine.recognize(HENDERSON, names).candidates, range(8)))
    assert results == [engine.recognize(HENDERSON, names).candidates] * 8


def test_a_changed_list_compiles_to_the_same_as_a_new_one():
    language, names = load_language("es"), SURNAMES["es"]
    grown, fresh = (
        Sounds.of(names[5:], language, Sounds.of(names[:40], language)),
        Sounds.of(names[5:], language),
    )
    assert (grown.readings(), grown.trie.terminals.tolist()) == (
        fresh.readings(),
        fresh.trie.terminals.tolist(),
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 99}, "newer idas"),
        ({"calibration": {}}, "damaged"),
        ({"language": "es"}, "other phones"),
        ({"language": "xx"}, "not installed"),
    ],
)
def test_a_bad_bundle_names_its_cause(tmp_path, change, cause):
    described = shutil.copytree(SHIPPED / "en-classic", tmp_path / "model") / "model.json"
    described.write_text(json.dumps(json.loads(described.read_bytes()) | change))
    with pytest.raises(ValueError, match=cause):
        Recognizer("en", model=described.parent)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Smith\n\nNULL\r\nSmith, Jones\nName\n", ["Smith", "NULL", "Smith, Jones", "Name"]),
        ("Census\nNAME;Count\nSmith;1.200\n;\nNAN;3\nSmith;1\n", {"Smith": 1201, "NAN": 3}),
        ("name,count\nSmith,12\nJones,3\nTotal,15\n", {"Smith": 12, "Jones": 3}),
        ("Smith,12\nJones,3\n", {"Smith": 12, "Jones": 3}),
    ],
)
def test_lists_as_people_save_them(write, text, names):
    assert read_names(write(text, "names.txt")) == names
