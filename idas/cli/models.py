"""Commands that train, calibrate and measure a model."""

import os
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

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

_TRIALS = (
    "a folder with trials.csv (path, answer, and optionally speaker and homophones) and names.txt"
)


def train(options: Options) -> None:
    """Train a model bundle from CSV manifests with the columns path, text and speaker.

    Run it again after a stop, and it goes on where it was.
    """
    from joblib import parallel_config

    from idas.recognition.training.recipe import SIZES, Recipe
    from idas.recognition.training.trainer import train as run

    if options.profile == "neural" and not find_spec("torch"):
        raise ValueError(
            "training the neural profile needs PyTorch: install idas with the extra [train], or "
            "use --profile classic"
        )
    chosen = {name: value for name in ("excerpts", "epochs") if (value := getattr(options, name))}
    sizes = replace(SIZES[options.profile], **chosen)
    recipe = Recipe(
        options.manifests,
        options.language,
        options.profile,
        sizes,
        options.noise,
        options.held_out,
        options.start_from,
        options.encoder,
    )
    with parallel_config(n_jobs=options.jobs):
        bundle = run(recipe, options.out)
    if options.json:
        return show_json({"model": str(options.out), **bundle.training})
    show(
        f"Trained on {bundle.training['hours']} hours from {bundle.training['speakers']} "
        f"speakers. Use it with --model {options.out}"
    )


def calibrate(options: Options) -> None:
    """Refit a model's fusion weights and confidences on trials, and save it as a new bundle."""
    from idas.evaluation.calibration import recalibrated
    from idas.evaluation.trials import TrialSet

    sets = [TrialSet.load(folder, options.language) for folder in options.trials]
    recalibrated(recognizer_for(options, options.language), sets).install(options.out)
    show(f"Use it with --model {options.out}")


def evaluate(options: Options) -> None:
    """Measure accuracy on trial sets; or, with the word `calls`, run simulated callers.

    `idas evaluate calls FOLDER --db DB` takes FOLDER/callers.csv, which docs/results.md describes.
    """
    from idas.evaluation.figures import measure
    from idas.evaluation.trials import TrialSet

    if str(options.trials[0]) == "calls":
        return _field_test(options)
    recognizer, rows = recognizer_for(options, options.language), []
    for folder in options.trials:
        figures = measure(recognizer, TrialSet.load(folder, options.language), options.spelled)
        rows.append(figures.row())
        if options.json:
            show_json(vars(figures))
    if not options.json:
        show_table([figures.HEADER, *rows])


def _field_test(options: Options) -> None:
    from idas.directory.directory import Directory
    from idas.evaluation.caller import read_callers
    from idas.evaluation.field_test import field_test, table

    if not options.db or len(options.trials) != 2:
        raise ValueError("use it as: idas evaluate calls FOLDER --db DB --language L")
    with Directory(options.db) as directory:
        reports = field_test(
            recognizer_for(options, options.language), directory, read_callers(options.trials[1])
        )
    for report in reports:
        if options.json:
            show_json(vars(report))
        else:
            show_table(table(report))
            show("")


def register(commands: Commands) -> None:
    parser = command(commands, "train", train, "language", "json", quiet_log=False)
    parser.add_argument("manifests", nargs="+", type=Path, metavar="MANIFEST")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--profile", choices=("neural", "classic"), default="neural")
    parser.add_argument("--jobs", type=positive, default=os.cpu_count(), metavar="N")
    parser.add_argument(
        "--noise",
        type=Path,
        action="append",
        default=[],
        metavar="MANIFEST",
        help="recordings of noise to mix in",
    )
    parser.add_argument(
        "--held-out",
        action="append",
        metavar="SPEAKER",
        help="calibrate on this speaker (default: one in ten)",
    )
    parser.add_argument(
        "--excerpts", type=positive, metavar="N", help="the most clips to cut from the recordings"
    )
    parser.add_argument("--epochs", type=positive, metavar="N")
    parser.add_argument(
        "--start-from",
        type=Path,
        metavar="DIR",
        help="a neural bundle, in any language, to go on from",
    )
    parser.add_argument(
        "--encoder", type=Path, metavar="DIR", help="a copy of openai/whisper-small"
    )

    parser = command(commands, "calibrate", calibrate, "language", "model")
    parser.add_argument("trials", nargs="+", type=Path, metavar="TRIALS", help=_TRIALS)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")

    parser = command(commands, "evaluate", evaluate, "language", "model", "db?", "json")
    parser.add_argument("trials", nargs="+", type=Path, metavar="TRIALS", help=_TRIALS)
    parser.add_argument("--spelled", action="store_true")
