"""XML parsing and serialisation. The parser records line numbers and refuses entities."""

import re
from collections.abc import Iterator
from typing import NoReturn, cast
from xml.etree import ElementTree
from xml.parsers import expat

from bnstudio.core.errors import ParseError

_DECLARATION = re.compile(r"\A\s*<\?xml\b[^>]*>", re.IGNORECASE)
_ILLEGAL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_MAX_DEPTH = 100
_BUFFER_SIZE = 2**20


class XmlElement(ElementTree.Element):
    """An element with the one-based `line_number` of its start tag."""

    line_number = 0

    def iter_elements(self, *paths: str) -> Iterator[XmlElement]:
        """Iterate over the elements that match each of the XPath expressions `paths` in turn."""
        return (cast(XmlElement, element) for path in paths for element in self.iterfind(path))

    def get_text(self, path: str = ".") -> str:
        """Return the stripped text of the first element that matches `path`, or ''."""
        return (self.findtext(path) or "").strip()

    def get_required_attribute(self, attribute: str) -> str:
        """Return the stripped value of `attribute`. Raise `ParseError` if it is absent or empty."""
        value = self.get(attribute, "").strip()
        if not value:
            raise ParseError(f"<{self.tag}> needs the attribute {attribute!r}.", self.line_number)
        return value


def parse_xml(text: str) -> XmlElement:
    """Parse a document and return its root element.

    Raises
    ------
    ParseError
        If `text` is not well formed, is nested too deeply, or declares or refers to an entity
        other than XML's predefined ones. No such entity is ever expanded or fetched.
    """
    parser = expat.ParserCreate()
    builder = ElementTree.TreeBuilder(element_factory=XmlElement)
    depth = 0

    def start_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > _MAX_DEPTH:
            raise ParseError("The elements are nested too deeply.", parser.CurrentLineNumber)
        element = cast(XmlElement, builder.start(tag, attributes))
        element.line_number = parser.CurrentLineNumber

    def end_element(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    def reject_entity(name: str, *_: object) -> NoReturn:
        message = f"The entity {name!r} is not allowed in a network file."
        raise ParseError(message, parser.CurrentLineNumber)

    parser.buffer_text = True
    parser.buffer_size = _BUFFER_SIZE
    parser.StartElementHandler = start_element
    parser.EndElementHandler = end_element
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = reject_entity
    parser.SkippedEntityHandler = reject_entity

    # The text is already decoded, and the declared encoding is often wrong, so remove the
    # declaration. Its line breaks stay, to preserve line numbers.
    body = _DECLARATION.sub(lambda match: "\n" * match[0].count("\n"), text)
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        message = f"The XML is not well formed: {expat.ErrorString(error.code)}."
        last_line_number = text.rstrip().count("\n") + 1
        if error.lineno >= last_line_number:
            message += " The file may be truncated."
        raise ParseError(message, error.lineno) from None
    return cast(XmlElement, builder.close())


def add_element(
    parent: ElementTree.Element, tag: str, text: str = "", /, **attributes: str
) -> ElementTree.Element:
    """Append a new element to `parent` and return it."""
    child = ElementTree.SubElement(parent, tag, attributes)
    child.text = text or None
    return child


def serialise_xml(root: ElementTree.Element) -> str:
    """Indent `root` in place and return the document. Illegal characters become spaces."""
    ElementTree.indent(root, "\t")
    body = _ILLEGAL_CHARACTERS.sub(" ", ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'
