import numpy as np
import pandas as pd

from tests.helpers import planted, targets


def tickets(n=200, n_labelled=150):
    texts, which = planted(n, seed=1)
    teams = np.array(["Music", "sea", "music ", "sea", "Music", "SEA"])[np.arange(n) % 6]
    columns = {"Id": [f"{i:04}" for i in range(n)], "Subject": "help", "Body": texts}
    columns |= {"Team": np.where(np.arange(n) < n_labelled, teams, ""), "Channel": "web"}
    columns |= {"Hours": [f"{2 + 5 * k},5" if i < n_labelled else "" for i, k in enumerate(which)]}
    return pd.DataFrame(columns | {"Title": targets("generator", which)})


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)
