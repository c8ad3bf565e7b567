"""Running a network on NumPy arrays, with ONNX Runtime or with torch."""
