"""One turn of serving.py, in a process of its own: MODEL TEXTS. It prints JSON."""

import json
import statistics
import sys
import time
from pathlib import Path

import joblib

import sklattn


def seconds(texts: list[str]) -> float:
    start = time.perf_counter()
    model.predict(texts)
    return time.perf_counter() - start


path, texts = Path(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text())
model = sklattn.load(path) if path.is_dir() else joblib.load(path)
model.predict(texts[:1])
result = {"answered": time.time()}
seconds(texts)
result["all"] = statistics.median(seconds(texts) for _ in range(3))
result["one"] = statistics.median(seconds([text]) for text in texts[: len(texts) // 10])
# Not getrusage, whose peak a child inherits from its parent.
result["memory"] = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
print(json.dumps(result))
