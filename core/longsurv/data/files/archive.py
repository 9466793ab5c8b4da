"""Zip files, refused before they can inflate past the size limit."""

import io
import zipfile
import zlib
from xml.etree.ElementTree import ParseError

from longsurv.data.source import MOST_BYTES, too_large

DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ParseError, NotImplementedError)
"""What reading a damaged archive can raise."""


def open_zip(name: str, content: bytes) -> zipfile.ZipFile:
    """zipfile never inflates a member past its declared size, so the declared sizes are a true bound."""
    package = zipfile.ZipFile(io.BytesIO(content))
    if sum(member.file_size for member in package.infolist()) > MOST_BYTES:
        raise too_large(name)
    return package
