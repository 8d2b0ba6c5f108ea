"""Export a model, from raw text to its answer, as one ONNX graph. Only `export` needs no extra."""
