import numpy as np
import pytest
import soundfile

from acoustic.audio import RATE
from idas import Vocabulary, demo
from idas.dialogue.prompts import Prompts
from idas.recognition.lists import read_names
from idas.settings import VoiceSettings
from idas.voice.neural import Piper
from idas.voice.speech import Speech
from idas.voice.units import UnitVoice
from idas.voice.voice import Voice, choose_synthesiser, every_fixed_part, transcription_of
from lexicon.language import load_language

EN = load_language("en")


@pytest.mark.parametrize(
    ("code", "profile"), [("en", "neural"), ("en", "classic"), ("es", "classic")]
)
def test_spoken_names_can_be_recognised(recognizer, code, profile, missing):
    language, names = load_language(code), read_names(demo.FOLDER / code / "cities.csv")
    voice = Voice(language, choose_synthesiser(language, profile))
    if profile == "neural" and not isinstance(voice.synthesiser, Piper):
        missing("needs the Piper voice from the hub")
    said = [np.pad(voice.render(Speech.of(name)), 2000) for name in names]
    listener, cities = recognizer(code, "neural"), Vocabulary(names, code)
    heard = [listener.recognize((audio, RATE), cities).best for audio in said]
    assert np.mean(np.array(heard) == names) >= 0.9


@pytest.mark.parametrize("code", ["en", "es"])
def test_the_built_in_voice_has_every_prompt_whole_and_every_phone(code):
    language, voice = load_language(code), UnitVoice(load_language(code))
    wanted = {
        transcription_of(part, language)
        for part in every_fixed_part(Prompts(language).fixed_parts(), language)
    }
    assert wanted <= set(voice.phrases)
    assert len(voice(language.phones)) > RATE


def test_a_respelling_changes_what_is_said():
    voice = Voice(EN, UnitVoice(EN), lambda: {"NGUYEN": "win"})
    assert np.array_equal(voice.render(Speech.of("Al Nguyen")), voice.render(Speech.of("Al win")))


def test_a_site_replaces_wordings_and_recordings(write, tmp_path):
    soundfile.write(tmp_path / "city.wav", np.full(800, 0.25), RATE)
    wordings = write('offer = "{name}, then?"\n', "own.toml")
    prompts = Prompts(EN, VoiceSettings(prompts=str(wordings), recordings=str(tmp_path)))
    assert prompts("offer", name="{x}").text == "{x}, then?"
    assert Voice(EN, UnitVoice(EN)).render(prompts("city"))[:800].tolist() == [0.25] * 800
    with pytest.raises(ValueError, match="needs just these fields: name"):
        Prompts(EN, VoiceSettings(prompts=str(write('offer = "Right?"\n', "own.toml"))))


def test_a_failing_synthesiser_or_a_damaged_cache_still_gives_speech(tmp_path, monkeypatch):
    monkeypatch.setattr("idas.cache.user_cache_path", lambda name: tmp_path)
    language, name = load_language("en"), Speech.of("Henderson")
    built_in = UnitVoice(language)

    def fragile(transcription):
        if "ɛnd" in transcription:
            raise RuntimeError
        return built_in(transcription)

    fragile.name = "a fragile voice"
    Voice(language, fragile).keep_ready([])
    for path in tmp_path.glob("speech/*"):
        path.write_bytes(path.read_bytes()[:200])
    (voice := Voice(language, fragile)).keep_ready([])
    for speech in (name, Speech.spelled("AB")):
        assert voice.render(speech) == pytest.approx(Voice(language, built_in).render(speech))
