"""Options for training a tagger, and `TaggingConfig`, a project's tagging state.

Project files store these structs directly, so their field names are file keys.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

from msgspec import Meta, field
from msgspec.structs import replace

from bnstudio.core.utils.options import BaseOptions, PositiveInt
lazy from bnstudio.core.tagging.corpus import Corpus

TAGGER_SUFFIX = ".bntag"

type CorpusLayout = Literal["auto", "columns", "text"]
type Optimiser = Literal["lbfgs", "cg"]
type Tag = Annotated[str, Meta(min_length=1)]


class TrainingOptions(BaseOptions, frozen=True, kw_only=True):
    """Options for minimising a conditional random field's penalised negative log-likelihood."""

    optimiser: Annotated[
        Optimiser,
        Meta(
            title="Optimiser",
            description="Optimisation algorithm.",
            extra={"choice_titles": {"lbfgs": "L-BFGS", "cg": "Conjugate gradients"}},
        ),
    ] = "lbfgs"
    max_iterations: Annotated[
        PositiveInt,
        Meta(title="Maximum iterations", description="Maximum number of optimiser iterations."),
    ] = 1000
    tolerance: Annotated[
        float,
        Meta(
            ge=0,
            le=1,
            title="Tolerance",
            description="Relative decrease in the loss over ten iterations that ends training.",
        ),
    ] = 1e-5


class Rule(BaseOptions, frozen=True, kw_only=True):
    """A rule that maps tagged spans of text to a finding.

    Parameters
    ----------
    tag : str, default ""
        The label that a span must have, such as "PROBLEM". If empty, any label matches.
    phrase : str, default ""
        Words that the span must contain, in any order and letter case. Commas separate
        alternatives, and ``*`` matches any letters. If empty, any words match.
    node : str
        The node that a matching span gives a finding for.
    state : str
        The observed state of `node`.
    """

    tag: str = ""
    phrase: str = ""
    node: str
    state: str


class TaggingConfig(BaseOptions, frozen=True, kw_only=True):
    """Links to a corpus and a tagger, with the user's templates, rules and labels.

    `labels` holds the tags that the user entered, by tag column and then by sentence key (see
    `Corpus.get_sentence_key`). The corpus file is therefore never written to, and if it changes,
    no label is applied to a different sentence or over different tags.
    """

    corpus: Annotated[str, Meta(title="Corpus", description="Path of the corpus file.")] = ""
    tag_column: Annotated[
        str,
        Meta(
            title="Tag column",
            description="Column that has the tags: its number, or a name such as xpos.",
        ),
    ] = ""
    layout: Annotated[
        CorpusLayout,
        Meta(title="Layout", description="Whether a file has a token on each line, or plain text."),
    ] = "auto"
    tagger: Annotated[str, Meta(title="Tagger", description="Path of the tagger file.")] = ""
    templates: Annotated[
        str,
        Meta(title="Templates", description="Text of the feature templates, if not the default."),
    ] = ""
    training: TrainingOptions = TrainingOptions()
    rules: Annotated[
        tuple[Rule, ...],
        Meta(title="Rules", description="Rules that map tagged spans to findings."),
    ] = ()
    labels: Annotated[
        dict[str, dict[str, tuple[Tag, ...]]],
        Meta(title="Labels", description="Tags that the user entered."),
    ] = field(default_factory=dict)

    def with_sentence_labels(
        self, corpus: Corpus, sentence_index: int, tags: Sequence[str]
    ) -> TaggingConfig:
        """Return a copy with `tags` as the labels of one sentence of `corpus`.

        Tags that equal those in the corpus file are not stored.
        """
        key = corpus.get_sentence_key(sentence_index)
        tags_by_key = dict(self.labels.get(corpus.tag_column, {}))
        tags_by_key[key] = tuple(tags)
        if tags_by_key[key] == corpus.tags[sentence_index]:
            del tags_by_key[key]

        labels = self.labels | {corpus.tag_column: tags_by_key}
        non_empty_labels = {column: entries for column, entries in labels.items() if entries}
        return replace(self, labels=non_empty_labels)

    def get_sentence_labels(self, corpus: Corpus) -> dict[int, tuple[str, ...]]:
        """Return the labels that apply to `corpus`, by sentence index."""
        tags_by_index = {}
        for key, tags in self.labels.get(corpus.tag_column, {}).items():
            for index in corpus.indices_by_key.get(key, ()):
                if len(tags) == len(corpus.words[index]):
                    tags_by_index[index] = tags
        return tags_by_index

    def count_unmatched_sentences(self, corpus: Corpus) -> int:
        """Count the labelled sentences that `corpus` lacks.

        A sentence also matches if the corpus has it with the user's tags, as after an export.
        """
        unmatched_count = 0
        for key, tags in self.labels.get(corpus.tag_column, {}).items():
            words, _, _ = key.partition("\t")
            exported_key = words + "\t" + " ".join(tags)
            if key not in corpus.indices_by_key and exported_key not in corpus.indices_by_key:
                unmatched_count += 1
        return unmatched_count

    def apply_labels(self, corpus: Corpus) -> Corpus:
        """Return `corpus` with the user's labels in place of its own tags."""
        return corpus.with_tags(self.get_sentence_labels(corpus))

    def with_references_updated(
        self, map_reference: Callable[[str, str], tuple[str, str] | None]
    ) -> TaggingConfig:
        """Return a copy whose rules follow an edit of the network.

        `map_reference` maps a node and a state to their new names, or to None if either was
        removed. The rules that referred to those are dropped.
        """
        rules = []
        for rule in self.rules:
            if reference := map_reference(rule.node, rule.state):
                node, state = reference
                rules.append(replace(rule, node=node, state=state))
        return replace(self, rules=tuple(rules))
