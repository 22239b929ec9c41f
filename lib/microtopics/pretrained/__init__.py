"""Models from Hugging Face or a folder, made ready for ONNX Runtime."""
