"""Tagging schemes that encode labelled spans as one tag per token: IO, BIO, BIOES and BILOU."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bnstudio.core.utils.array_types import BoolArray

OUTSIDE_TAG = "O"
MISSING_TAG = "_"

_SPAN_TAG = re.compile(r"([BIESLU])(?:[-_](.+))?")
_STARTING_PREFIXES = "BSU"  # The token is the first of its span.
_CONTINUING_PREFIXES = "IEL"  # The token continues the span of the previous token.
_OPEN_PREFIXES = "BI"  # The next token may continue the span.

# Values of `TagScheme.prefixes`.
_IO = "IIII"
_BIO = "BIIB"
_BIOES = "BIES"
_BILOU = "BILU"


class Span(NamedTuple):
    """A labelled range of tokens, from index `start` up to but not including `end`."""

    label: str
    start: int
    end: int


@lru_cache(maxsize=4096)
def split_tag(tag: str) -> tuple[str, str]:
    """Return a tag's prefix and label: ("B", "NP") for "B-NP", and ("O", "") if it has neither."""
    match = _SPAN_TAG.fullmatch(tag)
    if match is None:
        return OUTSIDE_TAG, ""
    return match[1], match[2] or ""


@dataclass(frozen=True)
class TagScheme:
    """An encoding of spans as tags.

    Attributes
    ----------
    prefixes
        Four letters: the prefixes of a span's first, inner and last tokens, and of a span of one
        token. BIO is "BIIB". Empty if the tags are token-level, as parts of speech are.
    separator
        The character between a prefix and its label.
    """

    prefixes: str = ""
    separator: str = "-"

    @classmethod
    def from_tags(cls, tags: Iterable[str]) -> TagScheme:
        """Infer the scheme of a tag set. It is token-level unless most tags are span tags."""
        tag_set = set(tags) - {MISSING_TAG}
        labelled_tags = sorted(tag for tag in tag_set if split_tag(tag)[1])

        # A bare "B" or "I" may be a token-level tag, unless the set has nothing but prefixes.
        if {"B", "I"} <= tag_set <= set("BIOESLU"):
            prefixes = tag_set
        elif 2 * len(labelled_tags) > len(tag_set - {OUTSIDE_TAG}):
            prefixes = {tag[0] for tag in labelled_tags}
        else:
            return cls()

        separator = labelled_tags[0][1] if labelled_tags else "-"
        if prefixes & {"E", "S"}:
            return cls(_BIOES, separator)
        if prefixes & {"L", "U"}:
            return cls(_BILOU, separator)
        return cls(_BIO if "B" in prefixes else _IO, separator)

    def decode_spans(self, tags: Sequence[str]) -> list[Span]:
        """Return the spans that one sentence's tags encode.

        An "I" tag that continues no span starts one, as in the CoNLL shared tasks. In a token-level
        scheme, each tag but the outside and missing tags is a span of one token.
        """
        if not self.prefixes:
            return [
                Span(tag, index, index + 1)
                for index, tag in enumerate(tags)
                if tag not in (OUTSIDE_TAG, MISSING_TAG)
            ]

        spans: list[Span] = []
        open_label = None
        for index, (prefix, label) in enumerate(map(split_tag, tags)):
            if prefix != OUTSIDE_TAG:
                if prefix in _STARTING_PREFIXES or label != open_label:
                    spans.append(Span(label, index, index + 1))
                else:
                    spans[-1] = Span(label, spans[-1].start, index + 1)
            open_label = label if prefix in _OPEN_PREFIXES else None
        return spans

    def encode_span(self, label: str, length: int) -> list[str]:
        """Return the tags of a span of `length` tokens."""
        if not self.prefixes or label in (OUTSIDE_TAG, MISSING_TAG):
            return [label] * length

        first, inner, last, single = tuple(self.prefixes)
        prefixes = single if length == 1 else first + inner * (length - 2) + last
        suffix = self.separator + label if label else ""
        return [prefix + suffix for prefix in prefixes]

    def repair_tags(self, tags: Sequence[str]) -> tuple[str, ...]:
        """Return a valid tag sequence that encodes the same spans as `tags`."""
        if not self.prefixes:
            return tuple(tags)

        repaired_tags = list(tags)
        for label, start, end in self.decode_spans(tags):
            repaired_tags[start:end] = self.encode_span(label, end - start)
        return tuple(repaired_tags)

    def apply_span(self, tags: Sequence[str], span: Span) -> tuple[str, ...]:
        """Return `tags` with `span` written over them. Spans that it overlaps are truncated."""
        tags_before = self.repair_tags(tags[: span.start])
        span_tags = self.encode_span(span.label, span.end - span.start)
        tags_after = self.repair_tags(tags[span.end :])
        return (*tags_before, *span_tags, *tags_after)

    def get_label(self, tag: str) -> str:
        """Return the span label of `tag`, or `tag` itself if it has none."""
        if not self.prefixes:
            return tag
        _, label = split_tag(tag)
        return label or tag

    def build_transition_mask(self, tags: Sequence[str]) -> BoolArray:
        """Return the matrix whose entry [i, j] says whether `tags[j]` may follow `tags[i]`.

        Its shape is (tags + 1, tags + 1). The last row is for the start of the sentence, and the
        last column for its end.
        """
        if self.prefixes in ("", _IO):
            return np.ones((len(tags) + 1, len(tags) + 1), np.bool_)

        # The sentence boundary has the same constraints as the outside tag.
        prefixes, labels = np.array([*map(split_tag, tags), (OUTSIDE_TAG, "")]).T
        is_open = np.isin(prefixes, list(_OPEN_PREFIXES))
        is_continuation = np.isin(prefixes, list(_CONTINUING_PREFIXES))
        can_continue = is_open[:, None] & (labels[:, None] == labels)
        # BIO has no closing prefix, so a span may end after any of its tags.
        can_end = ~is_open | (self.prefixes == _BIO)
        return np.where(is_continuation, can_continue, can_end[:, None])
