"""The report of `idas experiment`: each of the paper's claims, beside what came out here."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from acoustic.audio import RATE
from idas.evaluation import plots
from idas.evaluation.experiment import BASELINE, LARGE, SMALL, TEST, TRAINING, Experiment, Result
from idas.evaluation.figures import Paired, share
from idas.evaluation.report import Report

_PAPER = {
    (SMALL, BASELINE): "8.32%",
    (SMALL, "CD-C, distance D"): "9.56%",
    (LARGE, BASELINE): "23.1%",
    (LARGE, "CD-SC"): "25.4%",
    (LARGE, "CI-C"): "34.7%",
}


@dataclass(frozen=True)
class _Claim:
    """That `better` makes fewer errors than `worse`, by these shares if the paper gives them."""

    title: str
    better: str
    worse: str
    size: int = SMALL
    training: str = ""
    test: str = ""


_CLAIMS = (
    _Claim("CD-C over CI-C", BASELINE, "CI-C", LARGE, test="33%"),
    _Claim("CD-C over CD-SC", BASELINE, "CD-SC", LARGE, test="9%"),
    _Claim("D′ over D", BASELINE, "CD-C, distance D", test="13%"),
    _Claim("Iterative over single", "CD-C, iterative clustering", BASELINE, SMALL, "18%", "7%"),
    _Claim(
        "Proportional over equal",
        "CD-C, proportional mixtures",
        "CD-C, equal mixtures",
        test="better",
    ),
    _Claim(
        "Entropy over proportional",
        BASELINE,
        "CD-C, proportional mixtures",
        SMALL,
        "27.7%",
        "no difference",
    ),
    _Claim("The same, for CI-C", "CI-C", "CI-C, proportional mixtures", SMALL, "8%", "3.5%"),
)


def _errors(hits: list[bool]) -> str:
    return share([not hit for hit in hits])


def rates(experiment: Experiment, size: int) -> list[dict[str, str]]:
    return [
        {
            "Models": result.name,
            "States": str(result.states),
            "Gaussians": f"{result.gaussians:,}",
            "Parameters": f"{result.parameters:,}",
            **{name: _errors(hits) for name, hits in result.hits[size].items()},
            "The paper": _PAPER.get((size, result.name), ""),
        }
        for result in experiment.results
        if size in result.hits
    ]


def _change(before: list[bool], after: list[bool]) -> str:
    fewer = 1 - after.count(False) / before.count(False) if False in before else np.nan
    return f"{fewer:z.0%}, {Paired.of(before, after)}".removeprefix("nan%, ")


def claims(experiment: Experiment) -> list[dict[str, str]]:
    results, rows = {result.name: result for result in experiment.results}, []
    for claim in _CLAIMS:
        better, worse = (results[name].hits[claim.size] for name in (claim.better, claim.worse))
        paper = (
            f"{side}: {own}"
            for side, own in ((TRAINING, claim.training), (TEST, claim.test))
            if own
        )
        changes = {
            name: _change(worse[name], better[name]) if name in better else ""
            for name in results[BASELINE].hits[SMALL]
        }
        rows.append({"Errors saved by": claim.title, "The paper": "; ".join(paper), **changes})
    return rows


def records(results: list[Result]) -> Iterator[dict[str, Any]]:
    for result in results:
        for size, sets in result.hits.items():
            yield {
                **{
                    key: getattr(result, key)
                    for key in ("name", "states", "gaussians", "parameters")
                },
                "list": size,
                "errors": {name: 1 - float(np.mean(hits)) for name, hits in sets.items()},
                "words": {name: len(hits) for name, hits in sets.items()},
            }


def experiment_report(experiment: Experiment) -> Report:
    report, material, results = (
        Report("Training strategies"),
        experiment.material,
        experiment.results,
    )
    counts = ", ".join(f"{name} {len(hits)}" for name, hits in results[0].hits[SMALL].items())
    report.text(
        f"{material.training.samples / RATE / 3600:.1f} hours of {material.language.name} from "
        f"{len(material.training.speakers)} speakers. Training words are clips that the models "
        "were trained on. Test words are cut in the same way from "
        f"{len(material.checking.speakers)} other speakers. Words in each set: {counts}. "
        "Brackets hold 95% intervals. The baseline, "
        f"{BASELINE}, has the distance D′, single-mixture clustering and entropy splits."
    )
    report.heading("The paper's claims")
    report.text(
        "Each cell has the share of errors saved, then McNemar's exact test on the words gained "
        "and lost. No correction is made for the number of tests, nor for a spoken word that "
        "comes twice, through different lines."
    )
    report.table(claims(experiment))
    for size in (SMALL, LARGE):
        title = f"Errors on a list of {size:,} words"
        report.heading(title)
        report.table(rates(experiment, size))
        systems = {result.name: result.hits[size] for result in results if size in result.hits}
        report.picture(plots.error_rates(title, systems), title)
    report.text(
        "The paper's speech was Spanish words said alone on real calls, so compare its order and "
        "its differences, rather than its rates."
    )
    report.heading("Likelihood")
    title = "Log-likelihood a frame, before each pass"
    lines = {r.name: r.curve[:, 1] for r in results if not r.name.endswith("SC")}
    report.picture(plots.curves(title, "Pass", "", lines), title)
    return report
