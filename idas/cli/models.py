"""Commands that change a model, and put it into service."""

import tempfile
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from idas.cli import recipes
from idas.cli.common import (
    TRIALS,
    Commands,
    Options,
    command,
    language_for,
    positive,
    recognizer_for,
    show,
    show_json,
    show_table,
)

if TYPE_CHECKING:
    from idas.evaluation.promotion import Verdict

_SERVED = "A service that runs with --model {} uses it for new calls within seconds."


def calibrate(options: Options) -> None:
    """Refit a model's fusion weights and confidences on trials, and save it as a new bundle."""
    from idas.evaluation.calibration import recalibrated
    from idas.evaluation.trials import TrialSet

    sets = [TrialSet.load(folder, options.language) for folder in options.trials]
    recalibrated(recognizer_for(options, options.language), sets).install(options.out)
    show(f"Use it with --model {options.out}")


def _report(verdict: "Verdict", out: Path, as_json: bool) -> None:
    from idas.evaluation.figures import share

    marks, learned = (verdict.before, verdict.after), verdict.candidate.training["adapted"][-1]
    if as_json:
        return show_json(
            {
                "promoted": verdict.is_better,
                "model": str(out),
                **learned,
                "held_back": len(verdict.before.right),
                "errors": [own.right.count(False) for own in marks],
                "wrongly_accepted": [own.safe.count(False) for own in marks],
                **asdict(verdict.accuracy),
            }
        )
    show(f"Learned from {learned['minutes']} minutes of {learned['speakers']} speakers.")
    show_table(
        [
            (f"{len(verdict.before.right)} held back", "Before", "After", ""),
            (
                "Errors",
                *(share([not x for x in own.right]) for own in marks),
                str(verdict.accuracy),
            ),
            (
                "Wrongly accepted",
                *(share([not x for x in own.safe]) for own in marks),
                str(verdict.safety),
            ),
        ]
    )
    show(
        f"Promoted. {_SERVED.format(out)}"
        if verdict.is_better
        else "Not promoted: nothing changes."
    )


def adapt(options: Options) -> None:
    """Adapt a model to the logged calls or to corpora, and promote it if it tests better."""
    from idas.directory.directory import Directory
    from idas.evaluation import promotion
    from idas.recognition.bundle import check_replaceable

    if not options.db and not options.corpora:
        raise ValueError("give --db, to learn from its calls, or a corpus")
    if not (out := options.out or options.model):
        raise ValueError("give --model, the folder to update, or --out")
    check_replaceable(out)
    with ExitStack() as stack:
        language, questions = language_for(options), []
        if options.db:
            directory = stack.enter_context(Directory(options.db))
            language = language or directory.language.code
            # Callers' speech must not outlast the log, so none of this goes into the cache.
            options.work = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=options.work)))
            questions = promotion.from_calls(directory, options.work)
            options.corpora.append(options.work / "manifest.csv")
            options.held_out = options.held_out or []
        if not language:
            raise ValueError("give --language")
        current = recognizer_for(options, language)
        profile = current.bundle.profile
        usual = {"sizes": promotion.SIZES[profile], "line": promotion.LINE}
        recipe = recipes.recipe_for(options, usual, language=language, profile=profile)
        with recipes.workers_for(options):
            verdict = promotion.try_adapting(current, recipe, questions)
    if verdict.is_better:
        if not (out.exists() and any(out.iterdir())):
            current.bundle.install(out)  # To roll back to.
        verdict.candidate.install(out)
    _report(verdict, out, options.json)


def deploy(options: Options) -> None:
    """Put a model into the folder that a service runs from, and keep the old one to go back to."""
    from idas.recognition.bundle import language_of

    if not (language := language_for(options)):
        raise ValueError("give --model, or --language for a model that ships with idas")
    if (served := language_of(options.folder)) not in (None, language):
        raise ValueError(
            f"{options.folder} has a model for {served}, and this one is for {language}"
        )
    recognizer_for(options, language).bundle.install(options.folder)
    show(_SERVED.format(options.folder))


def rollback(options: Options) -> None:
    """Put back the model that a folder had before."""
    from idas.recognition.bundle import Bundle
    from idas.recognition.versions import earlier_versions, roll_back

    for last in earlier_versions(options.folder)[-1:]:
        Bundle.load(last)
    show(f"Rolled back. The withdrawn model is in {roll_back(options.folder)}.")
    show(_SERVED.format(options.folder))


def register(commands: Commands) -> None:
    parser = command(commands, "calibrate", calibrate, "language", "model")
    parser.add_argument("trials", nargs="+", type=Path, metavar="TRIALS", help=TRIALS)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")

    parser = command(commands, "adapt", adapt, "db?", "language?", "model", "json", quiet_log=False)
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="to promote into (default: --model)"
    )
    recipes.add_options(parser, "*")
    parser.add_argument("--epochs", type=positive, metavar="N", help="of the neural profile's net")

    for run, shared in ((deploy, ("language?", "model")), (rollback, ())):
        parser = command(commands, run.__name__, run, *shared)
        parser.add_argument("folder", type=Path, metavar="DIR", help="the service's --model")
