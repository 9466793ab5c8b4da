"""The manual in a window of its own, so that it can be read beside the work."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QFrame, QLineEdit, QTreeWidget, QTreeWidgetItem, QWidget

from longsurv_gui.help import manual
from longsurv_gui.help.reader import Reader
from longsurv_gui.widgets.basics import button, column, frame, label, row


class ManualViewer(QFrame):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("LongSurv manual")
        self._visited: list[str] = []
        self.search, self.contents, self.reader = QLineEdit(), QTreeWidget(), Reader()
        self.search.setPlaceholderText("Search the manual")
        self.search.setAccessibleName("Search the manual")
        self.contents.setAccessibleName("Contents")
        self.contents.setHeaderHidden(True)
        self.back, self._count = button("Back", self._go_back), label(role="small")
        self._items: dict[str, QTreeWidgetItem] = {}
        for first, *chapters in manual.contents():
            page = self._items[first.address] = QTreeWidgetItem(self.contents, [first.title])
            self._items |= {chapter.address: QTreeWidgetItem(page, [chapter.title]) for chapter in chapters}
        side = column(row(self.search, self.back), self._count, self.contents, margin=12)
        self.setLayout(row(frame(side, "sidebar", width=310), self.reader, spacing=0))
        self.resize(QSize(1120, 780).boundedTo(self.screen().availableSize() - QSize(60, 70)))
        self.contents.currentItemChanged.connect(self._chosen)
        self.reader.followed.connect(self.show_address)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self.contents.setFocus)
        QShortcut(QKeySequence.StandardKey.Find, self, self.search.setFocus)
        QShortcut(QKeySequence.StandardKey.Back, self, self.back.click)
        QShortcut(QKeySequence.StandardKey.Cancel, self, self.close)
        self._filter("")

    @property
    def address(self) -> str:
        return self._visited[-1]

    def open(self, address: str) -> None:
        self.search.clear()
        self.show()
        self.raise_()
        self.activateWindow()
        self.show_address(address)
        self.reader.setFocus()

    def show_address(self, address: str) -> None:
        if address not in self._items:
            return
        if self._visited[-1:] != [address]:
            self._visited.append(address)
        self.back.setEnabled(len(self._visited) > 1)
        self.contents.setCurrentItem(self._items[address])
        self._items[address].setExpanded(True)
        self.reader.show_address(address, self.search.text().split())

    def _chosen(self, item: QTreeWidgetItem | None) -> None:
        address = next((address for address, own in self._items.items() if own is item), None)
        if address and self._visited[-1:] != [address]:
            self.show_address(address)

    def _go_back(self) -> None:
        self._visited.pop()
        self.show_address(self.address)

    def _filter(self, words: str) -> None:
        found, searching = manual.search(words), bool(words.strip())
        pages = {address.partition("#")[0] for address in found}
        self.contents.blockSignals(True)
        for address, item in self._items.items():
            item.setHidden(address not in found and address not in pages)
            item.setExpanded(searching)
        self.contents.blockSignals(False)
        self._count.setText(f"Chapters that have these words: {len(found) or 'none'}")
        self._count.setVisible(searching)
        if searching and found:
            self.show_address(next(address for address in self._items if address in found))
