"""Extraction of evidence from text: rules map the spans that a tagger finds to node states."""

import fnmatch
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from bnstudio.core.data.table import EMPTY_CODE, Column, DataTable, normalise_name
from bnstudio.core.errors import BnError
from bnstudio.core.evaluation.prediction import AugmentedTable
from bnstudio.core.tagging.corpus import Corpus
from bnstudio.core.tagging.options import Rule
from bnstudio.core.tagging.tagger import Tagger
from bnstudio.core.tagging.tokeniser import Token, tokenise_text
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.formatting import format_count, format_list
from bnstudio.core.utils.tasks import Progress, Task, scale_progress

_TEXTS_PER_BATCH = 2000
_MIN_CONFIDENCE = 0.5  # A proposal below this needs review.
_MAX_LISTED_ROWS = 5


@dataclass(frozen=True)
class FindingProposal:
    """A finding that a rule derived from a span of text.

    The field names are JSON keys of the command line.

    Attributes
    ----------
    node, state
        The proposed finding.
    words, start, end
        The span, and its character range: `words` is `text[start:end]`.
    confidence
        The lowest marginal probability among the tags of the span's tokens.
    contested
        Whether another span of the same text gives the node a different state.
    """

    node: str
    state: str
    words: str
    start: int
    end: int
    confidence: float
    contested: bool = False

    @property
    def review_reason(self) -> str:
        """The reason not to accept the proposal automatically, or "" if there is none."""
        if self.contested:
            return "contradicted"
        if self.confidence < _MIN_CONFIDENCE:
            return "unsure"
        return ""


class _CompiledRule(NamedTuple):
    """One alternative of a rule's phrase, with a pattern for each of its words."""

    rule: Rule
    word_patterns: list[re.Pattern[str]]

    def matches_span(self, label: str, words: Sequence[str]) -> bool:
        """Return whether a span has the rule's tag, and each of its words in any order."""
        if self.rule.tag and self.rule.tag.lower() != label.lower():
            return False
        return all(any(map(pattern.match, words)) for pattern in self.word_patterns)


class _RuleMatcher:
    """A matcher of tagged spans against rules, which caches the result for each distinct span."""

    def __init__(self, rules: Sequence[Rule], tagger: Tagger) -> None:
        if not rules:
            raise BnError(
                "No tags are mapped to states yet. Add some rules in the Tagging workspace."
            )
        self._scheme = tagger.scheme
        self._cache: dict[tuple[str, tuple[str, ...]], dict[str, str]] = {}
        self._compiled_rules = [*_compile_rule(rule, tagger) for rule in rules]
        # Most specific first: more words, and then a tag rather than none.
        self._compiled_rules.sort(
            key=lambda compiled: (-len(compiled.word_patterns), not compiled.rule.tag)
        )

    def iter_proposals(
        self, text: str, tokens: Sequence[Token], tags: Sequence[str], confidence: FloatArray
    ) -> Iterator[FindingProposal]:
        """Yield the proposals of one tagged sentence of `text`."""
        for span in self._scheme.decode_spans(tags):
            span_tokens = tokens[span.start : span.end]
            words = tuple(token.word.lower() for token in span_tokens)
            start = span_tokens[0].start
            end = span_tokens[-1].end
            for node, state in self._match_span(span.label, words).items():
                span_confidence = float(confidence[span.start : span.end].min())
                yield FindingProposal(node, state, text[start:end], start, end, span_confidence)

    def _match_span(self, label: str, words: tuple[str, ...]) -> dict[str, str]:
        """Return, by node, the state of the most specific rule that matches a span."""
        findings = self._cache.get((label, words))
        if findings is None:
            findings = {}
            for compiled in self._compiled_rules:
                if compiled.matches_span(label, words):
                    findings.setdefault(compiled.rule.node, compiled.rule.state)
            self._cache[label, words] = findings
        return findings


def _compile_rule(rule: Rule, tagger: Tagger) -> Iterator[_CompiledRule]:
    """Yield each comma-separated alternative of a rule. An empty phrase matches any words."""
    alternatives = [phrase for phrase in rule.phrase.split(",") if phrase.strip()]
    for phrase in alternatives or [""]:
        # The tokeniser would split a word at the wildcard "*", so "_" substitutes for it.
        sentences = tokenise_text(phrase.replace("*", "_"), tagger.known_words)
        globs = [token.word.lower().replace("_", "*") for tokens in sentences for token in tokens]
        yield _CompiledRule(rule, [re.compile(fnmatch.translate(glob)) for glob in globs])


def propose_findings_task(
    tagger: Tagger, rules: Sequence[Rule], texts: Sequence[str]
) -> Task[list[list[FindingProposal]]]:
    """Tag each text, and return its proposals in the order of their spans."""
    matcher = _RuleMatcher(rules, tagger)
    proposals_by_text = []
    for start in range(0, len(texts), _TEXTS_PER_BATCH):
        batch = texts[start : start + _TEXTS_PER_BATCH]
        proposals_by_text += _propose_for_batch(tagger, matcher, batch)
        yield Progress(start / len(texts))
    return proposals_by_text


def _propose_for_batch(
    tagger: Tagger, matcher: _RuleMatcher, texts: Sequence[str]
) -> list[list[FindingProposal]]:
    """Tag the sentences of all `texts` as one corpus, and return the proposals of each text."""
    sentences_by_text = [tokenise_text(text, tagger.known_words) for text in texts]
    all_sentences = [*sentences for sentences in sentences_by_text]
    corpus = Corpus.from_sentences([token.word for token in tokens] for tokens in all_sentences)
    result = tagger.apply(corpus)
    tagged_sentences = zip(all_sentences, result.tags, result.confidence, strict=True)

    proposals_by_text = []
    for text, sentences in zip(texts, sentences_by_text, strict=True):
        proposals: list[FindingProposal] = []
        for tokens, tags, confidence in islice(tagged_sentences, len(sentences)):
            proposals += matcher.iter_proposals(text, tokens, tags, confidence)
        proposals_by_text.append(_mark_contradictions(proposals))
    return proposals_by_text


def _mark_contradictions(proposals: list[FindingProposal]) -> list[FindingProposal]:
    """Set `contested` on the proposals for each node that is given more than one state."""
    states_by_node: dict[str, set[str]] = {}
    for proposal in proposals:
        states_by_node.setdefault(proposal.node, set()).add(proposal.state)
    return [
        replace(proposal, contested=True) if len(states_by_node[proposal.node]) > 1 else proposal
        for proposal in proposals
    ]


def get_accepted_findings(proposals: Iterable[FindingProposal]) -> dict[str, str]:
    """Return the state of each node, from the proposals that need no review."""
    return {proposal.node: proposal.state for proposal in proposals if not proposal.review_reason}


def extract_findings_task(
    tagger: Tagger, rules: Sequence[Rule], table: DataTable, column_name: str
) -> Task[AugmentedTable]:
    """Return `table` with the accepted findings of a text column, as a column for each node.

    If the table already has a column for a node, only its empty cells are filled.
    """
    text_column = table[column_name]
    task = propose_findings_task(tagger, rules, text_column.labels)  # Each distinct text once.
    proposals_by_text = yield from scale_progress(task)
    findings_by_text = [get_accepted_findings(proposals) for proposals in proposals_by_text]

    columns = dict(table.columns)
    for node in dict.fromkeys(rule.node for rule in rules):
        states = list(dict.fromkeys(rule.state for rule in rules if rule.node == node))
        codes_by_text = [
            states.index(findings[node]) if node in findings else EMPTY_CODE
            for findings in findings_by_text
        ]
        codes = _expand_to_rows(codes_by_text, text_column, default=EMPTY_CODE)
        column = _find_or_create_column(columns.values(), node, len(table))
        empty_rows = np.flatnonzero(column.codes == EMPTY_CODE)
        columns[column.name] = column.with_filled_labels(empty_rows, states, codes[empty_rows])

    omission_counts = [
        sum(proposal.node not in findings for proposal in proposals)
        for proposals, findings in zip(proposals_by_text, findings_by_text, strict=True)
    ]
    has_omission = _expand_to_rows(omission_counts, text_column, default=0) > 0
    warnings = list(table.warnings)
    if has_omission.any():
        warnings.append(_format_omission_warning(table.row_numbers[has_omission]))
    return AugmentedTable(replace(table, columns=columns), tuple(warnings))


def _expand_to_rows(values_by_label: list[int], column: Column, default: int) -> IntArray:
    """Return the value of each row's label, or `default` if its cell is empty or a number."""
    # Such cells have the codes -1 and -2, which index the two appended entries.
    values: IntArray = np.array([*values_by_label, default, default])[column.codes]
    return values


def _find_or_create_column(columns: Iterable[Column], name: str, row_count: int) -> Column:
    """Return the first column whose normalised name matches `name`, or a new empty column."""
    for column in columns:
        if normalise_name(column.name) == normalise_name(name):
            return column
    return Column(name, (), np.full(row_count, EMPTY_CODE))


def _format_omission_warning(row_numbers: IntArray) -> str:
    rows = format_list((f"{row:,}" for row in row_numbers), max_items=_MAX_LISTED_ROWS)
    return (
        f"In {format_count(len(row_numbers), 'row')}, a finding that is unsure or contradicted was "
        f"left as a missing value: {rows}."
    )
