"""Write the model that index.html runs: which package is a docstring's summary from?

    python export_model.py && npm install && python -m http.server --bind 127.0.0.1

To show a classifier of your own, give the folder that sklattn.save wrote.
"""

import json
import sys
from pathlib import Path

import onnx

import sklattn
from sklattn.datasets import load_docstrings

if len(sys.argv) > 1:
    model = sklattn.load(sys.argv[1])
else:
    docs = load_docstrings()
    model = sklattn.AttentionClassifier(random_state=0).fit(docs["title"], docs["label"])
here = Path(__file__).parent
sklattn.to_onnx(model, here / "model.onnx", compress=True)

# ONNX Runtime for the web does not give a file's metadata, so the page gets a copy.
metadata = onnx.load(here / "model.onnx").metadata_props
(here / "model.json").write_text(json.dumps({p.key: json.loads(p.value) for p in metadata}))
