"""A caller played from audio files, who gives every item and agrees to every confirmation."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from acoustic.audio import read_audio
from idas.desk.records import CallRecord
from idas.dialogue.assistance import directory_assistance
from idas.dialogue.service import Service
from idas.directory.directory import Directory
from idas.recognition.recognizer import Recognizer
from idas.telephony.line import HangUp, Question
from idas.telephony.scripted import Move, ScriptedLine
from lexicon.phrases import load_phrases


def place_call(
    directory: Directory, recognizer: Recognizer, **recordings: str | Path
) -> CallRecord:
    """Recordings go by item: `city`, then `surname` and `first_name`, or `company`."""
    if set(recordings) - {"city", "surname", "first_name", "company"} or (
        "surname" in recordings
    ) == ("company" in recordings):
        raise ValueError("a call needs a recording of either a surname or a company")
    audio: Mapping[str, Move] = {item: read_audio(path) for item, path in recordings.items()}
    if recognizer.pipeline.opinion:
        _ = recognizer.pipeline.opinion.loading
    service = Service(recognizer, directory)
    prompts, yes = service.prompts, load_phrases(recognizer.language).yes[0]
    kind = "company" if "company" in audio else "person"

    def move(question: Question) -> Move:
        if question.topic == "say":
            return audio.get(question.item, prompts.commands["unknown"][0])
        if question.topic in ("next", "record") or (
            question.topic == "confirm" and not question.offered
        ):
            raise HangUp
        known = {"kind": prompts.answers[kind][0], "confirm": yes}
        return known.get(question.topic, prompts.commands["unknown"][0])

    with service.workers:
        return asyncio.run(service.answer(ScriptedLine(move), directory_assistance))
