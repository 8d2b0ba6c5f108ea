"""Made-up messages, of which a part says nothing about its label and so can only be memorised."""

import numpy as np

LABELS = np.array(["card", "fee", "loan", "pin"])
_SYLLABLES = [a + b for a in "bdklmnprst" for b in "aeiou"]
_WORDS = np.array([a + b for a in _SYLLABLES[:20] for b in _SYLLABLES[:20]])
_GREETINGS = ["Hi team, ", "Good afternoon! ", "To whom it may concern: ", ""]
_SIGNATURES = [" Yours faithfully", " Many thanks and have a nice day", " Cheers"]


class Traffic:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def rows(self, n, clear=0.6):
        """Return texts, of which that share names its label, and the labels."""
        labels, texts = self.random.choice(LABELS, n), []
        for label in labels:
            hint = [label, label] if self.random.random() < clear else []
            texts.append(" ".join([*self.random.choice(_WORDS, 8), *hint]))
        return texts, labels.astype(object)

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def name(self):
        return "".join(self.random.choice(_SYLLABLES, 4))


REWORDINGS = {
    "number": lambda text, own: f"{text} (ref. AB-{own.random.integers(10_000)})",
    "greeting": lambda text, own: own.pick(_GREETINGS) + text + own.pick(_SIGNATURES),
    "name": lambda text, own: f"{text} Regards, {own.name()}",
}
