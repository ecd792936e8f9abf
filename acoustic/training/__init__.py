"""Estimators for the acoustic models. Statistics are doubles, and add up across workers."""
