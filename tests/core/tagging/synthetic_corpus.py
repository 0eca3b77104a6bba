"""Random tagged sentences for the tagging tests."""

import numpy as np

from bnstudio.core.tagging.schemes import TagScheme


def build_random_sentences(seed, prefixes="BIIB", sentence_count=30):
    """Return lists of (word, tag). A word is "a", "b", "C" or the last character of its tag."""
    rng = np.random.default_rng(seed)
    scheme = TagScheme(prefixes)
    sentences = []
    for _ in range(sentence_count):
        tags = []
        for label in rng.choice(["O", "année", "地名"], rng.integers(1, 4)):
            tags += scheme.encode_span(str(label), length=rng.integers(1, 4))
        words = [str(rng.choice(["a", "b", "C", tag[-1]])) for tag in tags]
        sentences.append(list(zip(words, tags, strict=True)))
    return sentences
