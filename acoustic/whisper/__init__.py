"""Whisper-small on ONNX Runtime: its encoder as a front end, its decoder as a judge."""
