import pytest

from idas.routing.encoder.store import SentenceEncoderUnavailableError
from idas.routing.examples import Example
from idas.routing.training import train

OPENINGS = "{}", "hello, {}", "{} please", "good morning, {}", "I am calling because {}"
REQUESTS = {
    "billing": ["my invoice is wrong", "I was charged twice", "I want to pay my invoice"],
    "repairs": ["the heater is broken", "water leaks from the pipe", "my heater makes a noise"],
    "new_orders": ["I want to buy a boiler", "send me a catalogue", "I need to order a radiator"],
}


@pytest.fixture(scope="session")
def sentences():
    return [
        Example(opening.format(text), route)
        for route, texts in REQUESTS.items()
        for text in texts
        for opening in OPENINGS
    ]


@pytest.fixture(scope="session")
def plain_router(sentences):
    """It needs no download for text."""
    return train(sentences, profile="classic")


@pytest.fixture(scope="session")
def neural_router(sentences, missing):
    try:
        return train(sentences)
    except SentenceEncoderUnavailableError:
        missing("needs sentence-transformers/all-mpnet-base-v2 from the hub")
