"""Trials, their figures, and reports."""
