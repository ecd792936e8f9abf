import threading
import time

from idas import Vocabulary
from idas.dialogue import workers


def test_a_backlog_sheds_the_second_opinion_and_then_new_calls(recognizer, speak, monkeypatch):
    monkeypatch.setattr(workers, "_SWAMPED", 0.2)
    monkeypatch.setattr(workers, "_BEHIND", 0.2)
    monkeypatch.setattr("idas.recognition.pipeline._SURE", 2)
    engine, names = (
        recognizer("en", "neural"),
        Vocabulary(["Henderson", "Hendersen", "Anderson", "Hendrickson"], "en"),
    )
    heard, release = engine.hear((speak("Henderson"), 8000)), threading.Event()

    def asked():
        return "second opinion" in engine.recognize(heard, names).stages

    with workers.Workers() as pool:
        assert pool.listen(asked).result() and not pool.is_swamped
        pool.listen(release.wait)
        late = pool.listen(asked)
        time.sleep(0.25)
        swamped = pool.is_swamped
        release.set()
        assert (swamped, late.result(), pool.is_swamped) == (True, False, False)
