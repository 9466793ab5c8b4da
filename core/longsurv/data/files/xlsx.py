"""What calamine does not tell about an .xlsx sheet: it gives blanks for errors and for formulas never calculated."""

import re
import zipfile
from xml.etree import ElementTree

from longsurv.data.table import UNCOMPUTED
from longsurv.support.errors import InputError

_MOST_CELLS = 400_000_000
_ADDRESS = re.compile(rb'\br="([A-Z]+)(\d+)"')
_ERROR = re.compile(rb't="e"[^>]*>(?:<f[^>]*(?:/>|>[^<]*</f>))?<v>([^<]*)')
_BARE_FORMULA = re.compile(rb"<f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>")
_FAR_CELL = re.compile(rb'<c r="([A-Z]{3})\d+"[^>/]*>')


def _place(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def _sheet_xml(package: zipfile.ZipFile, sheet: str) -> bytes:
    entries = ElementTree.fromstring(package.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    (link,) = (value for e in entries if e.get("name") == sheet for key, value in e.items() if key.endswith("}id"))
    links = ElementTree.fromstring(package.read("xl/_rels/workbook.xml.rels"))
    target = {entry.get("Id"): entry.attrib["Target"] for entry in links}[link]
    return package.read(target[1:] if target.startswith("/") else f"xl/{target}")


def cells_without_values(name: str, package: zipfile.ZipFile, sheet: str) -> dict[tuple[int, int], str]:
    """The text to put in each such cell, by row and column from 0."""
    xml = _sheet_xml(package, sheet)
    far, last = max(_FAR_CELL.findall(xml), default=b""), _ADDRESS.search(xml, xml.rfind(b"<c "))
    # calamine allocates the whole rectangle.
    if last and _place(far) * int(last[2]) > _MOST_CELLS:
        raise InputError(f"{name} has a stray cell as far out as column {far.decode()}. Delete it and save again.")
    found = {}
    for pattern in (_ERROR, _BARE_FORMULA):
        for match in pattern.finditer(xml):
            tag = xml[xml.rfind(b"<c ", 0, match.start()) : match.end()]
            gives_empty_text = b't="str"' in tag and b"<v" in tag
            if (address := _ADDRESS.search(tag)) and not gives_empty_text:
                found[int(address[2]) - 1, _place(address[1])] = match[1].decode() if pattern is _ERROR else UNCOMPUTED
    return found
