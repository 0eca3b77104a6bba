import pytest

import bnstudio as bn
from tests.core.tagging.synthetic_corpus import build_random_sentences


@pytest.fixture(scope="session")
def bio_tagger():
    """Return a tagger of the labels "année" and "地名", in the BIO scheme."""
    return bn.train_tagger(build_random_sentences(0)).tagger
