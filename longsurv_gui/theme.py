"""Light and dark colours, and the style sheet made from them."""

from importlib.resources import files
from pathlib import Path
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from longsurv.report.blocks import PALETTE

_LIGHT = {
    "page": "#F4F6F9",
    "surface": "#FFFFFF",
    "line": "#E1E6EC",
    "edge": "#BFC8D2",
    "control": "#7D8997",
    "tint": "#E8F1FB",
    "ink": "#1B2430",
    "muted": "#586472",
    "faint": "#97A1AD",
    "link": "#095BAA",
    "accent": "#0B63B6",
    "accent_hover": "#09549B",
    "warning_tint": "#FFF3D6",
    "error_tint": "#FDE5E2",
    "found": "#FFE27A",
}
_DARK = {
    "page": "#14181E",
    "surface": "#1C222A",
    "line": "#2C343F",
    "edge": "#475261",
    "control": "#6F7C8C",
    "tint": "#1F3247",
    "ink": "#E7EBF0",
    "muted": "#9DA9B7",
    "faint": "#626D7A",
    "link": "#6DB6FF",
    "accent": "#1F70C4",
    "accent_hover": "#2B80D8",
    "warning_tint": "#3D3318",
    "error_tint": "#472422",
    "found": "#6B5710",
}
_ROLES = {
    "page": ("Window", "AlternateBase"),
    "surface": ("Base", "Button", "ToolTipBase"),
    "ink": ("WindowText", "Text", "ButtonText", "ToolTipText"),
    "muted": ("PlaceholderText",),
    "accent": ("Highlight",),
    "link": ("Link",),
}
CHOICES = ("system", "light", "dark")
colours = dict(_LIGHT)


def resource(name: str) -> str:
    return Path(str(files("longsurv_resources") / name)).as_posix()


def colour(which: int | str, opacity: float = 1.0) -> QColor:
    found = QColor(colours[which] if isinstance(which, str) else PALETTE[which % len(PALETTE)])
    found.setAlphaF(opacity)
    return found


def _application() -> QApplication:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    return application


def prepare() -> None:
    """Before any widget is made."""
    if not (application := _application()).styleSheet():
        application.setStyle("Fusion")
        font = application.font()
        font.setFamilies(["Segoe UI", "Inter", *font.families()])
        font.setPointSizeF(max(font.pointSizeF(), 9.5))
        application.setFont(font)


def apply(choice: str) -> None:
    application = _application()
    system_is_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    colours.update(_DARK if choice == "dark" or (choice == "system" and system_is_dark) else _LIGHT)
    palette = QPalette()
    for name, roles in _ROLES.items():
        for role in roles:
            palette.setColor(QPalette.ColorRole[role], QColor(colours[name]))
    images = {name: f'"{resource(f"{name}.svg")}"' for name in ("arrow", "chevron", "tick")}
    sheet = Template(Path(resource("style.qss")).read_text("utf-8")).substitute(colours | images)
    if sheet != application.styleSheet():
        # Replacing one sheet by another directly takes four times as long.
        application.setStyleSheet("")
        application.setPalette(palette)
        application.setStyleSheet(sheet)
        # That brings back Windows' own smaller fonts for tables and menus.
        application.setFont(application.font())
