from functools import cache

import pytest

from idas import Directory, demo
from idas.switchboard.conversation import Conversation


@pytest.fixture(scope="session")
def staff(tmp_path_factory):
    """The demo's directory in a language."""

    @cache
    def opened(code="en"):
        return Directory(demo.build_staff(tmp_path_factory.mktemp(code), code))

    return opened


@pytest.fixture
def talk(staff):
    """The replies to typed turns, which are separated by bars."""

    def talk(turns, code="en", directory=None):
        conversation = Conversation(directory or staff(code))
        return [conversation.ask(turn) for turn in turns.split("|")]

    return talk
