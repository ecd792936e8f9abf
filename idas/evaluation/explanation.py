"""One picture of why an utterance got its answer: the sound, the alignments, and the scores."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from acoustic.audio import FRAME, RATE, Matrix
from acoustic.graphs import word_list
from acoustic.mixtures import Indices
from acoustic.model import AcousticModel
from acoustic.spectrum import centred_power
from acoustic.topology import SILENCE, Phones, expand
from idas.evaluation.plots import PLAIN
from idas.recognition.evidence import Evidence
from idas.recognition.fusion import Fusion, by_name
from idas.recognition.hearing import Heard
from idas.recognition.opinion import OPINION_FEATURES
from idas.recognition.recognizer import Audio, Recognizer
from idas.recognition.vocabulary import Vocabulary
from lexicon.language import Language
from lexicon.pronunciation import pronounce

_RIVALS = 6
_STAGES = {
    "Preselector": ("preselector",),
    "Mixtures": ("mixtures",),
    "Net": ("network", "spikes"),
    "Second opinion": OPINION_FEATURES,
}
_REST = "Length and prior"


@dataclass(frozen=True)
class _Path:
    phones: Phones
    places: Indices  # Each frame's place among `phones`; -1 before and after.
    scores: Matrix  # Each frame's.


def _path(heard: Heard, phones: Phones, model: AcousticModel) -> _Path | None:
    graph, observation = word_list([phones], model.tying), heard.observation
    if (scores := observation.tied_states) is None:
        scores = observation.scores(model.verifier, graph.used_states)
    if not len(nodes := graph.best_path(scores)[1]):
        return None
    places = np.r_[-1, -1, np.cumsum(expand(phones)[:, 3] == 0) - 1, -1][nodes]
    return _Path(phones, places, scores[np.arange(len(nodes)), graph.states[nodes]])


def _draw_paths(strips: Axes, gap: Axes, paths: dict[str, _Path], language: Language) -> None:
    for row, path in enumerate(paths.values()):
        for place, phone in enumerate(path.phones):
            start, end = (np.flatnonzero(path.places == place)[[0, -1]] + [0, 1]) * FRAME / RATE
            if phone != SILENCE:
                strips.barh(
                    row, end - start, 0.8, start, color="#e5eeff", edgecolor="#1a58c4", lw=0.5
                )
                label = language.symbol(language.units[phone])
                strips.text(
                    (start + end) / 2, row, label, ha="center", va="center", size=8, **PLAIN
                )
    strips.set_yticks(range(len(paths)), list(paths), **PLAIN)
    strips.set_ylim(len(paths) - 0.5, -0.5)
    gap.set(xlabel="Seconds")
    gap.axhline(0, color="grey", lw=0.5)
    if len(paths) > 2:
        (first, a), (second, b) = list(paths.items())[:2]
        lead = a.scores - b.scores
        colours = np.where(lead > 0, "#1a58c4", "#c2571a")
        gap.bar(
            np.arange(len(lead)) * FRAME / RATE, lead, FRAME / RATE, align="edge", color=colours
        )
        gap.set_title(
            f"Frames that favour {first} (up) or {second} (down)", size=9, loc="left", **PLAIN
        )


def _shares(evidence: Evidence, fusion: Fusion) -> dict[str, Matrix]:
    """What each stage adds to each row's score."""
    shares = {}
    for stage, features in _STAGES.items():
        if own := [fusion.choice[f] * evidence.features[f] for f in features if f in fusion.choice]:
            shares[stage] = np.sum(own, axis=0)
    return shares | {_REST: fusion.logits(evidence) - np.sum(list(shares.values()), axis=0)}


def _draw_rivals(axes: Axes, rows: dict[str, int], shares: dict[str, Matrix]) -> None:
    first, height = next(iter(rows.values())), 0.8 / len(shares)
    for place, (stage, scores) in enumerate(shares.items()):
        lead = scores[list(rows.values())] - scores[first]
        axes.barh(np.arange(len(rows)) + (place + 0.5) * height - 0.4, lead, height, label=stage)
    axes.set_yticks(range(len(rows)), list(rows), **PLAIN)
    axes.set(xlabel="Weighted score, against the first", ylim=(len(rows) - 0.5, -0.5))
    axes.axvline(0, color="grey", lw=0.5)
    axes.legend(fontsize=8, frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)


def explain(
    recognizer: Recognizer, audio: Audio, vocabulary: Vocabulary, answer: str = ""
) -> tuple[Figure, str]:
    """The picture, and a sentence that says which stage lost the `answer`, if one did."""
    if not (heard := recognizer.hear(audio)):
        raise ValueError("no speech was heard in the recording")
    calibration, language = recognizer.bundle.calibration, recognizer.language
    evidence, chances = recognizer.pipeline(heard, vocabulary, calibration, recognizer.unlisted, {})
    if not len(chances):
        raise ValueError("no name of the list fits in the recording")
    asked = OPINION_FEATURES[0] in evidence.features
    shares = _shares(evidence, (asked and calibration.second_opinion) or calibration.verified)
    names, _, sure = by_name(evidence, chances)
    rows = [int(np.where(evidence.names == name, chances, -1).argmax()) for name in names]
    texts, listed = (
        [vocabulary.names[name] for name in names],
        vocabulary.number(answer) is not None,
    )
    right = vocabulary.homophones(answer) if listed else []
    rank = next((rank for rank, name in enumerate(names) if name in right), None)
    verdict = f"{texts[0]} came first, at {sure[0]:.0%}."
    if rank:
        losses = {stage: own[rows[0]] - own[rows[rank]] for stage, own in shares.items()}
        culprit = max(losses, key=losses.__getitem__).lower()
        verdict += f" {answer} was number {rank + 1}, and lost most by the {culprit}."
    elif answer and rank is None:
        verdict += f" {answer} {'was lost by the preselector' if listed else 'is not in the list'}."
    wanted = {texts[0]: evidence.phones[rows[0]]}
    if answer and rank is None:
        wanted[answer] = language.encode(pronounce([answer], language)[0][0])
    elif len(rows) > 1:
        wanted[texts[rank or 1]] = evidence.phones[rows[rank or 1]]
    wanted["Free phones"] = heard.phones

    figure = Figure((11, 5.4), layout="constrained")
    panes = figure.subplot_mosaic("ar;br;cr", width_ratios=(5, 2.4), height_ratios=(3, 1.3, 1.3))
    figure.suptitle(verdict, x=0.01, ha="left", **PLAIN)
    levels = 10 * np.log10(centred_power(heard.samples).T + 1e-10)
    seconds = len(heard.samples) / RATE
    panes["a"].imshow(
        levels,
        "Greys",
        vmin=levels.max() - 55,
        origin="lower",
        aspect="auto",
        extent=(0, seconds, 0, RATE / 2),
    )
    panes["a"].set(ylabel="Hz")
    paths = {
        n: p for n, own in wanted.items() if (p := _path(heard, own, recognizer.bundle.acoustic))
    }
    _draw_paths(panes["b"], panes["c"], paths, language)
    for pane in "abc":
        panes[pane].set_xlim(0, seconds)
    shown = sorted({*range(min(_RIVALS, len(rows))), rank or 0})
    _draw_rivals(
        panes["r"], {f"{n + 1}. {texts[n][:24]}, {sure[n]:.0%}": rows[n] for n in shown}, shares
    )
    return figure, verdict
