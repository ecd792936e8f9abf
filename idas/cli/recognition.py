"""Commands on a plain list of names."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from idas.cli.common import (
    Commands,
    Options,
    command,
    complain,
    positive,
    recognizer_for,
    show,
    show_json,
    show_table,
)

if TYPE_CHECKING:
    from idas.recognition.vocabulary import Vocabulary

_NAMES = "one name a line, or CSV with the columns name and count"


def _vocabulary(options: Options) -> "Vocabulary":
    from idas.recognition.lists import read_names
    from idas.recognition.vocabulary import Vocabulary

    return Vocabulary(read_names(options.names, options.encoding), options.language)


def recognize(options: Options) -> int:
    """Pick the name that each recording says, or spells, from a list."""
    from acoustic.audio import AudioError

    vocabulary, recognizer = _vocabulary(options), recognizer_for(options, options.language)
    recognizer.warm_up(vocabulary, options.spelled)
    status = 0
    for path in options.audio:
        started = time.process_time()
        try:
            result = (recognizer.spell if options.spelled else recognizer.recognize)(
                path, vocabulary, options.top
            )
        except AudioError as error:
            complain(error)
            status = 1
            continue
        seconds = time.process_time() - started
        if options.json:
            candidates = [
                {"name": c.name, "confidence": round(c.confidence, 6)} for c in result.candidates
            ]
            letters = {"letters": result.letters} if options.spelled else {}
            show_json(
                {
                    "audio": path,
                    "candidates": candidates,
                    "accepted": result.accepted,
                    "cpu_seconds": round(seconds, 5),
                }
                | letters
            )
        else:
            verdict = (
                "accepted"
                if result.accepted
                else "needs confirming"
                if result.candidates
                else "no name heard"
            )
            show(f"{path}: {verdict} ({seconds * 1000:.0f} ms)")
            show_table([(" ", f"{c.confidence:6.1%}", c.name) for c in result.candidates])
    return status


def confusability(options: Options) -> None:
    """Measure how alike a list sounds: the phone edits from each entry to its nearest."""
    from lexicon.confusability import nearest

    compiled = _vocabulary(options).compiled
    names, (others, distances) = compiled.names, nearest(compiled.names, compiled.language)
    mean, alike = float(distances.mean()), int((distances == 0).sum())
    if options.json:
        return show_json(
            {"names": len(names), "mean_distance": round(mean, 4), "homophones": alike}
        )
    show(
        f"{len(names):,} names. The nearest other is {mean:.2f} phone edits away on average, and "
        f"{alike:,} have a homophone."
    )
    pairs = dict.fromkeys(
        (int(distances[n]), *sorted((names[n], names[others[n]])))
        for n in distances.argsort(kind="stable")[:20]
    )
    show_table([(" ", *map(str, pair)) for pair in list(pairs)[:10]])


def register(commands: Commands) -> None:
    parser = command(commands, "recognize", recognize, "language", "model", "encoding", "json")
    parser.add_argument("audio", nargs="+", metavar="AUDIO", help="up to 30 s each")
    parser.add_argument("--names", type=Path, required=True, metavar="FILE", help=_NAMES)
    parser.add_argument("--spelled", action="store_true", help="the recordings spell the names")
    parser.add_argument(
        "--top", type=positive, default=5, metavar="N", help="candidates to show (default: 5)"
    )

    parser = command(commands, "confusability", confusability, "language", "encoding", "json")
    parser.add_argument("--names", type=Path, required=True, metavar="FILE", help=_NAMES)
