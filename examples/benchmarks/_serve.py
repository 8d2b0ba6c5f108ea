"""One turn of serving.py, in a process of its own: MODEL TEXTS. It prints JSON."""

import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np

path, texts = Path(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text())
if path.suffix == ".onnx":
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)

    def predict(texts: list[str]) -> None:
        for start in range(0, len(texts), 32):
            rows = np.array([text.encode() for text in texts[start : start + 32]])
            session.run(None, {"text": rows.view(np.uint8).reshape(len(rows), -1)})
else:
    import joblib

    import sklattn

    model = sklattn.load(path) if path.is_dir() else joblib.load(path)

    def predict(texts: list[str]) -> None:
        (model.route if "route" in sys.argv else model.predict)(texts)
        if "with score" in sys.argv:
            model.score_samples(texts)


def seconds(texts: list[str]) -> float:
    start = time.perf_counter()
    predict(texts)
    return time.perf_counter() - start


predict(texts[:1])
result = {"answered": time.time()}
seconds(texts)
result["all"] = statistics.median(seconds(texts) for _ in range(3))
result["one"] = statistics.median(seconds([text]) for text in texts[: len(texts) // 10 + 1])
# Not getrusage, whose peak a child inherits from its parent.
result["memory"] = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
print(json.dumps(result))
