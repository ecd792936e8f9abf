import threading
import time
from functools import partial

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


def test_a_crowded_node_hears_less_silence_and_the_same_name(recognizer, speak):
    engine, names = recognizer("en", "classic"), Vocabulary(["Henderson", "Kowalski"], "en")
    with workers.Workers() as pool:
        hear = partial(engine.hear, (speak("Henderson"), 8000))
        calm = pool.listen(hear).result()
        pool.is_crowded = lambda: True
        hurried = pool.listen(hear).result()
    assert len(hurried.samples) < len(calm.samples)
    assert engine.recognize(hurried, names).best == "Henderson"
