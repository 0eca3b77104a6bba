"""A parser for the nested `heading { field = value; }` blocks of Netica and Hugin files."""

import re
from dataclasses import dataclass, field

from bnstudio.core.formats.scanner import STRING_PATTERN, Scanner

_FIELD = re.compile(
    rf"""(\w+)\s*=
    ((?:[^;"{{}}=]++
        |{STRING_PATTERN}
        |\{{(?:{STRING_PATTERN}|[^{{}}"])*+\}}  # A value in braces, not nested.
        |(?<=[=!<>])=|=(?==)                    # A comparison; a lone = starts another field.
    )*+);""",
    re.DOTALL | re.VERBOSE,
)
_HEADING = re.compile(rf'((?:[^{{}};"()=]++|{STRING_PATTERN}|\([^(){{}}]*+\))++)\{{', re.DOTALL)
_MAX_DEPTH = 20


@dataclass
class Block:
    """A parsed block.

    Attributes
    ----------
    heading
        The text before the opening brace, such as `potential (C | A B)`.
    source_position
        Offset of the heading in the scanner's text.
    fields
        The unparsed source text of each field's value.
    field_positions
        Offset of each field in the scanner's text.
    """

    heading: str
    source_position: int
    fields: dict[str, str] = field(default_factory=dict)
    field_positions: dict[str, int] = field(default_factory=dict)
    children: list[Block] = field(default_factory=list)

    @property
    def heading_words(self) -> list[str]:
        """The words of the heading, without punctuation. The list is never empty."""
        return re.findall(r"[^\s():|,]+", self.heading) or [""]

    @property
    def keyword(self) -> str:
        """The first word of the heading, such as 'node'."""
        return self.heading_words[0]

    def find_children(self, *keywords: str) -> list[Block]:
        """Return the child blocks whose heading starts with one of `keywords`, in file order."""
        return [child for child in self.children if child.keyword in keywords]


def parse_block(scanner: Scanner, depth: int = 0) -> Block:
    """Consume the next block and its descendants. `depth` counts the blocks that enclose it."""
    expected = "a field with its semicolon, a block or '}'" if depth else "a block"
    heading = scanner.expect_pattern(_HEADING, expected)
    if depth > _MAX_DEPTH:
        raise scanner.build_error("The blocks are nested too deeply.", heading.start())

    block = Block(heading[1].strip(), heading.start())
    while True:
        if match := scanner.accept_pattern(_FIELD):
            key, value = match.groups()
            block.fields[key] = value.strip()
            block.field_positions[key] = match.start()
        elif scanner.accept_token("}"):
            return block
        elif not scanner.accept_token(";"):
            if scanner.text.find("}", scanner.position) < 0:
                raise scanner.build_truncation_error("the rest of the block")
            block.children.append(parse_block(scanner, depth + 1))
