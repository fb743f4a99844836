"""XML, for XMLBIF and XDSL. Expat fetches no external entity, and limits how far internal ones expand."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from lampi.errors import InvalidNetwork

NOT_XML = "[\x00-\x08\x0b-\x1f\ufffe\uffff]"
_ENCODING = re.compile(rb"""<\?xml[^>]*?\sencoding\s*=\s*["']([\w.-]+)""")


def parse(data: bytes, root: str) -> Element:
    """The document, whose root must have this tag, in any letter case."""
    data = data.lstrip()
    declared = _ENCODING.match(data)
    parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
    try:
        # Expat itself cannot decode multi-byte encodings such as Shift_JIS.
        document = ElementTree.fromstring(data.decode(declared[1].decode()) if declared else data, parser)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InvalidNetwork(f"malformed XML: {error}") from None
    if document.tag.lower() != root.lower():
        raise InvalidNetwork(f"expected an XML document of <{root}>, got <{document.tag}>")
    return document


def text_of(element: Element | None) -> str:
    """The text directly inside the element. A comment in it counts as a space."""
    if element is None:
        return ""
    if not len(element):
        return (element.text or "").strip()
    return " ".join([element.text or "", *(child.tail or "" for child in element)]).strip()


def add(parent: Element, tag: str, text: str | None = None, **attributes: str) -> Element:
    child = ElementTree.SubElement(parent, tag, attributes)
    child.text = text and re.sub(NOT_XML, " ", text)
    return child


def serialise(document: Element) -> str:
    ElementTree.indent(document)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(document, encoding="unicode")}\n'
