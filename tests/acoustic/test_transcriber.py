from acoustic.audio import RATE
from acoustic.whisper.transcriber import Transcriber, _loop_length


def test_speech_is_written_down_in_the_language_that_it_is_in(recognizer, speak):
    hear, transcriber = recognizer("en", "neural").hear, Transcriber()
    for code, text in (("en", "thank you for calling"), ("es", "muchas gracias por llamar")):
        encoded = hear((speak(text, code), RATE)).encoded
        assert ("en", "es")[transcriber.language_scores(encoded, ["en", "es"]).argmax()] == code
        assert transcriber(encoded, code).lower().strip("¡!.") == text


def test_a_phrase_said_over_and_over_is_noticed():
    assert _loop_length([9, 1, 2, 1, 2, 1, 2]) == 2
    assert _loop_length([9, 1, 2, 1, 2]) == _loop_length([7]) == 0
