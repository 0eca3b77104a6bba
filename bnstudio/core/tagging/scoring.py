"""Evaluation of a tagger: token accuracy, and precision, recall and F1 over spans."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from bnstudio.core.errors import DataError
from bnstudio.core.tagging.corpus import Corpus
from bnstudio.core.tagging.options import TrainingOptions
from bnstudio.core.tagging.tagger import Tagger, TaggingResult
from bnstudio.core.tagging.templates import TemplateSet
from bnstudio.core.tagging.training import select_fully_tagged, train_tagger_task
from bnstudio.core.utils.array_types import IntArray
from bnstudio.core.utils.formatting import format_list, format_percent
from bnstudio.core.utils.tasks import Task

_HOLDOUT_DIVISOR = 5  # One in this many distinct sentences is held out.
_HOLDOUT_SEED = 0
_CONTEXT_TOKENS = 5  # Shown on each side of a mistagged token.
_MAX_LISTED_TAGS = 4


class SpanCounts(NamedTuple):
    """The numbers of correctly predicted, predicted and true spans."""

    correct_count: int
    predicted_count: int
    true_count: int

    @property
    def precision(self) -> float:
        """The fraction of the predicted spans that are correct, or 0 if there are none."""
        return self.correct_count / max(self.predicted_count, 1)

    @property
    def recall(self) -> float:
        """The fraction of the true spans that were predicted, or 0 if there are none."""
        return self.correct_count / max(self.true_count, 1)

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return 2 * self.correct_count / max(self.predicted_count + self.true_count, 1)

    def get_metrics(self) -> dict[str, float]:
        """Return the precision, recall and F1 by name."""
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1}


class MistaggedToken(NamedTuple):
    """A token's sentence index and token index, with its true and predicted tags.

    The field names are JSON keys of the command line.
    """

    sentence: int
    token: int
    true: str
    predicted: str


@dataclass(frozen=True, eq=False)
class TaggerScore:
    """A comparison of a tagger's predictions with the true tags.

    A predicted span is correct only if its label, start and end all match a true span.

    Attributes
    ----------
    gold_corpus
        The scored sentences, with their true tags.
    tagging_result
        The same sentences, with the predicted tags.
    """

    MISTAKE_HEADINGS: ClassVar = ("Line", "True", "Predicted", "Confidence", "Token in context")

    tagger: Tagger
    gold_corpus: Corpus
    tagging_result: TaggingResult
    warnings: tuple[str, ...]

    @cached_property
    def tags(self) -> list[str]:
        """The sorted tags that occur as a true or a predicted tag."""
        return sorted(self.gold_corpus.tag_counts | self.tagging_result.corpus.tag_counts)

    @cached_property
    def confusion(self) -> IntArray:
        """The token counts by true tag (rows) and predicted tag (columns), ordered as `tags`."""
        predicted_corpus = self.tagging_result.corpus
        true_tags = self.gold_corpus.get_cells(self.gold_corpus.tag_column)
        predicted_tags = predicted_corpus.get_cells(predicted_corpus.tag_column)
        pair_counts = Counter(zip(true_tags, predicted_tags, strict=True))

        codes_by_tag = {tag: code for code, tag in enumerate(self.tags)}
        matrix = np.zeros((len(self.tags), len(self.tags)), np.int64)
        for (true_tag, predicted_tag), count in pair_counts.items():
            matrix[codes_by_tag[true_tag], codes_by_tag[predicted_tag]] = count
        return matrix

    @property
    def accuracy(self) -> float:
        """The fraction of tokens whose predicted tag is correct."""
        return float(self.confusion.trace() / self.confusion.sum())

    @cached_property
    def labels(self) -> dict[str, SpanCounts]:
        """The span counts of each label, with its precision, recall and F1."""
        scheme = self.gold_corpus.scheme
        correct_counts: Counter[str] = Counter()
        predicted_counts: Counter[str] = Counter()
        true_counts: Counter[str] = Counter()
        for true_tags, predicted_tags in self._iter_sentence_tags():
            true_spans = set(scheme.decode_spans(true_tags))
            predicted_spans = set(scheme.decode_spans(predicted_tags))
            correct_counts.update([span.label for span in true_spans & predicted_spans])
            predicted_counts.update([span.label for span in predicted_spans])
            true_counts.update([span.label for span in true_spans])

        return {
            label: SpanCounts(correct_counts[label], predicted_counts[label], true_counts[label])
            for label in sorted(true_counts | predicted_counts)
        }

    @property
    def total_counts(self) -> SpanCounts:
        """The span counts, summed over the labels."""
        label_counts = self.labels.values()
        return SpanCounts(
            correct_count=sum(counts.correct_count for counts in label_counts),
            predicted_count=sum(counts.predicted_count for counts in label_counts),
            true_count=sum(counts.true_count for counts in label_counts),
        )

    @property
    def f1(self) -> float:
        """The micro-averaged F1 over all spans."""
        return self.total_counts.f1

    @cached_property
    def mistakes(self) -> list[MistaggedToken]:
        """The tokens whose predicted tag is wrong, in corpus order."""
        mistakes = []
        for sentence_index, (true_tags, predicted_tags) in enumerate(self._iter_sentence_tags()):
            tag_pairs = zip(true_tags, predicted_tags, strict=True)
            for index, (true_tag, predicted_tag) in enumerate(tag_pairs):
                if true_tag != predicted_tag:
                    mistakes.append(MistaggedToken(sentence_index, index, true_tag, predicted_tag))
        return mistakes

    def describe(self) -> str:
        """Return a one-line summary of the accuracy, the F1 and the size of the corpus."""
        return (
            f"Token accuracy {self.accuracy:.2%}, F1 {self.f1:.2%}, on {self.gold_corpus.summary}."
        )

    def format_mistake_row(self, mistake: MistaggedToken) -> list[str]:
        """Return the cells of a table row, in the order of `MISTAKE_HEADINGS`."""
        sentence_index, token_index, true_tag, predicted_tag = mistake
        line_number = self.gold_corpus.sentences[sentence_index].get_line_number(token_index)
        confidence = self.tagging_result.confidence[sentence_index][token_index]

        words = self.gold_corpus.words[sentence_index]
        words_before = words[:token_index][-_CONTEXT_TOKENS:]
        words_after = words[token_index + 1 :][:_CONTEXT_TOKENS]
        context = " ".join([*words_before, f"[{words[token_index]}]", *words_after])

        line_text = str(line_number) if line_number else ""
        return [line_text, true_tag, predicted_tag, format_percent(confidence), context]

    def format_label_table(self) -> list[list[str]]:
        """Return a header row, a row of metrics for each label, and a row for all labels."""
        rows = [["Label", "Precision", "Recall", "F1", "Count"]]
        for label, counts in [*self.labels.items(), ("All", self.total_counts)]:
            percentages = [f"{value:.2%}" for value in counts.get_metrics().values()]
            rows.append([label, *percentages, f"{counts.true_count:,}"])
        return rows

    def _iter_sentence_tags(self) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
        """Yield the true and the predicted tags of each sentence."""
        return zip(self.gold_corpus.tags, self.tagging_result.tags, strict=True)


def score_tagger_task(tagger: Tagger, corpus: Corpus) -> Task[TaggerScore]:
    """Score a tagger on the fully tagged sentences, once they are converted to its scheme."""
    gold_corpus, warnings = select_fully_tagged(tagger.align_corpus(corpus), "score against")
    converted_tags = map(tagger.scheme.repair_tags, gold_corpus.tags)
    gold_corpus = gold_corpus.with_tags(dict(enumerate(converted_tags)))

    if gold_corpus.tag_counts.keys().isdisjoint(tagger.tags):
        corpus_tags = format_list(gold_corpus.tag_counts, max_items=_MAX_LISTED_TAGS)
        tagger_tags = format_list(tagger.tags, max_items=_MAX_LISTED_TAGS)
        raise DataError(
            f"The corpus has the tags {corpus_tags}, and the tagger predicts {tagger_tags}. "
            "Choose another column of tags."
        )

    result = yield from tagger.tag_corpus_task(gold_corpus)
    return TaggerScore(tagger, gold_corpus, result, (*warnings, *result.warnings))


def validate_tagger_task(
    corpus: Corpus, template_set: TemplateSet, options: TrainingOptions
) -> Task[TaggerScore]:
    """Train a tagger on four fifths of the fully tagged sentences, and score it on the rest."""
    corpus, warnings = select_fully_tagged(corpus, "train on")
    training_corpus, test_corpus = _split_corpus(corpus)
    training_result = yield from train_tagger_task(training_corpus, template_set, options)
    score = yield from score_tagger_task(training_result.tagger, test_corpus)
    return replace(score, warnings=(*warnings, *training_result.warnings, *score.warnings))


def _split_corpus(corpus: Corpus) -> tuple[Corpus, Corpus]:
    """Return a training corpus and a test corpus.

    All copies of a sentence go to the same side, so that the test does not reward memorisation.
    """
    distinct_sentences = sorted(set(corpus.words))
    if len(distinct_sentences) < _HOLDOUT_DIVISOR:
        raise DataError(
            f"Holdout validation needs at least {_HOLDOUT_DIVISOR} different tagged sentences, "
            f"and the corpus has {len(distinct_sentences)}."
        )
    order = np.random.default_rng(_HOLDOUT_SEED).permutation(len(distinct_sentences))
    test_sentences = {distinct_sentences[index] for index in order[::_HOLDOUT_DIVISOR]}

    training_indices = []
    test_indices = []
    for index, words in enumerate(corpus.words):
        if words in test_sentences:
            test_indices.append(index)
        else:
            training_indices.append(index)
    return corpus.select_sentences(training_indices), corpus.select_sentences(test_indices)
