"""Building and serializing the XML trees of PAGE and ALTO."""

from typing import Any

from lxml import etree
from lxml.builder import ElementMaker

_SCHEMA_INSTANCE = "http://www.w3.org/2001/XMLSchema-instance"
SCHEMA_LOCATION = f"{{{_SCHEMA_INSTANCE}}}schemaLocation"


def create_element_maker(namespace: str) -> Any:
    return ElementMaker(namespace=namespace, nsmap={None: namespace, "xsi": _SCHEMA_INSTANCE})


def serialize_tree(root: Any) -> bytes:
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True)
