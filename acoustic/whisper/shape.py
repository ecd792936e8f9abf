"""Whisper-small's dimensions, and the layers that the front end reads."""

LAYERS = 12
HEADS = 12
HEAD = 64
WIDTH = HEADS * HEAD
POSITIONS = 1500
TAPPED_LAYERS = (6, 9, 12)
