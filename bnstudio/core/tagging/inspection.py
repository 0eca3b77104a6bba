"""Inspection of a tagger: its largest weights, and the features behind one prediction."""

from typing import NamedTuple

import numpy as np

from bnstudio.core.errors import BnError
from bnstudio.core.tagging.feature_kernels import ABSENT
from bnstudio.core.tagging.tagger import SentenceLike, Tagger
from bnstudio.core.utils.formatting import format_list

_CONTEXT_FEATURE = "the tags before and after it"
_MIN_PROBABILITY = 1e-300  # Keeps the logarithm finite for a tag that the scheme forbids.
_MAX_LISTED_TAGS = 40


class FeatureWeight(NamedTuple):
    """An attribute as text, such as "word[0] = pump", and its weight."""

    feature: str
    weight: float


class TagExplanation(NamedTuple):
    """A decomposition of the log odds of one tag against another at one token.

    The field names are JSON keys of the command line.

    Attributes
    ----------
    tag, probability
        The explained tag, and its marginal probability.
    rival, rival_probability
        The most probable other tag, and its marginal probability.
    reasons
        The contributions, largest in magnitude first. Their weights sum to
        log(probability / rival_probability).
    """

    tag: str
    probability: float
    rival: str
    rival_probability: float
    reasons: list[FeatureWeight]

    def describe(self) -> str:
        """Return the comparison as text, such as "B-X (90.0%) rather than O (8.0%)"."""
        return (
            f"{self.tag} ({self.probability:.1%}) rather than {self.rival} "
            f"({self.rival_probability:.1%})"
        )


def strongest_features(tagger: Tagger, tag: str, count: int = 20) -> list[FeatureWeight]:
    """Return the features with the largest weights for a tag.

    Parameters
    ----------
    tagger
        A trained tagger.
    tag
        One of `tagger.tags`.
    count
        The maximum number of features.

    Returns
    -------
    list of FeatureWeight
        Pairs of a feature's text and its weight, in descending order of weight.

    Raises
    ------
    BnError
        If the tagger does not have `tag`.
    """
    feature_index = tagger.model.feature_index
    weights = tagger.model.weights
    weight_indices = np.flatnonzero(feature_index.weight_tags == _get_tag_code(tagger, tag))
    order = np.argsort(-weights[weight_indices], kind="stable")

    features = []
    for index in weight_indices[order[:count]]:
        description = feature_index.describe_attribute(feature_index.weight_attributes[index])
        features.append(FeatureWeight(description, float(weights[index])))
    return features


def why_tagged(
    tagger: Tagger, tokens: SentenceLike, position: int, tag: str | None = None
) -> TagExplanation:
    """Explain a token's tag, by comparison with the most probable other tag.

    Each attribute of the token contributes the difference between its weights for the two tags.
    The rest of the log odds comes from the transitions, and is reported as one more contribution.

    Parameters
    ----------
    tagger
        A trained tagger.
    tokens
        One sentence, as for `Tagger.tag`.
    position
        The index of the token, from 0.
    tag
        The tag to explain. The default is the tag that the tagger predicts.

    Returns
    -------
    TagExplanation
        The two tags, their marginal probabilities, and the contributions to their log odds.

    Raises
    ------
    BnError
        If `position` is out of range, or the tagger does not have `tag`.
    """
    marginals = tagger.marginals(tokens)
    if not 0 <= position < len(marginals):
        raise BnError(f"The sentence has no token at position {position}.")

    probabilities = marginals[position]
    tag_code = _get_tag_code(tagger, tag or tagger.tag(tokens)[position])
    ranked_codes = np.argsort(-probabilities, kind="stable").tolist()
    alternative_code = next(code for code in ranked_codes if code != tag_code)
    contributions = _compute_contributions(tagger, tokens, position, tag_code, alternative_code)

    log_probabilities = np.log(np.maximum(probabilities, _MIN_PROBABILITY))
    log_odds = log_probabilities[tag_code] - log_probabilities[alternative_code]
    remainder = log_odds - sum(contribution.weight for contribution in contributions)
    contributions.append(FeatureWeight(_CONTEXT_FEATURE, float(remainder)))
    contributions.sort(key=lambda contribution: -abs(contribution.weight))

    return TagExplanation(
        tag=tagger.tags[tag_code],
        probability=float(probabilities[tag_code]),
        rival=tagger.tags[alternative_code],
        rival_probability=float(probabilities[alternative_code]),
        reasons=contributions,
    )


def _compute_contributions(
    tagger: Tagger, tokens: SentenceLike, position: int, tag_code: int, alternative_code: int
) -> list[FeatureWeight]:
    """Return weight(tag) − weight(alternative) for each attribute of a token that has either."""
    feature_index = tagger.model.feature_index
    attributes = feature_index.look_up_attributes(tagger.compute_attribute_keys(tokens))
    signs_by_tag = np.zeros(len(tagger.tags))
    signs_by_tag[tag_code] = 1
    signs_by_tag[alternative_code] = -1

    contributions = []
    for attribute in attributes[:, position]:
        if attribute == ABSENT:
            continue
        start, end = feature_index.weight_offsets[attribute : attribute + 2]
        signs = signs_by_tag[feature_index.weight_tags[start:end]]
        if signs.any():
            difference = float(tagger.model.weights[start:end] @ signs)
            description = feature_index.describe_attribute(attribute)
            contributions.append(FeatureWeight(description, difference))
    return contributions


def _get_tag_code(tagger: Tagger, tag: str) -> int:
    if tag not in tagger.tags:
        choices = format_list(tagger.tags, max_items=_MAX_LISTED_TAGS)
        raise BnError(f"The tagger has no tag {tag!r}, only {choices}.")
    return tagger.tags.index(tag)
