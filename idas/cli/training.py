"""Commands that train on corpora."""

from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from idas.cli import recipes
from idas.cli.common import (
    TRIALS,
    Commands,
    Options,
    command,
    complain,
    language_for,
    positive,
    recognizer_for,
    show,
    show_json,
    show_records,
)

if TYPE_CHECKING:
    from idas.recognition.training.recipe import Recipe


def _check(recipe: "Recipe", as_json: bool) -> None:
    from idas.recognition.training.check import KINDS, findings
    from idas.recognition.training.material import Material

    material, kind = Material(recipe), None
    for kind, found in groupby(findings(material), lambda finding: finding.kind):
        if not as_json:
            show(f"{KINDS[kind]}:")
        for finding in found:
            show_json(asdict(finding)) if as_json else show(f"  {finding}")
    if not kind and not as_json:
        show(f"Found nothing wrong in {material.corpus.speakers.total():,} recordings.")


def train(options: Options) -> None:
    """Train a model bundle from corpora, or from a TOML recipe.

    Run it again after a stop, and it goes on where it was.
    """
    from idas.recognition.training.trainer import train as run

    recipe = recipes.recipe_for(options)
    with recipes.workers_for(options):
        if options.check:
            return _check(recipe, options.json)
        if not (out := options.out or recipe.out):
            raise ValueError("give --out, the folder for the model")
        summary = run(recipe, out).training
    if options.json:
        return show_json({"model": str(out), **summary})
    show(
        f"Trained on {summary['hours']} hours from {summary['speakers']} speakers. "
        f"Use it with --model {out}"
    )


def experiment(options: Options) -> None:
    """Compare the IDAS paper's training strategies at matched sizes, and write an HTML report."""
    from idas.evaluation import experiment_report as reporting
    from idas.evaluation.experiment import LARGE, SIZES, SMALL, run_experiment
    from idas.evaluation.trials import TrialSet

    recipe = recipes.recipe_for(options, {"sizes": SIZES}, profile="classic", start_from=None)
    trials = [TrialSet.load(folder, recipe.language) for folder in options.trials]
    out = options.out if options.out.suffix else options.out / "report.html"
    with recipes.workers_for(options):
        done = run_experiment(recipe, trials)
    reporting.experiment_report(done).save(out)
    for record in reporting.records(done.results) if options.json else ():
        show_json(record)
    if not options.json:
        for size in (SMALL, LARGE):
            show(f"Errors on a list of {size:,} words")
            show_records(reporting.rates(done, size))
            show("")
        show_records(reporting.claims(done))
        show(f"The report is {out}")


def align(options: Options) -> None:
    """Find each word and phone of a corpus with a model, and write Praat TextGrids."""
    from idas.evaluation.textgrids import write_textgrids
    from idas.recognition.training.check import findings
    from idas.recognition.training.material import Material

    if not (language := language_for(options)):
        raise ValueError("give --language")
    bundle = recognizer_for(options, language).bundle
    recipe = recipes.recipe_for(
        options, language=language, profile=bundle.profile, held_out=[], dev=[]
    )
    with recipes.workers_for(options):
        material = Material(recipe, bundle.acoustic)
        written = write_textgrids(material.aligned, material.language, options.out)
    for finding in findings(material):
        if finding.kind in ("missing_audio", "unaligned"):
            complain(ValueError(finding))
    show(f"Wrote {written:,} TextGrids in {options.out}")


def register(commands: Commands) -> None:
    parser = command(commands, "train", train, "language?", "json", quiet_log=False)
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR")
    add("--profile", choices=("neural", "classic"), help="default: neural")
    add("--check", action="store_true", help="only list what is wrong with the corpora")
    recipes.add_options(parser)
    recipes.add_sizes(parser)
    add("--epochs", type=positive, metavar="N", help="of the neural profile's net")
    add("--start-from", type=Path, metavar="DIR", help="a neural bundle, in any language")
    add("--encoder", type=Path, metavar="DIR", help="a copy of openai/whisper-small")
    recipes.add_method(parser)

    parser = command(commands, "experiment", experiment, "language?", "json", quiet_log=False)
    add = parser.add_argument
    add("--out", type=Path, default=Path("experiment.html"), metavar="FILE.html")
    add("--trials", type=Path, action="append", default=[], help=f"also test on this: {TRIALS}")
    recipes.add_options(parser)
    recipes.add_sizes(parser)

    parser = command(commands, "align", align, "language?", "model", quiet_log=False)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    recipes.add_corpora(parser)
