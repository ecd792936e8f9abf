"""Spelled names: letter models, alignment with the list, a second decoding, and the keypad."""
