"""A scanner for the brace-delimited formats (BIF, DSC, DNE and NET), with line-numbered errors."""

import re

from bnstudio.core.errors import ParseError

STRING_PATTERN = r'"(?:[^"\\]|\\.)*+"'
_WORD_PATTERN = r'[^\s,;|(){}\[\]"]+'

# Each comment pattern also matches strings, so that a comment marker inside one is skipped.
# In the lenient pattern, the quote in 5" opens no string and the slashes in http:// no comment.
SLASH_COMMENTS = re.compile(rf"(?<!\d){STRING_PATTERN}|(?<!:)//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
STRICT_SLASH_COMMENTS = re.compile(rf"{STRING_PATTERN}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
PERCENT_COMMENTS = re.compile(rf"{STRING_PATTERN}|%[^\n]*", re.DOTALL)

_SEPARATORS = re.compile(r"[\s,]*")
_TOKEN = re.compile(rf"[\s,]*+({STRING_PATTERN}|{_WORD_PATTERN}|.|\Z)", re.DOTALL)
_NAME = re.compile(rf"{STRING_PATTERN}|{_WORD_PATTERN}", re.DOTALL)
_ESCAPE_SEQUENCE = re.compile(r'\\([\\"nr])')
_ESCAPED_CHARACTERS = frozendict({"\\": "\\", '"': '"', "n": "\n", "r": "\r"})


def quote_string(text: str) -> str:
    """Return `text` in double quotes, with backslashes, quotes and line breaks escaped."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    escaped = escaped.replace("\n", "\\n").replace("\r", "\\r")
    return f'"{escaped}"'


def unquote_string(token: str) -> str:
    """Invert `quote_string`. A token that is not in quotes is returned unchanged."""
    if len(token) < 2 or not token[0] == token[-1] == '"':
        return token
    return _ESCAPE_SEQUENCE.sub(lambda match: _ESCAPED_CHARACTERS[match[1]], token[1:-1])


def split_names(text: str) -> list[str]:
    """Split a comma- or space-separated list into its words and unquoted strings."""
    if '"' not in text:
        return text.replace(",", " ").split()
    return [unquote_string(token) for token in _NAME.findall(text)]


def split_tokens(text: str) -> list[str]:
    """Flatten nested lists into their words and strings. The strings keep their quotes."""
    return _NAME.findall(text)


class Scanner:
    """A cursor that reads words, strings and punctuation. Commas count as whitespace.

    Attributes
    ----------
    text
        The source without the comments that `comment_pattern` matches. Line numbers are
        preserved, but character offsets are not.
    position
        Offset of the cursor in `text`.
    """

    def __init__(self, text: str, comment_pattern: re.Pattern[str] = SLASH_COMMENTS) -> None:
        self.text = _strip_comments(text, comment_pattern)
        self.position = 0

    @property
    def next_token_position(self) -> int:
        """The offset at which the next token starts."""
        separators = _SEPARATORS.match(self.text, self.position)
        assert separators is not None
        return separators.end()

    def peek_token(self) -> str:
        """Return the next token without consuming it, or '' at the end of the text."""
        return self._match_next_token()[1]

    def accept_token(self, token: str) -> bool:
        """Consume the next token if its lower case equals `token`, and return whether it did."""
        match = self._match_next_token()
        if match[1].lower() != token:
            return False
        self.position = match.end()
        return True

    def expect_token(self, token: str) -> None:
        """Consume `token`, or raise `ParseError`."""
        if not self.accept_token(token):
            raise self.build_unexpected_token_error(repr(token))

    def accept_pattern(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Consume and return a match of `pattern` that starts at the next token, if there is one.

        One match of a whole statement is much faster than reading it token by token.
        """
        match = pattern.match(self.text, self.next_token_position)
        if match:
            self.position = match.end()
        return match

    def expect_pattern(self, pattern: re.Pattern[str], expected: str) -> re.Match[str]:
        """Consume a match of `pattern`, or raise a `ParseError` that describes it as `expected`."""
        if match := self.accept_pattern(pattern):
            return match
        raise self.build_unexpected_token_error(expected)

    def read_name(self, expected: str) -> str:
        """Consume a word or a string, and return it unquoted."""
        return unquote_string(self.expect_pattern(_NAME, expected)[0])

    def build_unexpected_token_error(self, expected: str) -> ParseError:
        """Return the error for a next token, or an end of file, that is not what was `expected`."""
        token = self.peek_token()
        if not token:
            return self.build_truncation_error(expected)
        message = f"Expected {expected}, but found {token[:40]!r}."
        return self.build_error(message, self.next_token_position)

    def build_truncation_error(self, expected: str) -> ParseError:
        """Return the error for a file that ends before what was `expected`."""
        message = f"Expected {expected}, but the file ends. It may be truncated."
        return self.build_error(message, len(self.text.rstrip()))

    def build_error(self, message: str, position: int) -> ParseError:
        """Return an error on the line that contains the offset `position`."""
        return ParseError(message, self.get_line_number(position))

    def get_line_number(self, position: int) -> int:
        """Return the one-based number of the line that contains the offset `position`."""
        return self.text.count("\n", 0, position) + 1

    def _match_next_token(self) -> re.Match[str]:
        match = _TOKEN.match(self.text, self.position)
        assert match is not None
        return match


def _strip_comments(text: str, comment_pattern: re.Pattern[str]) -> str:
    # Most large files have no comments, and a substring search is faster than the pattern.
    markers = ("%",) if comment_pattern is PERCENT_COMMENTS else ("//", "/*")
    if not any(marker in text for marker in markers):
        return text
    return comment_pattern.sub(_replace_comment, text)


def _replace_comment(match: re.Match[str]) -> str:
    """Keep a string, and replace a comment by whitespace with as many line breaks."""
    if match[0][0] == '"':
        return match[0]
    return " " + "\n" * match[0].count("\n")
