import json
import os
import threading

import pytest

from acoustic.audio import RATE
from idas.routing import training
from idas.routing.examples import Example, tidied
from idas.routing.languages import encoder_for, language_of
from idas.routing.latest import Latest
from idas.routing.model import DESCRIPTION, ModelError
from idas.routing.router import Router
from idas.routing.training import train


def test_the_encoder_routes_words_that_it_was_never_shown(neural_router):
    said = ["why is the fee so high this month", "the tap keeps dripping", "can I purchase a stove"]
    decisions = neural_router.route_all(said)
    assert [d.route for d in decisions] == ["billing", "repairs", "new_orders"]
    assert neural_router.route(said[1]).chances == pytest.approx(decisions[1].chances, abs=1e-4)
    assert neural_router.route("who won the tennis last night").confidence < 0.8


def test_a_model_trained_on_text_routes_speech(neural_router, recognizer, speak):
    speech = speak("the water is leaking"), RATE
    decision = neural_router.route(speech)
    assert decision.route == "repairs"
    assert "water" in decision.text.lower()
    # A service's own recogniser may be any.
    for profile in ("classic", "neural"):
        assert neural_router.route(recognizer("en", profile).hear(speech)).route == "repairs"
    assert neural_router.route((0 * speech[0], RATE)).route is None


@pytest.mark.parametrize("text", ["", "  \n", "?!…"])
def test_an_empty_text_gets_no_route(plain_router, text):
    decision = plain_router.route(text)
    assert (decision.route, decision.confidence, plain_router.explain(decision)) == (None, 0, [])


def test_a_decision_is_explained_by_its_words(plain_router):
    reasons = plain_router.explain(plain_router.route("Hello, about my HEATER"))
    assert reasons[0].term == "heater"


def test_a_saved_model_answers_the_same_and_holds_no_pickle(plain_router, tmp_path):
    for _ in range(2):
        plain_router.save(tmp_path)
    assert sorted(path.suffix for path in tmp_path.glob("[!.]*")) == [".json", ".npz"]
    assert Router(tmp_path).route("pay invoice") == plain_router.route("pay invoice")


def test_other_folders_damage_and_newer_formats_are_refused(plain_router, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ModelError, match="left as it is"):
        plain_router.save(tmp_path)
    with pytest.raises(ModelError, match="not a routing model"):
        Router(tmp_path)
    plain_router.save(out := tmp_path / "model")
    next(out.glob("*.npz")).write_bytes(b"PK cut short")
    with pytest.raises(ModelError, match="damaged"):
        Router(out)
    (out / DESCRIPTION).write_text(json.dumps({"format": 2}))
    with pytest.raises(ModelError, match="newer idas"):
        Router(out)


def test_a_service_takes_up_a_retrained_model_but_not_a_damaged_one(plain_router, tmp_path):
    def after_loading():
        latest()
        for thread in threading.enumerate():
            if thread.name == "routing":
                thread.join()
        return latest().routes

    plain_router.save(tmp_path)
    latest = Latest(tmp_path, lambda: Router(tmp_path))
    train([Example("yes", "a"), Example("no", "b")], profile="classic").save(tmp_path)
    assert after_loading() == ["a", "b"]
    (tmp_path / DESCRIPTION).write_text("{")
    os.utime(tmp_path / DESCRIPTION, (1, 1))
    assert after_loading() == ["a", "b"]


def test_a_route_with_one_example_is_learned_with_a_warning(sentences, caplog):
    router = train([*sentences, Example("do you have any vacancies", "jobs")], profile="classic")
    assert router.route("any vacancies?").route == "jobs"
    assert "too few to check a route on: jobs" in caplog.text


def test_requests_like_the_garbage_get_no_route(sentences):
    chat = ["what is the weather", "tell me the weather", "who won the match", "tell me a joke"]
    router = train([*sentences, *(Example(t, "Other") for t in chat)], "en", "other", ["words"])
    assert "Other" not in router.routes
    assert router.route("tell me about the weather").route is None
    assert router.route("my invoice is wrong").route == "billing"


def test_conflicts_go_to_the_majority_and_ties_stay(caplog):
    rows = [("Pay!", "a"), ("pay", "a"), ("pay", "b"), ("fix", "b"), ("fix", "A"), ("", "b")]
    kept = tidied([Example(*row) for row in rows])
    assert sorted((e.text, e.route) for e in kept) == [("Pay!", "a"), ("fix", "a"), ("fix", "b")]
    for warning in ("'Pay!' is a and b", "no words", "Taken as one route: A and a"):
        assert warning in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"garbage": "oos"}, "no example has the garbage label 'oos'"),
        ({"methods": ["magic"]}, "unknown method 'magic'"),
        ({"methods": ["two-pass"]}, "needs a recording of every example"),
        ({"methods": ["meaning"], "profile": "classic"}, "needs the neural profile"),
    ],
)
def test_bad_options_are_named(sentences, options, message):
    with pytest.raises(ValueError, match=message):
        train(sentences, **options)


def test_too_few_and_too_many_routes_are_refused():
    with pytest.raises(ValueError, match="two labels at least"):
        train([Example("pay", "a"), Example("bill", "a")])
    with pytest.raises(ValueError, match="the limit is 1,000"):
        train([Example(f"word{n}", str(n)) for n in range(training.MOST_ROUTES + 1)])


def test_the_language_is_told_from_common_words():
    english, spanish = "I want to pay my bill", "quiero pagar la factura de mi casa"
    assert [language_of([text]) for text in (english, spanish)] == ["en", "es"]
    assert language_of([english, spanish]) == language_of(["ich will zahlen"]) == ""
    assert encoder_for("").multilingual
