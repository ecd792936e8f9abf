"""Hypothesis, verification and confidence, and the model bundles that they run on."""
