"""How well a router does on labelled requests: its figures, its confusions, and its reasons."""

import base64
import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from markupsafe import Markup

from acoustic.audio import RATE, Samples
from idas.evaluation.figures import share
from idas.routing.examples import Example
from idas.routing.router import Decision, Reason, Router

NO_ROUTE = "(no route)"
_PLOTTED, _EXPLAINED, _PAIRS = 30, 40, 15


@dataclass(frozen=True)
class Evaluation:
    router: Router
    examples: Sequence[Example]
    decisions: Sequence[Decision]

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Each example's right answer, and the one given. A label that is no route wants none."""
        routes = {route.casefold(): route for route in self.router.routes}
        return [
            (routes.get(example.route.casefold(), NO_ROUTE), decision.route or NO_ROUTE)
            for example, decision in zip(self.examples, self.decisions, strict=True)
        ]

    def hits(self, in_scope: bool) -> list[bool]:
        return [right == given for right, given in self.pairs if (right != NO_ROUTE) == in_scope]

    def figures(self) -> dict[str, Any]:
        inside, outside = self.hits(True), self.hits(False)
        return {
            "in_scope": len(inside),
            "accuracy": float(np.mean(inside)) if inside else None,
            "unrouted": sum(right != NO_ROUTE == given for right, given in self.pairs),
            "out_of_scope": len(outside),
            "refused": float(np.mean(outside)) if outside else None,
        }

    def summary(self) -> list[dict[str, object]]:
        kinds = ("In scope", "Routed rightly", True), ("Out of scope", "Given no route", False)
        return [
            {"Requests": kind, "Count": len(hits), "Wanted": wanted, "Share": share(hits)}
            for kind, wanted, in_scope in kinds
            if (hits := self.hits(in_scope))
        ]

    def confusions(self) -> list[dict[str, object]]:
        wrong = Counter(pair for pair in self.pairs if pair[0] != pair[1])
        return [
            {"Meant": right, "Given": given, "Times": times}
            for (right, given), times in wrong.most_common(_PAIRS)
        ]

    def _most_confused(self) -> tuple[list[str], Any]:
        """A plot of every route would be unreadable where there are many."""
        pairs = Counter(self.pairs)
        ranked = sorted(pairs, key=lambda pair: (pair[0] == pair[1], -pairs[pair]))
        shown = sorted(list(dict.fromkeys(name for pair in ranked for name in pair))[:_PLOTTED])
        return shown, np.array([[pairs[right, given] for given in shown] for right in shown])

    def _confusion_plot(self) -> Any:
        from matplotlib.colors import PowerNorm

        from idas.evaluation.plots import grid

        shown, counts = self._most_confused()
        whole = len(shown) < _PLOTTED
        title = "Confusions" if whole else f"Confusions among the {_PLOTTED} worst routes"
        names = [name[:36] for name in shown]
        figure, axes = grid(title, "Given", "Meant", names, names)
        side = 3 + 0.2 * len(names) + 0.05 * max(map(len, names))
        figure.set_size_inches(side, side)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1))
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.35 else "black"
            style: dict[str, Any] = {"ha": "center", "va": "center", "size": 7, "color": colour}
            axes.text(column, row, str(counts[row, column]), **style)
        return figure

    def _explained(self, numbers: Sequence[int]) -> list[dict[str, object]]:
        rows, pairs = list[dict[str, object]](), self.pairs
        for n in numbers[:_EXPLAINED]:
            example, decision = self.examples[n], self.decisions[n]
            request: str = decision.text or (example.path.name if example.path else example.text)
            if decision.request.sound:
                request = _playable(decision.request.sound.samples, request)
            reasons = map(_shown, self.router.explain(decision))
            rows.append(
                {"Request": request, "Meant": pairs[n][0], "Given": pairs[n][1]}
                | {"Confidence": f"{decision.confidence:.0%}"}
                | {"Because of": Markup("<br>").join(reasons)}
            )
        return rows

    def report(self, path: Path) -> None:
        from idas.evaluation.plots import reliability
        from idas.evaluation.report import Report

        report, pairs = Report("Call routing"), self.pairs
        report.table(self.summary())
        report.text("In brackets is the 95% interval. In scope, no route counts as wrong.")
        report.heading("Confusions")
        report.picture(self._confusion_plot(), "The routes meant against the routes given")
        report.table(self.confusions())
        routed = [n for n, decision in enumerate(self.decisions) if decision.route]
        routed.sort(key=lambda n: -self.decisions[n].confidence)
        right = [pairs[n][0] == pairs[n][1] for n in routed]
        if routed:
            report.heading("Confidence")
            sure = [self.decisions[n].confidence for n in routed]
            report.picture(reliability({"Routes given": (sure, right)}), "Calibration")
        if wrong := [n for n in routed if pairs[n][0] != pairs[n][1]]:
            report.heading("The surest mistakes")
            report.text("Some will be wrong labels, and others show which examples are missing.")
            report.table(self._explained(wrong))
        if one_each := {pairs[n][0]: n for n in reversed(routed) if pairs[n][0] == pairs[n][1]}:
            report.heading("Right decisions")
            report.table(self._explained([one_each[route] for route in sorted(one_each)]))
        report.save(path)


def _playable(samples: Samples, caption: str) -> Markup:
    soundfile.write(stream := io.BytesIO(), np.clip(samples, -1, 1), RATE, format="WAV")
    return Markup(
        '<audio controls src="data:audio/wav;base64,{0}" aria-label="{1}" '
        'style="height:1.8rem;width:11rem;vertical-align:middle"></audio> {1}'
    ).format(base64.b64encode(stream.getvalue()).decode(), caption)


def _shown(reason: Reason) -> str:
    return reason.term if reason.snippet is None else _playable(reason.snippet, reason.term)
