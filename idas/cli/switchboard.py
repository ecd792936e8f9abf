"""The switchboard's commands: asking it, teaching its grammar, and measuring it."""

import gc
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from idas.cli.common import (
    Commands,
    Options,
    command,
    positive,
    recognizer_for,
    show,
    show_json,
    show_table,
)

if TYPE_CHECKING:
    from idas.switchboard.conversation import Reply

_AUDIO = (
    ".wav", ".flac", ".ogg", ".opus", ".mp3", ".m4a", ".aif", ".aiff", ".au", ".sph",
    ".gsm", ".ulaw", ".alaw", ".ul", ".al",
)  # fmt: skip


def _turn(text: str) -> str | Path:
    """A mistyped file's name must not be taken for a request, nor a request for a file."""
    path = Path(text)
    is_file = os.path.isfile(text) and (path.suffix or os.sep in text)
    return path if is_file or path.suffix.lower() in _AUDIO else text


def show_reply(reply: "Reply", heard: str, as_json: bool) -> None:
    if as_json:
        listings = list(map(asdict, reply.listings))
        show_json(
            {"reply": reply.text, "action": reply.action, "listings": listings, "heard": heard}
        )
    else:
        show(f"Caller: {heard or '(silence)'}\nSystem: {reply.text} [{reply.action}]")


def ask(options: Options) -> None:
    """Talk to the switchboard. Each turn is text or an audio file; "" is a silence."""
    gc.disable()  # Loading the lists makes many objects, and no garbage.
    from acoustic.audio import RATE, read_audio
    from idas.directory.directory import Directory
    from idas.switchboard.conversation import Conversation
    from idas.switchboard.learning import with_counts
    from idas.switchboard.typed import check_text

    turns = list(map(_turn, options.turns))
    moves = [(read_audio(t), RATE) if isinstance(t, Path) else check_text(t) for t in turns]
    with Directory(options.db) as directory:
        language = directory.language
        if options.language not in (None, language.code):
            raise ValueError(f"the directory's language is {language.code}, not {options.language}")
        grammar = with_counts(language, options.grammar)
        spoken = any(isinstance(turn, Path) for turn in turns)
        recognizer = recognizer_for(options, language.code) if spoken else None
        conversation = Conversation(directory, recognizer, grammar)
        gc.freeze()
        gc.enable()
        for turn, move in zip(turns, moves, strict=True):
            reply = conversation.ask(move)
            typed = isinstance(turn, str)
            show_reply(reply, str(turn) if typed else conversation.heard, options.json)
    gc.freeze()  # Or Python would walk every name once more as it exits.


def learn_grammar(options: Options) -> None:
    """Re-estimate the switchboard grammar's probabilities from the logged calls."""
    from idas.desk.log import CallLog
    from idas.directory.directory import Directory
    from idas.progress import progress
    from idas.switchboard.grammar import load_grammar
    from idas.switchboard.learning import reestimated, requests_in, save_counts
    from idas.switchboard.roster import roster_of

    with Directory(options.db) as directory:
        calls = CallLog(directory.engine).recent(options.limit, outcome="answered")
        if not (turns := [turn for call in calls for turn in requests_in(call)]):
            raise ValueError("the log has no answered switchboard calls to learn from")
        grammar, roster = load_grammar(directory.language), roster_of(directory)
        save_counts(reestimated(grammar, roster, progress(turns, "Turns", len(turns))), options.out)
    show(f"Learned from {len(turns):,} turns. Use it with --grammar {options.out}")


def evaluate(options: Options) -> None:
    """`idas evaluate switchboard FOLDER...`, where each folder has a `callers.csv`."""
    from idas.directory.directory import Directory
    from idas.evaluation.switchboard import trial
    from idas.evaluation.switchboard_caller import read_callers

    if not options.db or len(options.trials) < 2:
        raise ValueError("evaluating the switchboard needs --db and a folder with callers.csv")
    sets = [(folder, read_callers(folder)) for folder in options.trials[1:]]
    with Directory(options.db) as directory:
        recognizer = recognizer_for(options, options.language or directory.language.code)
        for folder, callers in sets:
            report = trial(recognizer, directory, callers)
            if options.json:
                show_json({"set": str(folder), **report.figures()})
            else:
                show_table([(str(folder), ""), *report.table()])


def register(commands: Commands) -> None:
    parser = command(commands, "ask", ask, "db", "language?", "model", "json")
    parser.add_argument("turns", nargs="+", metavar="TURN")
    parser.add_argument("--grammar", type=Path, metavar="FILE", help="from `idas learn-grammar`")

    parser = command(commands, "learn-grammar", learn_grammar, "db")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE")
    parser.add_argument(
        "--limit", type=positive, default=20_000, metavar="N", help="of the latest calls"
    )
