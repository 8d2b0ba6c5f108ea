"""
Rewrite dates
=============

The generator learns any short text from another. Here it chooses by itself to write characters.
"""

import pandas as pd

from sklattn import AttentionGenerator, plot
from sklattn.metrics import exact_match

days = pd.Series(pd.date_range("1950", "2030")).sample(600, random_state=0)
typed, clean = days.dt.strftime("%d %B %Y"), days.dt.strftime("%Y-%m-%d")
model = AttentionGenerator(random_state=0).fit(typed[:500], clean[:500])
print("Exact matches:", exact_match(clean[500:], model.predict(typed[500:])))

# %%
# Each character of the answer attends to the source.

ax = plot.alignment(model, "03 September 1999")
