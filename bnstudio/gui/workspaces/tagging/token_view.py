"""A view that lays out tagged tokens as wrapped text."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, override

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QFont,
    QFontMetrics,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea

from bnstudio.core.tagging.schemes import MISSING_TAG, OUTSIDE_TAG, TagScheme
from bnstudio.core.utils.formatting import format_percent
from bnstudio.gui.widgets import builders, theme

_MARGIN = 12
_CHIP_SPACING = 5
_LINE_SPACING = 10
_HORIZONTAL_PADDING = 7
_VERTICAL_PADDING = 3
_CORNER_RADIUS = 6
_MAX_TEXT_WIDTH = 320
_SCROLL_STEP = 24
_WORD_FONT_SCALE = 1.25
_CAPTION_FONT_SCALE = 0.85
_SUGGESTION_COLOUR_WEIGHT = 0.5
_LOW_CONFIDENCE_THRESHOLD = 0.8
_LABEL_COLOURS = ("blue", "orange", "green", "purple", "yellow", "red")


class TokenChip(NamedTuple):
    """The display data of one token, which is drawn as a rounded rectangle.

    Attributes
    ----------
    colour
        The name of a theme colour, or an empty string for none.
    confidence
        The tag's marginal probability, or None if the tag is not a prediction.
    is_suggested
        Whether the tag is a prediction that the user has yet to accept.
    joins_next
        Whether the next token belongs to the same span.
    ends_line
        Whether a line break follows, as it does after a sentence.
    """

    word: str
    tag: str
    colour: str
    confidence: float | None
    is_suggested: bool
    joins_next: bool
    ends_line: bool

    @property
    def caption(self) -> str:
        """The text under the word: the tag, followed by "?" if it is a suggestion."""
        if self.tag == MISSING_TAG:
            return ""
        return f"{self.tag}?" if self.is_suggested else self.tag


def collect_labels(tags: Iterable[str], scheme: TagScheme) -> list[str]:
    """Return the sorted, distinct labels of `tags`, excluding the outside and missing tags."""
    return sorted({scheme.get_label(tag) for tag in tags} - {OUTSIDE_TAG, MISSING_TAG})


def get_label_colour(label: str, labels: Sequence[str]) -> str:
    """Return a colour name by the index of `label` in `labels`, or "" if it is absent."""
    if label not in labels:
        return ""
    return _LABEL_COLOURS[labels.index(label) % len(_LABEL_COLOURS)]


def build_chips(
    words: Sequence[str],
    tags: Sequence[str],
    confidences: Sequence[float | None],
    scheme: TagScheme,
    labels: Sequence[str],
    *,
    as_suggestions: bool = False,
) -> list[TokenChip]:
    """Return a chip for each token of one sentence.

    The order of `labels` determines the colours. If `as_suggestions` is true, each tag that has a
    confidence is marked as a suggestion.
    """
    joined_indices: set[int] = set()
    for _, start, end in scheme.decode_spans(tags):
        joined_indices.update(range(start, end - 1))

    chips = []
    for index, (word, tag, confidence) in enumerate(zip(words, tags, confidences, strict=True)):
        chip = TokenChip(
            word=word,
            tag=tag,
            colour=get_label_colour(scheme.get_label(tag), labels),
            confidence=confidence,
            is_suggested=as_suggestions and confidence is not None,
            joins_next=index in joined_indices,
            ends_line=index == len(words) - 1,
        )
        chips.append(chip)
    return chips


class TokenView(QAbstractScrollArea):
    """A scrolling view of token chips, in which the mouse or keyboard selects a range.

    The selection extends from `anchor_index` to `current_index`, inclusive. `key_pressed` is
    emitted with each `QKeyEvent` that is not a navigation key.
    """

    selection_changed = Signal()
    key_pressed = Signal(object)

    def __init__(self, accessible_name: str) -> None:
        super().__init__()
        builders.configure_widget(self, accessible_name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.verticalScrollBar().setSingleStep(_SCROLL_STEP)

        self.chips: list[TokenChip] = []
        self.anchor_index = 0
        self.current_index = 0
        self._chip_rects: list[QRectF] = []  # In content coordinates, which ignore scrolling.
        self._word_font = _scale_font(self.font(), _WORD_FONT_SCALE)
        self._caption_font = _scale_font(self.font(), _CAPTION_FONT_SCALE)

    @property
    def selected_range(self) -> range:
        """The indices of the selected tokens."""
        first_index = min(self.anchor_index, self.current_index)
        last_index = max(self.anchor_index, self.current_index)
        return range(first_index, last_index + 1)

    def set_chips(self, chips: list[TokenChip]) -> None:
        """Replace the chips, and clamp the selection to them."""
        self.chips = chips
        self._lay_out_chips()
        self.select_tokens(self.current_index, self.anchor_index)

    def select_tokens(self, current_index: int, anchor_index: int | None = None) -> None:
        """Select from `anchor_index` to `current_index`, and scroll the latter into view.

        If `anchor_index` is None, one token is selected. Indices past the end are clamped.
        """
        last_index = max(len(self.chips) - 1, 0)
        self.current_index = min(max(current_index, 0), last_index)
        if anchor_index is None:
            self.anchor_index = self.current_index
        else:
            self.anchor_index = min(anchor_index, last_index)

        if self.chips:
            self._scroll_into_view(self._chip_rects[self.current_index])
            chip = self.chips[self.current_index]
            self.setAccessibleDescription(f"{chip.word}, {chip.caption or 'untagged'}")
        self.viewport().update()
        self.selection_changed.emit()

    def get_token_centre(self, token_index: int) -> QPointF:
        """Return the centre of a token's chip, in viewport coordinates."""
        return self._chip_rects[token_index].center() - self._get_scroll_offset()

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out_chips()

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._move_cursor(self._find_nearest_token(event.position()), event.modifiers())

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons():
            self.select_tokens(self._find_nearest_token(event.position()), self.anchor_index)

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self.chips:
            return

        centre = self.get_token_centre(self.current_index)
        line_offset = QPointF(0, self._chip_rects[0].height() + _LINE_SPACING)
        match event.key():
            case Qt.Key.Key_Left:
                target_index = self.current_index - 1
            case Qt.Key.Key_Right:
                target_index = self.current_index + 1
            case Qt.Key.Key_Up:
                target_index = self._find_nearest_token(centre - line_offset)
            case Qt.Key.Key_Down:
                target_index = self._find_nearest_token(centre + line_offset)
            case Qt.Key.Key_Home:
                target_index = 0
            case Qt.Key.Key_End:
                target_index = len(self.chips) - 1
            case _:
                self.key_pressed.emit(event)
                return
        self._move_cursor(target_index, event.modifiers())

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme.get_colours()
        scroll_offset = self._get_scroll_offset()
        exposed_rect = QRectF(event.rect()).translated(scroll_offset)
        exposed_indices = [
            index for index, rect in enumerate(self._chip_rects) if rect.intersects(exposed_rect)
        ]

        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(-scroll_offset)
            for index in exposed_indices:
                self._paint_chip_background(painter, self.chips[index], self._chip_rects[index])
                self._paint_chip_text(painter, self.chips[index], self._chip_rects[index])

            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.setPen(QPen(colours.accent if self.hasFocus() else colours.muted, 2))
            selection = self.selected_range
            for index in exposed_indices:
                if index in selection:
                    painter.drawRoundedRect(self._chip_rects[index], _CORNER_RADIUS, _CORNER_RADIUS)

    def _paint_chip_background(self, painter: QPainter, chip: TokenChip, rect: QRectF) -> None:
        colours = theme.get_colours()
        fill_colour = colours.get_header_colour(chip.colour) if chip.colour else colours.surface
        if chip.is_suggested:
            fill_colour = theme.blend_colours(
                colours.surface, fill_colour, _SUGGESTION_COLOUR_WEIGHT
            )
        painter.setBrush(fill_colour)
        painter.setPen(Qt.PenStyle.NoPen)

        if chip.joins_next:
            # The connector covers the gap, and the rounded corners on both sides of it.
            connector_left = rect.right() - _CORNER_RADIUS
            connector_width = _CHIP_SPACING + 2 * _CORNER_RADIUS
            painter.drawRect(QRectF(connector_left, rect.top(), connector_width, rect.height()))
        if chip.is_suggested:
            painter.setPen(QPen(colours.stale, 1, Qt.PenStyle.DashLine))
        painter.drawRoundedRect(rect, _CORNER_RADIUS, _CORNER_RADIUS)

    def _paint_chip_text(self, painter: QPainter, chip: TokenChip, rect: QRectF) -> None:
        colours = theme.get_colours()
        is_uncertain = chip.confidence is not None and chip.confidence < _LOW_CONFIDENCE_THRESHOLD
        caption_colour = colours.text if chip.colour else colours.muted
        confidence_colour = colours.danger if is_uncertain else colours.muted
        lines = (
            (chip.word, self._word_font, colours.text),
            (chip.caption, self._caption_font, caption_colour),
            (_format_confidence(chip), self._caption_font, confidence_colour),
        )

        line_top = rect.top() + _VERTICAL_PADDING
        for text, font, colour in lines:
            metrics = QFontMetrics(font)
            elided_text = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, _MAX_TEXT_WIDTH)
            line_rect = QRectF(rect.left(), line_top, rect.width(), metrics.height())
            painter.setFont(font)
            painter.setPen(colour)
            painter.drawText(line_rect, Qt.AlignmentFlag.AlignCenter, elided_text)
            line_top += metrics.height()

    def _lay_out_chips(self) -> None:
        """Compute each chip's rectangle, wrapping at the viewport's width, and the scroll range."""
        word_metrics = QFontMetrics(self._word_font)
        caption_metrics = QFontMetrics(self._caption_font)
        chip_height = word_metrics.height() + 2 * caption_metrics.height() + 2 * _VERTICAL_PADDING
        max_right = self.viewport().width() - _MARGIN

        left = _MARGIN
        top = _MARGIN
        self._chip_rects = []
        for chip in self.chips:
            text_width = max(
                word_metrics.horizontalAdvance(chip.word),
                caption_metrics.horizontalAdvance(chip.caption),
                caption_metrics.horizontalAdvance(_format_confidence(chip)),
            )
            chip_width = min(text_width, _MAX_TEXT_WIDTH) + 2 * _HORIZONTAL_PADDING
            if left + chip_width > max_right and left > _MARGIN:
                left = _MARGIN
                top += chip_height + _LINE_SPACING
            self._chip_rects.append(QRectF(left, top, chip_width, chip_height))
            left = max_right if chip.ends_line else left + chip_width + _CHIP_SPACING

        content_height = top + chip_height + _MARGIN
        viewport_height = self.viewport().height()
        self.verticalScrollBar().setPageStep(viewport_height)
        self.verticalScrollBar().setMaximum(max(content_height - viewport_height, 0))

    def _move_cursor(self, token_index: int, modifiers: Qt.KeyboardModifier) -> None:
        """Select the token at `token_index`, or extend the selection to it if Shift is held."""
        if modifiers & Qt.KeyboardModifier.ShiftModifier:
            self.select_tokens(token_index, self.anchor_index)
        else:
            self.select_tokens(token_index)

    def _scroll_into_view(self, rect: QRectF) -> None:
        scroll_bar = self.verticalScrollBar()
        min_value = rect.bottom() + _MARGIN - scroll_bar.pageStep()
        max_value = rect.top() - _MARGIN
        value = min(max(scroll_bar.value(), min_value), max_value)
        scroll_bar.setValue(int(value))

    def _get_scroll_offset(self) -> QPointF:
        return QPointF(0, self.verticalScrollBar().value())

    def _find_nearest_token(self, viewport_point: QPointF) -> int:
        """Return the index of the nearest token on the nearest line, or 0 if there are none."""
        point = viewport_point + self._get_scroll_offset()
        distances = []
        for rect in self._chip_rects:
            vertical_distance = abs(rect.center().y() - point.y())
            horizontal_distance = max(rect.left() - point.x(), point.x() - rect.right())
            distances.append((vertical_distance, horizontal_distance))
        return distances.index(min(distances)) if distances else 0


def _scale_font(font: QFont, scale: float) -> QFont:
    scaled_font = QFont(font)
    scaled_font.setPointSizeF(font.pointSizeF() * scale)
    return scaled_font


def _format_confidence(chip: TokenChip) -> str:
    return "" if chip.confidence is None else format_percent(chip.confidence)
