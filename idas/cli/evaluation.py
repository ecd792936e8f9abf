"""Commands that measure a model, and look into it."""

from pathlib import Path
from typing import Any

from idas.cli import switchboard
from idas.cli.common import (
    NAMES,
    TRIALS,
    Commands,
    Options,
    command,
    language_for,
    positive,
    recognizer_for,
    show,
    show_json,
    show_records,
    show_table,
)
from idas.cli.recognition import vocabulary_for


def _trials(options: Options) -> None:
    from idas.evaluation.figures import Figures, Paired
    from idas.evaluation.outcomes import errors_by, outcomes
    from idas.evaluation.trials import TrialSet
    from idas.recognition.recognizer import Recognizer

    sets = [TrialSet.load(folder, options.language) for folder in options.trials]
    own = recognizer_for(options, options.language)
    models = {own.folder.name: own}
    if against := options.against:
        profile, folder = (against, None) if against in ("neural", "classic") else (None, against)
        other = Recognizer(options.language, profile, folder, options.encoder)
        models[str(other.folder) if other.folder.name in models else other.folder.name] = other
    if options.report:
        from idas.evaluation.report import Report
        from idas.evaluation.trial_report import add_trials

        report = Report(f"Trials of {' and '.join(models)}")
    rows, verdicts = [], []
    for trials in sets:
        results = {name: outcomes(model, trials, options.spelled) for name, model in models.items()}
        first, *others = ([outcome.right for outcome in found] for found in results.values())
        lines = []
        for name, found in results.items():
            figures = Figures.of(trials.name, found, options.top)
            rows.append({"Model": name} if against else {})
            rows[-1] |= figures.cells()
            errors = {
                f"errors_by_{title}": {
                    group: count
                    for group, members in errors_by(found, key).items()
                    if (count := sum(not outcome.right for outcome in members))
                }
                for title, key in (("speaker", "speaker"), ("name", "answer"))
            }
            lines.append({"model": name} | vars(figures) | errors)
        for second in others:
            verdicts.append(
                f"On {trials.name}, the first model: {(test := Paired.of(second, first))}"
            )
            lines[0] |= {"against": lines[1], "paired": vars(test)}
        if options.json:
            show_json(lines[0])
        if options.report:
            add_trials(report, own, trials, results, options.spelled, options.top)
    if options.report:
        report.save(options.report)
    if not options.json:
        show_records(rows)
        for line in verdicts + [f"The report is {options.report}"] * bool(options.report):
            show(line)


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


def evaluate(options: Options) -> None:
    """Measure accuracy on trial sets, or run simulated callers.

    `idas evaluate calls FOLDER --db DB` plays those of directory assistance, and
    `idas evaluate switchboard FOLDER --db DB` those of the switchboard.
    """
    kinds = {"calls": _field_test, "switchboard": switchboard.evaluate}
    kinds.get(str(options.trials[0]), _trials)(options)


def explain(options: Options) -> None:
    """Draw why a recording got its answer: the spectrogram, the alignments, the rivals' scores."""
    from idas.evaluation.explanation import explain as draw

    recognizer = recognizer_for(options, options.language)
    figure, verdict = draw(recognizer, options.audio, vocabulary_for(options), options.answer)
    figure.savefig(options.out, dpi=130)
    show(f"{verdict} The picture is {options.out}")


def inspect(options: Options) -> None:
    """Look into a model: its sizes, its likelihood curves, and which contexts were tied."""
    from idas.evaluation.model_report import model_report, summary, tied_states
    from idas.recognition.bundle import PROFILES, SHIPPED, Bundle

    if not (language := language_for(options)):
        raise ValueError("give --model, or --language for a model that ships with idas")
    folder = options.model or SHIPPED / f"{language}-{options.profile or PROFILES[0]}"
    bundle = Bundle.load(folder)
    report = (
        model_report(bundle, folder.name, options.phone)
        if options.report or options.phone
        else None
    )
    if report and options.report:
        report.save(options.report)
    states = tied_states(bundle)
    if options.json:
        return show_json(summary(bundle) | {"tied_states": states, "training": bundle.training})
    show_table([(key.replace("_", " ").capitalize(), str(v)) for key, v in summary(bundle).items()])
    show_records([state for state in states if state["phone"] in options.phone])
    if options.report:
        show(f"The report is {options.report}")


def register(commands: Commands) -> None:
    report: dict[str, Any] = {
        "type": Path,
        "metavar": "FILE.html",
        "help": "write a report with plots",
    }
    add = command(
        commands, "evaluate", evaluate, "language", "model", "db?", "json", quiet_log=False
    ).add_argument
    add("trials", nargs="+", type=Path, metavar="TRIALS", help=TRIALS)
    add("--spelled", action="store_true", help="the recordings spell the names")
    add("--top", type=positive, default=10, metavar="N", help="the N of top-N (default: 10)")
    add("--against", metavar="MODEL", help="a bundle to compare with; or neural or classic")
    add("--report", **report)

    add = command(commands, "explain", explain, "language", "model", "encoding").add_argument
    add("audio", type=Path, metavar="AUDIO")
    add("--names", type=Path, required=True, metavar="FILE", help=NAMES)
    add("--answer", default="", metavar="NAME", help="what was really said")
    add("--out", type=Path, required=True, metavar="FILE.png")

    add = command(commands, "inspect", inspect, "language?", "model", "json").add_argument
    add("--phone", action="append", default=[], help="show this phone's states and contexts")
    add("--report", **report)
