"""The third-party notices, from the records of the packages that are in the runtime."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from installer.targets import Target

_LICENCE_FILE = re.compile(r"(^|/)(licen[cs]es?/.*|[^/]*(licen[cs]e|copying|notice)[^/]*)$", re.I)
_NOT_TEXT = (".py", ".pyc", ".pyi", ".docx", ".rtf")
_DEBIAN = Path("/usr/share/common-licenses")
# The wheels name these licences, and carry only the commercial one.
_QT = ("pyside6_essentials", "shiboken6")


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    licence: str
    texts: tuple[str, ...]


def _texts(paths: list[Path]) -> tuple[str, ...]:
    readable = (path for path in sorted(paths) if path.is_file() and path.suffix.lower() not in _NOT_TEXT)
    return tuple(dict.fromkeys(path.read_text("utf-8", "replace").strip() for path in readable))


def _of_conda(record: Path) -> Package:
    about = json.loads(record.read_text("utf-8"))
    files = list(Path(about["extracted_package_dir"], "info", "licenses").rglob("*"))
    return Package(about["name"], about["version"], about["license"], _texts(files))


def _of_wheel(wheel: metadata.Distribution) -> Package:
    about = wheel.metadata.json
    if wheel.name.lower() in _QT:
        return Package(wheel.name, wheel.version, "LGPL-3.0-only", _texts([_DEBIAN / "LGPL-3", _DEBIAN / "GPL-3"]))
    classifiers = [line.split(" :: ")[-1] for line in about.get("classifier", ()) if line.startswith("License ::")]
    stated = str(about.get("license", ""))
    licence = about.get("license_expression") or ", ".join(classifiers) or stated.partition("\n")[0] or "see its text"
    files = [Path(str(file.locate())) for file in wheel.files or () if _LICENCE_FILE.search(file.as_posix())]
    return Package(wheel.name, wheel.version, str(licence), _texts(files))


def packages(target: Target) -> list[Package]:
    """Before pruning, which takes the records away."""
    wheels = [wheel for wheel in metadata.distributions(path=[str(target.packages)]) if wheel.name != "longsurv"]
    launcher = [metadata.distribution("distlib")] if target.name == "windows" else []
    found = [*map(_of_conda, target.find("conda-meta/*.json")), *map(_of_wheel, wheels + launcher)]
    return sorted(found, key=lambda package: package.name.lower())


def _in_full(target: Target, shipped: list[Package]) -> Iterator[str]:
    resources, rule = target.packages / "longsurv_resources", "=" * 100
    yield f"{rule}\npbcseq.csv\n{rule}"
    yield from _texts(list(resources.glob("pbcseq-*.txt")))
    for package in shipped:
        yield f"{rule}\n{package.name} {package.version}: {package.licence}\n{rule}"
        yield from package.texts or ["This package comes with no text of its licence."]


def write(target: Target, shipped: list[Package]) -> None:
    page = target.packages / "longsurv_resources" / "manual" / "notices.md"
    opening = page.read_text("utf-8")
    rows = "".join(f"| {package.name} | {package.version} | {package.licence} |\n" for package in shipped)
    page.write_text(f"{opening}\n## In this copy\n\n| Package | Version | Licence |\n|---|---|---|\n{rows}", "utf-8")
    text = "\n\n".join([opening, *_in_full(target, shipped)])
    (target.runtime / "THIRD-PARTY-NOTICES.txt").write_text(text + "\n", "utf-8")
