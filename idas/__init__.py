"""idas: telephone directory assistance. `docs/python.md` describes the names below."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from idas.dialogue.assistance import directory_assistance as directory_assistance
    from idas.dialogue.call import Call as Call
    from idas.dialogue.recorded_caller import place_call as place_call
    from idas.dialogue.service import Service as Service
    from idas.directory.directory import Directory as Directory
    from idas.directory.imports import import_files as import_files
    from idas.recognition.recognizer import Recognizer as Recognizer
    from idas.recognition.vocabulary import Vocabulary as Vocabulary
    from idas.routing.router import Router as Router
    from idas.switchboard.conversation import Conversation as Conversation
    from idas.telephony.scripted import Keys as Keys
    from idas.telephony.scripted import ScriptedLine as ScriptedLine

# Imported on first use, so that a command loads only what it needs.
_MODULES = {
    "Call": "dialogue.call",
    "Conversation": "switchboard.conversation",
    "Directory": "directory.directory",
    "Keys": "telephony.scripted",
    "Recognizer": "recognition.recognizer",
    "Router": "routing.router",
    "ScriptedLine": "telephony.scripted",
    "Service": "dialogue.service",
    "Vocabulary": "recognition.vocabulary",
    "directory_assistance": "dialogue.assistance",
    "import_files": "directory.imports",
    "place_call": "dialogue.recorded_caller",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'idas' has no attribute {name!r}")
    return getattr(import_module(f"idas.{_MODULES[name]}"), name)
