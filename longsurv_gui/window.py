"""The main window: a welcome page, the wizard, and the workspace."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, QTimer
from PySide6.QtGui import QAction, QActionGroup, QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QIcon
from PySide6.QtWidgets import QMainWindow, QMenu, QStackedWidget

from longsurv import __version__
from longsurv.model.progress import Progress
from longsurv.model.project import Project
from longsurv.model.source import Source
from longsurv_gui import dialogs, recovery, theme
from longsurv_gui.document import Document
from longsurv_gui.engine.engine import Engine
from longsurv_gui.filing import Filing, recent_files
from longsurv_gui.pages.welcome import Welcome
from longsurv_gui.pages.workspace import Workspace
from longsurv_gui.widgets.basics import label, literal
from longsurv_gui.wizard.wizard import Wizard

_ABOUT = (
    f"LongSurv {__version__}\n\nThe methods are those of Gao et al., BMC Med Res Methodol 2022;22:201, "
    "and Ngwa et al., BMC Med Res Methodol 2016;16:148."
)


class MainWindow(QMainWindow):
    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self.engine, self.document = engine, Document(engine)
        self.filing = Filing(self.document, self)
        self._may_close = False
        self._set_theme()
        self.welcome, self.wizard, self.workspace = Welcome(), Wizard(engine), Workspace(self.document, self.filing)
        self.pages = QStackedWidget()
        for page in (self.welcome, self.wizard, self.workspace):
            self.pages.addWidget(page)
        self.setCentralWidget(self.pages)
        self.message = label(role="small", wrap=False)
        self.message.setMinimumWidth(1)
        self.statusBar().addWidget(self.message, 1)
        self.setWindowIcon(QIcon(theme.resource("icon.svg")))
        self.setAcceptDrops(True)
        self.resize(QSize(1440, 900).boundedTo(self.screen().availableSize() - QSize(0, 30)))
        self._needing_project: list[QAction] = []
        self._build_menus()
        self._connect()
        self._show_project()

    def _connect(self) -> None:
        welcome, filing = self.welcome, self.filing
        welcome.browse.connect(filing.browse)
        welcome.open_path.connect(filing.open)
        welcome.open_example.connect(filing.open_example)
        welcome.open_lab.connect(self._open_lab)
        welcome.recover.connect(filing.recover)
        welcome.discard.connect(self._discard)
        filing.needs_wizard.connect(self._start_wizard)
        filing.recent_changed.connect(self._refresh_files)
        self.wizard.finished.connect(self._imported)
        self.wizard.cancelled.connect(self._show_project)
        self.document.loaded.connect(self._show_project)
        self.document.changed.connect(self._refresh_title)
        for signal in (filing.told, self.workspace.told):
            signal.connect(self.message.setText)
        self.engine.progressed.connect(self._tell_of_compilation)
        self.engine.warm.connect(self._compiled)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_system)

    def _add(self, menu: QMenu, text: str, keys: str, action: Callable[[], object], always: bool = False) -> QAction:
        item = menu.addAction(text)
        item.setShortcut(keys)
        item.triggered.connect(lambda: action())
        if not always:
            self._needing_project.append(item)
        return item

    def _build_menus(self) -> None:
        filing, workspace, history = self.filing, self.workspace, self.document.history
        file, edit, view, help_menu = (self.menuBar().addMenu(title) for title in ("&File", "&Edit", "&View", "&Help"))
        self._add(file, "&Open…", "Ctrl+O", filing.browse, always=True)
        self._recent = file.addMenu("Open &recent")
        for menu, text, keys, action in (
            (file, "&Save", "Ctrl+S", filing.save),
            (file, "Save &as…", "Ctrl+Shift+S", partial(filing.save, ask_name=True)),
            (file, "&Export…", "Ctrl+E", lambda: workspace.study.export()),
            (file, "Replace &data…", "", filing.replace_data),
            (file, "&Close project", "Ctrl+W", filing.close),
            (edit, "&Undo", "Ctrl+Z", history.undo),
            (edit, "&Redo", "Ctrl+Y", history.redo),
            (edit, "Ru&n", "Ctrl+R", workspace.run),
            (edit, "&Cancel the run", "Esc", lambda: workspace.study.cancel()),
        ):
            self._add(menu, text, keys, action)
        self._add(file, "&Quit", "Ctrl+Q", self.close, always=True)
        for number, title in enumerate(workspace.pages, 1):
            self._add(view, title, f"Ctrl+{number}", partial(workspace.show_page, title))
        view.addSeparator()
        themes = QActionGroup(self)
        for choice in theme.CHOICES:
            item = self._add(view, f"{choice.capitalize()} colours", "", partial(self._set_theme, choice), always=True)
            item.setCheckable(True)
            item.setChecked(choice == dialogs.preferences().value("theme", "system"))
            themes.addAction(item)
        self._add(help_menu, "&About", "", partial(dialogs.inform, self, _ABOUT), always=True)

    def _set_theme(self, choice: str | None = None) -> None:
        if choice:
            dialogs.preferences().setValue("theme", choice)
        theme.apply(str(dialogs.preferences().value("theme", "system")))

    def _follow_system(self) -> None:
        self._set_theme()

    def _tell_of_compilation(self, job: str, progress: Progress) -> None:
        if job == "warm-up":
            self.message.setText(progress.text)

    def _compiled(self) -> None:
        if self.message.text().startswith("Compiling"):
            self.message.setText("Ready.")

    def _show(self, page: Welcome | Wizard | Workspace) -> None:
        self.pages.setCurrentWidget(page)
        for action in self._needing_project:
            action.setEnabled(page is self.workspace)

    def _show_project(self) -> None:
        self._show(self.welcome if self.document.project.is_blank else self.workspace)
        self._refresh_files()
        self._refresh_title()

    def _open_lab(self) -> None:
        self.document.load(Project())
        self._show(self.workspace)

    def _refresh_title(self) -> None:
        document = self.document
        name = document.path.name if document.path else document.project.name
        self.setWindowTitle(
            f"{name}{' •' * document.unsaved} – LongSurv" if not document.project.is_blank else "LongSurv"
        )

    def _refresh_files(self) -> None:
        paths = recent_files()
        self.welcome.show_recent(paths)
        self.welcome.show_leftovers(recovery.leftovers())
        self._recent.clear()
        self._recent.setEnabled(bool(paths))
        for path in paths:
            self._add(self._recent, literal(path.name), "", partial(self.filing.open, path), always=True)

    def _discard(self, leftover: recovery.Leftover) -> None:
        leftover.discard()
        self._refresh_files()

    def _start_wizard(self, files: tuple[Path | Source, ...], earlier: Project | None) -> None:
        self._show(self.wizard)
        self.wizard.begin(tuple(files), earlier)

    def _imported(self, project: Project) -> None:
        if self.wizard.earlier:
            self.filing.adopt(project)
            self._show_project()
        else:
            self.document.load(project, unsaved=True)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        path = next(Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile())
        # After the drop has ended, so that a prompt does not hold up the program that the file came from.
        QTimer.singleShot(0, self, partial(self.filing.open, path))

    def _close_when_written(self) -> None:
        if self.engine.is_writing:
            QTimer.singleShot(50, self, self._close_when_written)
        else:
            self._may_close = True
            self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._may_close:
            self.shut_down()
        else:
            event.ignore()
            self.filing.once_settled(lambda: QTimer.singleShot(0, self, self._close_when_written))

    def shut_down(self) -> None:
        self._may_close = True
        self.engine.shut_down()
        self.filing.recovery.close()
