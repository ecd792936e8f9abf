"""Commands on a plain list of names."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from idas.cli.common import (
    NAMES,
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


def vocabulary_for(options: Options) -> "Vocabulary":
    from idas.recognition.lists import read_names
    from idas.recognition.vocabulary import Vocabulary

    return Vocabulary(read_names(options.names, options.encoding), options.language)


def recognize(options: Options) -> int:
    """Pick the name that each recording says, or spells, from a list."""
    from acoustic.audio import AudioError

    vocabulary, recognizer = vocabulary_for(options), recognizer_for(options, options.language)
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
    from lexicon.confusability import PAPER, measure

    compiled = vocabulary_for(options).compiled
    found = measure(compiled.names, compiled.language)
    mean, alike = found.mean_distance, sum(map(len, found.homophones))
    if options.json:
        return show_json(
            {
                "names": len(compiled.names),
                "mean_distance": round(mean, 4),
                "mean_phones": round(found.mean_phones, 2),
                "homophones": alike,
                "homophone_groups": found.homophones,
                "worst_pairs": [vars(pair) for pair in found.pairs[: options.top]],
            }
        )
    show(
        f"{len(compiled.names):,} names of {found.mean_phones:.1f} phones. The nearest other is "
        f"{mean:.2f} phone edits away on average."
    )
    show(f"The IDAS paper's lists: {', '.join(f'{name} {own}' for name, own in PAPER.items())}.")
    show(f"\n{alike:,} have a homophone{':' if alike else '.'}")
    for group in found.homophones[: options.top]:
        show(f"  {', '.join(group)}")
    show("\nThe closest pairs that do not sound the same, with their edits and phones:")
    show_table([(" ", *p.names, f"{p.edits} in {p.phones}") for p in found.pairs[: options.top]])


def register(commands: Commands) -> None:
    parser = command(commands, "recognize", recognize, "language", "model", "encoding", "json")
    parser.add_argument("audio", nargs="+", metavar="AUDIO", help="up to 30 s each")
    parser.add_argument("--names", type=Path, required=True, metavar="FILE", help=NAMES)
    parser.add_argument("--spelled", action="store_true", help="the recordings spell the names")
    parser.add_argument(
        "--top", type=positive, default=5, metavar="N", help="candidates to show (default: 5)"
    )

    parser = command(commands, "confusability", confusability, "language", "encoding", "json")
    parser.add_argument("--names", type=Path, required=True, metavar="FILE", help=NAMES)
    parser.add_argument("--top", type=positive, default=10, metavar="N", help="examples to show")
