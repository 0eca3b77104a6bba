"""Sentence splitting and tokenisation of plain text."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

# Any character but whitespace, punctuation, a symbol or an ideograph. Unlike \w, this includes
# combining accents, so that they stay attached to their letters.
_WORD_CHARACTER = (
    r"[^\s!-/:-@\[-^`{-\xbf\u2000-\u2bff\u3000-\u9fff\ufeff\uff01-\uff1f\U0001f000-\U0001faff]"
)
# Punctuation inside a word, as in "re-run", "isn't", "1,200.50" and "U.S.".
_INNER_PUNCTUATION = r"(?:[-'’]|(?<=\d)[.,:/](?=\d)|(?<=\b\w)\.(?=\w\.))"
_TOKEN = re.compile(rf"{_WORD_CHARACTER}+(?:{_INNER_PUNCTUATION}{_WORD_CHARACTER}+)*|\.\.\.|\S")
_LINE_BREAK = re.compile(r"\r\n|[\n\r\u2028\u2029]")
_CLITIC_BOUNDARY = re.compile(r"(?i)(?=n['’]t$)|(?=['’])|(?<=['’])")
_SENTENCE_TERMINATORS = frozenset(".!?\u3002\uff01\uff1f")
_CLOSING_PUNCTUATION = frozenset(")]\"'’”»") | _SENTENCE_TERMINATORS


class Token(NamedTuple):
    """A token, and its character range `text[start:end]` in the source text."""

    word: str
    start: int
    end: int


def tokenise_text(text: str, known_words: Container[str] = ()) -> list[list[Token]]:
    """Split `text` into sentences of tokens.

    A sentence ends at ".", "!" or "?", with any closing punctuation that directly follows. A line
    break also ends it, unless the line was only wrapped: the sentence began with a capital, and the
    next line begins in lower case.

    Parameters
    ----------
    known_words
        A tagger's vocabulary, in lower case. It decides which full stops belong to abbreviations
        and where clitics are split off, so that the tokens match the tagger's training corpus.
    """
    sentences: list[list[Token]] = []
    is_sentence_complete = True
    previous_end = 0
    for token in _iter_tokens(text, known_words):
        is_closing = False
        if sentences:
            line_break_count = len(_LINE_BREAK.findall(text, previous_end, token.start))
            if line_break_count and not _is_line_wrap(line_break_count, sentences[-1], token):
                is_sentence_complete = True
            is_closing = token.start == previous_end and token.word in _CLOSING_PUNCTUATION

        if is_sentence_complete and not is_closing:
            sentences.append([])
            is_sentence_complete = False
        sentences[-1].append(token)

        if token.word in _SENTENCE_TERMINATORS:
            is_sentence_complete = True
        previous_end = token.end
    return sentences


def _is_line_wrap(line_break_count: int, sentence: list[Token], next_token: Token) -> bool:
    return line_break_count == 1 and next_token.word[0].islower() and sentence[0].word[0].isupper()


def _iter_tokens(text: str, known_words: Container[str]) -> Iterator[Token]:
    """Yield the tokens of `text`, with typographic apostrophes replaced by ASCII ones."""
    end = 0
    while match := _TOKEN.search(text, end):
        start, end = match.span()
        word = match[0].replace("’", "'")

        if text.startswith(".", end) and _is_abbreviation(word, known_words):
            word += "."
            end += 1
        elif "'" in word[1:] and word.lower() not in known_words:
            boundary = _find_clitic_boundary(word, known_words)
            if boundary is not None:
                yield Token(word[:boundary], start, start + boundary)
                word = word[boundary:]
                start += boundary
        yield Token(word, start, end)


def _is_abbreviation(word: str, known_words: Container[str]) -> bool:
    """Return whether a full stop that follows `word` is part of it."""
    return ("." in word or f"{word.lower()}." in known_words) and word[-1].isalpha()


def _find_clitic_boundary(word: str, known_words: Container[str]) -> int | None:
    """Return the first index that splits off a known clitic, such as "n't" or "l'"."""
    for match in _CLITIC_BOUNDARY.finditer(word):
        boundary = match.start()
        prefix = word[:boundary]
        clitic = prefix if "'" in prefix else word[boundary:]
        if clitic.lower() in known_words:
            return boundary
    return None
