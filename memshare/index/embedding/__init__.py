"""The embedding model: fetching it, exporting it to ONNX, and running it."""
