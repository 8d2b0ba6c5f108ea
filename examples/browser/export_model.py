"""Write the model that index.html runs: which package is a docstring's summary from?

    python export_model.py && npm install && python -m http.server --bind 127.0.0.1

To show a model of your own, give the folder that sklattn.save wrote.
"""

import sys
from pathlib import Path

import sklattn
from sklattn.datasets import load_docstrings

if len(sys.argv) > 1:
    model = sklattn.load(sys.argv[1])
else:
    docs = load_docstrings()
    model = sklattn.AttentionClassifier(random_state=0).fit(docs["title"], docs["label"])
sklattn.to_onnx(model, Path(__file__).with_name("model.onnx"), compress=True)
