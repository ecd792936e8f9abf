"""Directory assistance for `benchmarks.load`, whose callers cannot understand speech.

Each question is also sent to them as a datagram, so that they know what to answer.
"""

import os
import socket

import msgspec

from idas import Call, directory_assistance
from idas.telephony.line import Answer, Question
from idas.voice.speech import SILENCE

_OUT, _TO = socket.socket(type=socket.SOCK_DGRAM), ("127.0.0.1", int(os.environ["CALLERS_PORT"]))


async def app(call: Call) -> None:
    line, ask, hang_up = call.line, call.line.ask, call.line.hang_up
    name = getattr(line, "call_id", line.caller)

    def announce(question: Question) -> None:
        told = [listing.phone for listing in call.record.listings]
        asked = question.speech, question.topic, question.item, question.offered, question.pause
        _OUT.sendto(msgspec.json.encode([name, told, *asked]), _TO)

    async def announced(question: Question) -> Answer:
        announce(question)
        return await ask(question)

    async def ended() -> None:
        announce(Question(SILENCE, "end"))
        await hang_up()

    line.ask, line.hang_up = announced, ended  # type: ignore[method-assign]
    await directory_assistance(call)
