"""Stepping a trained policy, and running an exported one on ONNX Runtime. Nothing here needs torch."""
