"""The window that shows the manual."""

import re
from collections.abc import Iterator
from typing import override

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QDesktopServices,
    QImage,
    QKeySequence,
    QShortcut,
    QTextBlock,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextTable,
)
from PySide6.QtWidgets import QLineEdit, QListWidget, QTextBrowser, QWidget

from bnstudio import package_data
from bnstudio.gui.widgets import builders, theme

_MAX_IMAGE_WIDTH = 760
_SIDEBAR_WIDTH = 220
_MAX_WINDOW_HEIGHT = 860
# A row of the manual's index table, which starts with "| [title](file name)".
_INDEX_ROW_PATTERN = r"^\| \[(.+?)]\((.+?)\)"


def read_table_of_contents() -> dict[str, str]:
    """Return each page's title by file name, in the order of the manual's index."""
    index_text = (package_data.get_directory("docs") / "README.md").read_text(encoding="utf-8")
    rows = re.findall(_INDEX_ROW_PATTERN, index_text, re.MULTILINE)
    return {file_name: title for title, file_name in rows}


class _PageBrowser(QTextBrowser):
    """A browser for the manual's Markdown pages. Other links open outside the application."""

    def __init__(self) -> None:
        super().__init__(openLinks=False, searchPaths=[str(package_data.get_directory("docs"))])
        self.setAccessibleName("Page")
        self.document().setDocumentMargin(24)
        self.anchorClicked.connect(self._open_link)
        self.historyChanged.connect(self._style_document)

    @override
    def doSetSource(
        self,
        name: QUrl | str,
        /,
        type: QTextDocument.ResourceType = QTextDocument.ResourceType.MarkdownResource,
    ) -> None:
        super().doSetSource(name, type)

        # Qt creates no anchors for Markdown headings, so scroll to the fragment here.
        for block in self._iter_blocks():
            anchor = re.sub(r"[^\w-]", "", block.text().lower().replace(" ", "-"))
            if block.blockFormat().headingLevel() and anchor == QUrl(name).fragment():
                top = self.document().documentLayout().blockBoundingRect(block).top()
                self.verticalScrollBar().setValue(round(top))

    @override
    def loadResource(self, kind: int, name: QUrl | str) -> object:
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return super().loadResource(kind, name)

        image = QImage(package_data.get_directory("docs") / QUrl(name).path())
        width = min(image.width(), round(_MAX_IMAGE_WIDTH * self.devicePixelRatio()))
        image = image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(max(width / _MAX_IMAGE_WIDTH, 1))
        return image

    def apply_theme(self) -> None:
        """Restyle the page in the current theme's colours."""
        self._style_document()

    def _open_link(self, link: QUrl) -> None:
        if link.path() in ("", *read_table_of_contents()):
            self.setSource(link)
        else:
            base_url = QUrl.fromLocalFile(f"{package_data.get_directory('docs')}/")
            QDesktopServices.openUrl(base_url.resolved(link))

    def _style_document(self) -> None:
        for frame in self.document().rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                table_format = frame.format()
                table_format.setBorderCollapse(True)
                table_format.setBorderBrush(theme.get_colours().border)
                table_format.setCellPadding(5)
                table_format.setBottomMargin(10)
                frame.setFormat(table_format)
        for block in self._iter_blocks():
            _style_block(block)

    def _iter_blocks(self) -> Iterator[QTextBlock]:
        return map(self.document().findBlockByNumber, range(self.document().blockCount()))


def _style_block(block: QTextBlock) -> None:
    """Shade and wrap a code block, or add margins to a subheading."""
    block_format = block.blockFormat()
    if block_format.hasProperty(QTextFormat.Property.BlockCodeLanguage):
        block_format.setBackground(theme.get_colours().window)
        block_format.setNonBreakableLines(False)
    elif block_format.headingLevel() > 1:
        block_format.setTopMargin(22)
        block_format.setBottomMargin(6)
    QTextCursor(block).setBlockFormat(block_format)


class ManualWindow(QWidget):
    """A window with a page list, a search field and a page. It shows itself on creation."""

    def __init__(self, parent: QWidget, first_page: str) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("bnstudio manual")
        titles_by_file_name = read_table_of_contents()
        self._file_names = list(titles_by_file_name)

        self.page_browser = _PageBrowser()
        self.page_list = builders.configure_widget(
            QListWidget(), "Pages", maximumWidth=_SIDEBAR_WIDTH
        )
        self.page_list.addItems(list(titles_by_file_name.values()))
        self.search_edit = builders.configure_widget(
            QLineEdit(),
            "Search",
            placeholderText="Search, and Enter for more",
            maximumWidth=_SIDEBAR_WIDTH,
        )
        sidebar = builders.create_vbox(self.search_edit, self.page_list)
        self.setLayout(builders.create_hbox(sidebar, self.page_browser, margin=8))

        self.page_browser.sourceChanged.connect(self._select_page_row)
        self.page_list.currentRowChanged.connect(self._show_page)
        self.search_edit.returnPressed.connect(self._find_next)
        QShortcut(QKeySequence.StandardKey.Find, self, self.search_edit.setFocus)
        QShortcut(QKeySequence.StandardKey.Back, self, self.page_browser.backward)
        QShortcut(QKeySequence.StandardKey.Cancel, self, self.close)

        height = min(_MAX_WINDOW_HEIGHT, self.screen().availableSize().height() - 60)
        self.resize(_MAX_IMAGE_WIDTH + _SIDEBAR_WIDTH + 100, height)
        self.show()
        self.page_list.setCurrentRow(self._file_names.index(first_page))
        self.page_browser.setFocus()

    def _show_page(self, row: int) -> None:
        if self.page_browser.source().fileName() != self._file_names[row]:
            self.page_browser.setSource(QUrl(self._file_names[row]))

    def _select_page_row(self, source: QUrl) -> None:
        self.page_list.setCurrentRow(self._file_names.index(source.fileName()))

    def _find_next(self) -> None:
        """Find the next match on this page or the following ones, wrapping around at the end."""
        for _ in self._file_names:
            if self.page_browser.find(self.search_edit.text()):
                return
            self.page_list.setCurrentRow((self.page_list.currentRow() + 1) % len(self._file_names))
        self.page_browser.find(self.search_edit.text())
