"""A runtime as one file that installs it."""

import hashlib
import io
import os
import shutil
import zipfile
from importlib import metadata
from pathlib import Path, PureWindowsPath

from installer.targets import ROOT, Target, run

_ICON = ROOT / "resources" / "longsurv_resources" / "icon.svg"
# Every file gets this time, so that the same sources give the same bytes.
_TIME = 1_700_000_000


def _settle(target: Target) -> tuple[list[Path], list[Path]]:
    """The runtime's files, and its folders with the innermost first."""
    paths = sorted([target.runtime, *target.runtime.rglob("*")], reverse=True)
    for path in paths:
        os.utime(path, (_TIME, _TIME))
    files = [path.relative_to(target.stage) for path in paths if path.is_file()]
    return files, [path.relative_to(target.stage) for path in paths if path.is_dir()]


def _megabytes(target: Target) -> int:
    """Once installed: compiling adds about a third."""
    return round(sum(path.stat().st_size for path in target.runtime.rglob("*")) * 1.35e-6)


def _linux(target: Target, version: str, quick: bool) -> Path:
    shutil.copy(_ICON, target.runtime / "longsurv.svg")
    shutil.copy(target.sources / "longsurv", target.runtime / "bin")
    shutil.copy(target.sources / "longsurv.xml", target.runtime)
    (target.runtime / "installed.txt").touch()
    shutil.copy(target.sources / "uninstall", target.runtime)
    files, folders = _settle(target)
    listed = [*map(str, files), *(f"{folder}/" for folder in folders)]
    (target.runtime / "installed.txt").write_text("\n".join(listed) + "\n", "utf-8")
    archive = target.stage / "runtime.tar.xz"
    run(
        *("tar", "--create", "--file", archive, "--directory", target.stage, "--sort=name", f"--mtime=@{_TIME}"),
        *("--owner=0", "--group=0", "--numeric-owner", "--mode=u+w,go=u-w"),
        *(f"--use-compress-program=xz --threads=2 -{0 if quick else 6}", target.runtime.name),
    )
    content, script = archive.read_bytes(), (target.sources / "install").read_text("utf-8")
    values = {
        "VERSION": version,
        "SHA256": hashlib.sha256(content).hexdigest(),
        "MEGABYTES": _megabytes(target),
        "FIRST_LINE": script.count("\n") + 1,
    }
    for name, value in values.items():
        script = script.replace(f"@{name}@", str(value))
    made = ROOT / "dist" / f"LongSurv-{version}-linux-x86_64.sh"
    made.write_bytes(script.encode() + content)
    made.chmod(0o755)
    return made


def _console_command() -> bytes:
    """The launcher that pip uses, which finds Python relative to itself."""
    with zipfile.ZipFile(program := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("__main__.py"), (ROOT / "core/longsurv/__main__.py").read_bytes())
    launcher = Path(str(metadata.distribution("distlib").locate_file("distlib/t64.exe")))
    return launcher.read_bytes() + b"#!<launcher_dir>\\..\\python.exe -I\n" + program.getvalue()


def _windows(target: Target, version: str, quick: bool) -> Path:
    images = {size: target.stage / f"icon-{size}.png" for size in (16, 24, 32, 48, 64, 256)}
    for size, image in images.items():
        run("rsvg-convert", f"--width={size}", "--output", image, _ICON)
    run("icotool", "--create", "--output", target.runtime / "longsurv.ico", *images.values())
    (target.runtime / "command").mkdir()
    (target.runtime / "command" / "longsurv.exe").write_bytes(_console_command())
    for script in ("window.py", "user_path.py"):
        shutil.copy(target.sources / script, target.runtime)
    files, folders = _settle(target)
    lines = [f'Delete "$INSTDIR\\{PureWindowsPath(file)}"' for file in files]
    for folder in map(PureWindowsPath, folders):
        lines += [f'RMDir /r "$INSTDIR\\{folder}\\__pycache__"', f'RMDir "$INSTDIR\\{folder}"']
    (target.stage / "remove.nsh").write_text("\n".join(lines) + "\n", "utf-8")
    made = ROOT / "dist" / f"LongSurv-{version}-windows-x64-setup.exe"
    values = {
        "VERSION": version,
        "STAGE": target.stage,
        "OUTPUT": made,
        "MEGABYTES": _megabytes(target),
        "COMPRESSOR": "zlib" if quick else "lzma",
    }
    run(
        "makensis", "-V2", "-WX", *(f"-D{name}={value}" for name, value in values.items()), target.sources / "setup.nsi"
    )
    return made


def pack(target: Target, quick: bool) -> Path:
    (ours,) = metadata.distributions(name="longsurv", path=[str(target.packages)])
    (ROOT / "dist").mkdir(exist_ok=True)
    return (_linux if target.name == "linux" else _windows)(target, ours.version, quick)
