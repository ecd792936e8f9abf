"""The report of `idas evaluate`: how one model, or two, did on a set of trials."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from idas.evaluation import plots
from idas.evaluation.explanation import explain
from idas.evaluation.figures import Figures, Paired, share
from idas.evaluation.outcomes import Outcome, errors_by
from idas.evaluation.report import Report
from idas.evaluation.trials import TrialSet
from idas.recognition.recognizer import Recognizer
from lexicon.costs import count_edits
from lexicon.language import Language

Results = Mapping[str, Sequence[Outcome]]  # By model; the one that is being measured comes first.
_EXPLAINED, _COMMONEST = 3, 10
_NOTHING = "∅"


def _error_tables(report: Report, outcomes: Sequence[Outcome]) -> None:
    report.heading("Errors by speaker and by name", 3)
    speakers = [
        {
            "Speaker": name or "unknown",
            "Trials": len(own),
            "Errors": share([not o.right for o in own]),
        }
        for name, own in errors_by(outcomes, "speaker").items()
    ]
    report.table(speakers, f"{len(speakers)} speakers" * (len(speakers) > _COMMONEST))
    names = [
        {
            "Name": name,
            "Errors": f"{len(wrong)} of {len(own)}",
            "Heard as": ", ".join(dict.fromkeys(o.best or "nothing" for o in wrong)),
            "Its rank": ", ".join(str(o.rank or "-") for o in wrong),
            "Recordings": ", ".join(o.trial.path.name for o in wrong),
        }
        for name, own in errors_by(outcomes, "answer").items()
        if (wrong := [o for o in own if not o.right])
    ]
    report.table(names, f"{len(names)} names that were missed" * (len(names) > _COMMONEST))


def _confusions(
    report: Report, outcomes: Sequence[Outcome], language: Language, spelled: bool
) -> None:
    symbols = list(language.letters) if spelled else list(map(language.symbol, language.units))
    counts, labels = np.zeros((len(symbols) + 1, len(symbols) + 1)), [*symbols, _NOTHING]
    count_edits(((o.said, o.heard) for o in outcomes), counts)
    title, first = ("Letters", 0) if spelled else ("Phones", 1)
    report.heading(f"{title} that are confused", 3)
    report.text(f"What the free loop heard, before any list. {_NOTHING} is nothing.")
    report.picture(plots.confusions(title, counts[first:, first:], labels[first:]), "Confusions")
    pairs = Counter(
        {(a, b): counts[a, b] for a, b in np.ndindex(len(symbols), len(symbols)) if a != b}
    )
    common = [
        f"{labels[a]} as {labels[b]} ({n:.0f})" for (a, b), n in pairs.most_common(_COMMONEST) if n
    ]
    report.text(f"The commonest: {', '.join(common) or 'none'}.")


def add_trials(
    report: Report,
    recognizer: Recognizer,
    trials: TrialSet,
    results: Results,
    spelled: bool,
    top: int,
) -> None:
    figures = {model: Figures.of(model, outcomes, top) for model, outcomes in results.items()}
    models, outcomes = list(results), next(iter(results.values()))
    report.heading(
        f"{trials.name}: {len(outcomes)} trials, {len(trials.vocabulary.names):,} entries"
    )
    report.table([own.cells("Model") for own in figures.values()])
    if len(results) > 1:
        first, second = ([outcome.right for outcome in own] for own in results.values())
        report.text(f"{models[0]} against {models[1]}: {Paired.of(second, first)}.")
    ranks = {}
    for model, own in results.items():
        named = f"{model}: " * (len(results) > 1)
        ranks[f"{named}shortlist"] = [o.preselected for o in own]
        ranks[f"{named}verified"] = [o.rank for o in own]
    report.picture(plots.inclusion(ranks, Figures.DEPTHS[-1]), "The inclusion curve")
    sure = {m: ([o.confidence for o in own], [o.right for o in own]) for m, own in results.items()}
    report.picture(plots.reliability(sure), "Accuracy against confidence")
    report.heading("Mean CPU time of each stage", 3)
    stages = dict.fromkeys(stage for own in figures.values() for stage in own.stages)
    report.table(
        [
            {"Model": model}
            | {s.capitalize(): f"{own.stages.get(s, 0) * 1000:.1f} ms" for s in stages}
            for model, own in figures.items()
        ]
    )
    _error_tables(report, outcomes)
    _confusions(report, outcomes, recognizer.language, spelled)
    wrong = sorted((o for o in outcomes if not o.right), key=lambda o: -o.confidence)
    if wrong and not spelled:
        report.heading("The surest errors", 3)
        for trial in (outcome.trial for outcome in wrong[:_EXPLAINED]):
            with suppress(ValueError):  # Nothing was heard, so there is nothing to draw.
                report.picture(*explain(recognizer, trial.path, trials.vocabulary, trial.answer))
