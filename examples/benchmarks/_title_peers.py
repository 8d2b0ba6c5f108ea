"""Other ways to get a title: a claim's preamble, and a small pretrained model."""

from __future__ import annotations

import itertools
import re
import time
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

T5 = "google/flan-t5-small"

_OPENING = re.compile(r"^\W*(?:\d+\W+)?(?:(?:an?|the)\s+)?", re.IGNORECASE)
_TRANSITION = re.compile(
    r"[,:;]|\b(?:comprising|comprises|consisting|including|having|wherein|characteri[sz]ed)\b",
    re.IGNORECASE,
)


class Preamble:
    """What a claim says before its first comma or word like "comprising", up to 14 words."""

    def fit(self, texts: Any, titles: Any) -> Self:
        return self

    def predict(self, texts: Iterable[str]) -> list[str]:
        starts = (_TRANSITION.split(_OPENING.sub("", text), maxsplit=1)[0] for text in texts)
        return [" ".join(start.split()[:14]) for start in starts]


class FlanT5:
    """Fine-tuned for `seconds` with a rate that falls to 0, and searched with four beams."""

    def __init__(self, seconds: float, seed: int) -> None:
        import torch
        from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

        torch.manual_seed(seed)
        self.seconds, self.random = seconds, np.random.default_rng(seed)
        self.tokenizer = AutoTokenizer.from_pretrained(T5)
        self.model = AutoModelForSeq2SeqLM.from_pretrained(T5)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), fused=True)

    def _pieces(self, texts: list[str], limit: int) -> Any:
        return self.tokenizer(
            texts, truncation=True, max_length=limit, padding=True, return_tensors="pt"
        )

    def _sources(self, texts: Iterable[str]) -> Any:
        return self._pieces([f"Write a title: {text}" for text in texts], 192)

    def fit(self, texts: Any, titles: Any) -> Self:
        start, order = time.perf_counter(), self.random.permutation(len(texts))
        self.model.train()
        for rows in itertools.cycle(np.array_split(order, len(order) // 4)):
            if (done := (time.perf_counter() - start) / self.seconds) >= 1:
                break
            self.optimizer.param_groups[0]["lr"] = 5e-4 * (1 - done)
            wanted = self._pieces(titles.iloc[rows].str.capitalize().tolist(), 40)
            labels = wanted["input_ids"].masked_fill(wanted["attention_mask"] == 0, -100)
            self.model(**self._sources(texts.iloc[rows]), labels=labels).loss.backward()
            self.optimizer.step()
            self.optimizer.zero_grad()
        return self

    def predict(self, texts: Any) -> np.ndarray:
        self.model.eval()
        written = np.empty(len(texts), dtype=object)
        for rows in np.array_split(np.argsort(texts.str.len().to_numpy()), len(texts) // 8):
            found = self.model.generate(
                **self._sources(texts.iloc[rows]),
                num_beams=4,
                max_new_tokens=40,
                no_repeat_ngram_size=3,
                early_stopping=True,
            )
            written[rows] = self.tokenizer.batch_decode(found, skip_special_tokens=True)
        return written
