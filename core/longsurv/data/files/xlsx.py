"""What calamine does not tell about an .xlsx sheet: it gives blanks for errors and for formulas never calculated."""

import io
import re
import zipfile
from xml.etree import ElementTree

from longsurv.data.table import UNCOMPUTED
from longsurv.support.errors import InputError

_MOST_CELLS = 400_000_000
_ADDRESS = re.compile(rb'\br="([A-Z]+)(\d+)"')
_ERROR = re.compile(rb't="e"[^>]*>(?:<f[^>]*(?:/>|>[^<]*</f>))?<v>([^<]*)')
_BARE_FORMULA = re.compile(rb"<f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>")
_CACHED_FORMULA = re.compile(rb"<f\b[^>]*(?:/>|>[^<]*</f>)<v>([^<]+)</v>")
_PREFIX = re.compile(rb"<(\w+:)?worksheet\b")
_BLOCK = 2**20
_FAR_CELL = re.compile(rb'<c r="([A-Z]{3})\d+"[^>/]*>')


def _place(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def _prefix(xml: bytes) -> bytes:
    """Returns what some programs put before every tag, such as x:."""
    return (match[1] or b"") if (match := _PREFIX.search(xml, 0, _BLOCK)) else b""


def with_first_rows(package: zipfile.ZipFile, count: int) -> bytes:
    """Returns the workbook with each sheet cut to about `count` rows, since calamine loads a sheet whole."""
    with zipfile.ZipFile(short := io.BytesIO(), "w") as copy:
        for member in package.namelist():
            with package.open(member) as file:
                xml = file.read(_BLOCK if re.fullmatch(r"xl/worksheets/[^/]+", member) else -1)
                prefix = _prefix(xml)
                row_end = b"</%srow>" % prefix
                while xml.count(row_end) < count and (more := file.read(len(xml))):
                    xml += more
                if file.read(1) and b"</%ssheetData>" % prefix not in xml:
                    xml = xml.rpartition(row_end)[0] + row_end + b"</%ssheetData></%sworksheet>" % (prefix, prefix)
                else:
                    xml = package.read(member)
            copy.writestr(member, xml)
    return short.getvalue()


def _sheet_xml(package: zipfile.ZipFile, sheet: str) -> bytes:
    entries = ElementTree.fromstring(package.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    (link,) = (value for e in entries if e.get("name") == sheet for key, value in e.items() if key.endswith("}id"))
    links = ElementTree.fromstring(package.read("xl/_rels/workbook.xml.rels"))
    target = {entry.get("Id"): entry.attrib["Target"] for entry in links}[link]
    return package.read(target[1:] if target.startswith("/") else f"xl/{target}")


def cells_without_values(name: str, package: zipfile.ZipFile, sheet: str) -> dict[tuple[int, int], str]:
    """The text to put in each such cell, by row and column from 0."""
    xml = _sheet_xml(package, sheet)
    if prefix := _prefix(xml):
        xml = xml.replace(b"<" + prefix, b"<").replace(b"</" + prefix, b"</")
    far, last = max(_FAR_CELL.findall(xml), default=b""), _ADDRESS.search(xml, xml.rfind(b"<c "))
    # calamine allocates the whole rectangle.
    if last and _place(far) * int(last[2]) > _MOST_CELLS:
        raise InputError(f"{name} has a stray cell as far out as column {far.decode()}. Delete it and save again.")
    found = {}
    # Programs that cannot calculate store 0 for every formula, and ask for a calculation on opening.
    is_uncalculated = b'fullCalcOnLoad="1"' in package.read("xl/workbook.xml")
    is_uncalculated = is_uncalculated and set(_CACHED_FORMULA.findall(xml)) == {b"0"}
    for pattern in (_ERROR, _BARE_FORMULA, *[_CACHED_FORMULA] * is_uncalculated):
        for match in pattern.finditer(xml):
            tag = xml[xml.rfind(b"<c ", 0, match.start()) : match.end()]
            gives_empty_text = b't="str"' in tag and b"<v" in tag
            if (address := _ADDRESS.search(tag)) and not gives_empty_text:
                found[int(address[2]) - 1, _place(address[1])] = match[1].decode() if pattern is _ERROR else UNCOMPUTED
    return found
