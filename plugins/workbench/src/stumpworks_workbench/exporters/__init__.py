"""Models as Python, C and ONNX, each written from the description."""
