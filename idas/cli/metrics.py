"""A node's figures, for Prometheus. They name no caller and no listing."""

from collections.abc import Callable

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from idas.desk.records import CallRecord

_CALL_SECONDS = 5, 10, 15, 20, 30, 45, 60, 90, 150, 300
_TURN_SECONDS = 0.01, 0.025, 0.05, 0.1, 0.2, 0.35, 0.5, 1, 2


class Metrics:
    def __init__(self) -> None:
        self._registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self._calls = Counter("idas_calls", "Calls that ended", ["line", "outcome"], registry=own)
        self._stages = Counter("idas_stage_cpu_seconds", "Of recognition", ["stage"], registry=own)
        self._lengths = Histogram(
            "idas_call_seconds", "How long calls last", buckets=_CALL_SECONDS, registry=own
        )
        self._turns = Histogram(
            "idas_turn_cpu_seconds", "To recognise an answer", buckets=_TURN_SECONDS, registry=own
        )
        self.refused = Counter("idas_refused_calls", "While full or draining", registry=own)

    def watch(self, name: str, about: str, value: Callable[[], float]) -> None:
        Gauge(f"idas_{name}", about, registry=self._registry).set_function(value)

    def count(self, call: CallRecord) -> None:
        self._calls.labels(call.line, call.outcome).inc()
        self._lengths.observe(call.seconds)
        for turn in (turn for turn in call.turns if turn.stages):
            self._turns.observe(sum(turn.stages.values()))
            for stage, seconds in turn.stages.items():
                self._stages.labels(stage).inc(seconds)

    def page(self) -> bytes:
        return generate_latest(self._registry)
