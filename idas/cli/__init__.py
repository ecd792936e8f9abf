"""The `idas` command: the only place that wires everything together."""
