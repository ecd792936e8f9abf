"""The report of `idas inspect`: how a model was trained, and what it tied."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from acoustic.mixtures import Indices
from acoustic.topology import POSITIONS, SILENCE
from idas.evaluation import plots
from idas.evaluation.report import Report
from idas.recognition.bundle import Bundle
from lexicon.language import Language, load_language

_HALVES = "first", "second"
_PAUSE = "pause"


def _symbols(language: Language) -> list[str]:
    return [_PAUSE, *map(language.symbol, language.phones)]


def _neighbours(table: Indices, state: int, symbols: Sequence[str]) -> str:
    """The rows of `table` that are mostly that state's."""
    return " ".join(
        symbols[row] for row in np.flatnonzero((table == state).mean(axis=1) >= 0.5).tolist()
    )


def tied_states(bundle: Bundle) -> list[dict[str, Any]]:
    tying, symbols = bundle.acoustic.tying, _symbols(load_language(bundle.language))
    sizes = np.diff(bundle.acoustic.mixtures.offsets)
    return [
        {
            "phone": symbols[phone],
            "half": _HALVES[position],
            "state": int(state),
            "gaussians": int(sizes[state]),
            "contexts": int((table == state).sum()),
            "after": _neighbours(table, state, symbols),
            "before": _neighbours(table.T, state, symbols),
        }
        for phone, position in np.ndindex(len(tying), POSITIONS)
        if phone != SILENCE
        for table in [tying[:, phone, :, position].astype(np.int64)]
        for state in np.unique(table)
    ]


def summary(bundle: Bundle) -> dict[str, Any]:
    model, trained = bundle.acoustic, bundle.training
    return {
        "language": bundle.language,
        "profile": bundle.profile,
        **{key: trained[key] for key in ("hours", "speakers", "seed") if key in trained},
        **trained.get("method", {}),
        "states": model.mixtures.states,
        "gaussians": len(model.mixtures.weights),
        "verifier_parameters": model.verifier.parameters,
        "times_adapted": len(trained.get("adapted", ())),
    }


def _curves(report: Report, curves: dict[str, Any]) -> None:
    report.heading("Training")
    if not curves:
        return report.text("This bundle holds no record of its training passes.")
    gaussians, likelihoods = np.array(curves["likelihoods"]).T
    title = "Log-likelihood a frame, before each pass"
    report.picture(plots.curves(title, "Pass", "", {"": likelihoods}), title)
    report.picture(plots.curves("Gaussians", "Pass", "", {"": gaussians}), "Gaussians in each pass")
    if "losses" in curves:
        report.picture(plots.curves("The net's loss", "Epoch", "", {"": curves["losses"]}), "Loss")


def _sizes(report: Report, states: list[dict[str, Any]]) -> None:
    report.heading("Mixtures")
    sizes = [state["gaussians"] for state in states]
    figure, axes = plots.canvas("Gaussians in a state, silence aside", "Gaussians", "States")
    axes.bar(*np.unique(sizes, return_counts=True))
    report.picture(figure, "How many states have each number of Gaussians")
    phones, counts = np.unique([state["phone"] for state in states], return_counts=True)
    order = np.argsort(-counts, kind="stable")
    figure, axes = plots.canvas("States of each phone", y="States")
    axes.bar(range(len(order)), counts[order])
    axes.set_xticks(range(len(order)), phones[order], fontsize=7, rotation=90, **plots.PLAIN)
    report.picture(figure, "How many states each phone has")


def model_report(bundle: Bundle, name: str, phones: Sequence[str] = ()) -> Report:
    """`phones` get a map of their contexts; by default, the one with the most states does."""
    report, states = Report(f"The model {name}"), tied_states(bundle)
    language = load_language(bundle.language)
    symbols, owners = _symbols(language), [state["phone"] for state in states]
    if unknown := [phone for phone in phones if phone not in owners]:
        raise ValueError(f"there is no phone {unknown[0]!r}: choose from {' '.join(symbols[1:])}")
    report.table([{"Setting": key, "Value": value} for key, value in summary(bundle).items()])
    _curves(report, bundle.training.get("curves", {}))
    _sizes(report, states)
    report.heading("Which contexts were tied")
    report.text("A colour is a state. A context that training never heard goes by one neighbour.")
    for phone in phones or [max(symbols, key=owners.count)]:
        for position, half in enumerate(_HALVES):
            table = bundle.acoustic.tying[:, symbols.index(phone), :, position]
            title = f"The {half} half of {phone}: {len(np.unique(table))} states"
            figure, axes = plots.grid(title, "Next phone", "Phone before", symbols, symbols)
            axes.imshow(table - table.min(), cmap="turbo" if np.ptp(table) >= 20 else "tab20")
            report.picture(figure, title)
    report.text("After and before name the neighbours with which a state has most contexts.")
    for phone in symbols[1:]:
        own = [{k.capitalize(): v for k, v in s.items()} for s in states if s["phone"] == phone]
        report.table(own, f"{phone}: {len(own)} states")
    return report
