"""One page of the manual, set from its Markdown."""

from collections.abc import Iterator, Sequence

from PySide6.QtCore import QEvent, Qt, QUrl, Signal
from PySide6.QtGui import (
    QFontDatabase,
    QImage,
    QResizeEvent,
    QTextBlock,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextFrameFormat,
    QTextTable,
)
from PySide6.QtWidgets import QTextBrowser, QTextEdit

from longsurv_gui import theme
from longsurv_gui.help import manual

_MARGIN = 24


class Reader(QTextBrowser):
    followed = Signal(str)
    """The address of a link to another place in the manual."""

    def __init__(self) -> None:
        super().__init__()
        self.page = ""
        self.setAccessibleName("Page of the manual")
        self.setOpenLinks(False)
        self.anchorClicked.connect(self._follow)

    def _follow(self, link: QUrl) -> None:
        if link.isRelative():
            self.followed.emit(link.toString() if link.path() else f"{self.page}{link.toString()}")

    def _blocks(self) -> Iterator[QTextBlock]:
        block = self.document().begin()
        while block.isValid():
            yield block
            block = block.next()

    def show_address(self, address: str, words: Sequence[str] = ()) -> None:
        """Any `words` are marked."""
        page, _, anchor = address.partition("#")
        if page != self.page:
            self.page = page
            self._set_page()
        self._mark(words)
        headings = (block for block in self._blocks() if block.blockFormat().headingLevel())
        block = next((block for block in headings if manual.anchor(block.text()) == anchor), self.document().begin())
        self.setTextCursor(QTextCursor(block))
        top = self.document().documentLayout().blockBoundingRect(block).top()
        self.verticalScrollBar().setValue(int(top) - _MARGIN // 2 if anchor else 0)

    def _set_page(self) -> None:
        document = self.document()
        features = QTextDocument.MarkdownFeature
        text = (manual.folder() / self.page).read_text("utf-8")
        document.setMarkdown(text, features.MarkdownDialectGitHub | features.MarkdownNoHTML)
        document.setDocumentMargin(_MARGIN)
        (editing := QTextCursor(document)).beginEditBlock()
        # Qt leaves the escape on a bar in a table's code.
        while not (bar := document.find("\\|")).isNull():
            bar.insertText("|")
        for block in self._blocks():
            self._style(block)
        for table in document.rootFrame().childFrames():
            if isinstance(table, QTextTable):
                style = table.format()
                style.setBorderCollapse(True)
                style.setBorder(1)
                style.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
                style.setBorderBrush(theme.colour("edge"))
                style.setCellPadding(5)
                style.setTopMargin(6)
                style.setBottomMargin(10)
                table.setFormat(style)
        editing.endEditBlock()
        self._fit_images()

    def _style(self, block: QTextBlock) -> None:
        cursor, style = QTextCursor(block), block.blockFormat()
        if style.headingLevel():
            style.setTopMargin(18 * (block.position() > 0))
            style.setBottomMargin(8)
        elif style.hasProperty(QTextFormat.Property.BlockCodeLanguage):
            style.setBackground(theme.colour("page"))
            style.setNonBreakableLines(False)
        cursor.setBlockFormat(style)
        for span, look in self._spans(block):
            if look.fontFixedPitch() or style.hasProperty(QTextFormat.Property.BlockCodeLanguage):
                look.setFontFamilies(["Consolas", "Menlo", "DejaVu Sans Mono", _fixed_family()])
                look.setFontPointSize(0.92 * self.font().pointSizeF())
                span.setCharFormat(look)

    @staticmethod
    def _spans(block: QTextBlock) -> Iterator[tuple[QTextCursor, QTextCharFormat]]:
        for part in block.textFormats():
            (cursor := QTextCursor(block)).setPosition(start := block.position() + part.start)
            cursor.setPosition(start + part.length, QTextCursor.MoveMode.KeepAnchor)
            yield cursor, part.format

    def _fit_images(self) -> None:
        width = self.viewport().width() - 2 * _MARGIN - 4
        for block in self._blocks():
            for span, look in self._spans(block) if "\ufffc" in block.text() else ():
                if look.isImageFormat():
                    style = look.toImageFormat()
                    image = QImage(str(manual.folder() / style.name()))
                    # Scaled here, since the layout's own scaling is coarse.
                    pixels = round(min(width, image.width()) * self.devicePixelRatio())
                    image = image.scaledToWidth(pixels, Qt.TransformationMode.SmoothTransformation)
                    image.setDevicePixelRatio(self.devicePixelRatio())
                    self.document().addResource(QTextDocument.ResourceType.ImageResource, QUrl(style.name()), image)
                    style.setWidth(pixels / self.devicePixelRatio())
                    span.setCharFormat(style)

    def _mark(self, words: Sequence[str]) -> None:
        (look := QTextCharFormat()).setBackground(theme.colour("found"))
        look.setFontUnderline(True)
        marks = []
        for word in words:
            found = self.document().find(word)
            while not found.isNull():
                marks.append(mark := QTextEdit.ExtraSelection())
                mark.cursor, mark.format = found, look
                found = self.document().find(word, found)
        self.setExtraSelections(marks)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._fit_images()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and self.page:
            self._set_page()


def _fixed_family() -> str:
    return QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
