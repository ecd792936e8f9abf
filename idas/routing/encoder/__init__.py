"""A pretrained sentence encoder on ONNX Runtime, converted without PyTorch."""
