"""
Write titles
============

The generator learns to write a docstring's summary from its body. ``detail`` asks for a general
summary or a specific one. With so few pairs, both are rough.
"""

from sklattn import AttentionGenerator, plot
from sklattn.datasets import load_docstrings

docs = load_docstrings(["sklearn", "scipy", "pandas"]).sample(1200, random_state=0)
texts = docs["text"].str.split().str[:30].str.join(" ")
model = AttentionGenerator(random_state=0).fit(texts[3:], docs["title"][3:])

general, specific = (model.generate(texts[:3], detail=detail)["title"] for detail in (0, 1))
for true, short, full in zip(docs["title"], general, specific, strict=False):
    print(f"true:      {true}\ndetail=0:  {short}\ndetail=1:  {full}\n")

# %%
# Each word of a title attends to the words of its source.

ax = plot.alignment(model, texts[:1])
