"""TauBar's windows. None blocks the others, and all show their text as plain text."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QFontDatabase, QTextCursor, QTextOption
from PySide6.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QLabel,
    QMessageBox,
    QPlainTextEdit,
    QPushButton,
    QVBoxLayout,
)

from hub.channel import ONCE, Json
from hub.wording.plain import blanked
from hub.wording.reports import format_answers
from hub.wording.scopes import yes_labels
from menubar.wording import format_approval
from tau_core.language import _

SETTLE_MS = 600  # a click that comes sooner was meant for what the window has covered
NOTICE_CHARS = 1000


class TextWindow(QDialog):
    def __init__(self, title: str, text: str) -> None:
        super().__init__()
        self.setWindowTitle(title)
        self.resize(680, 400)
        self._view = QPlainTextEdit(text, readOnly=True)
        self._view.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self._view.setWordWrapMode(QTextOption.WrapMode.WrapAnywhere)
        self._view.document().setDocumentMargin(10)
        self._note = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self._buttons = QHBoxLayout()
        self._buttons.addWidget(self._note, stretch=1)
        self._add_button(_("Close"), self.reject)
        layout = QVBoxLayout(self)
        layout.addWidget(self._view)
        layout.addLayout(self._buttons)

    def _add_button(self, label: str, act: Callable[[], None]) -> QPushButton:
        button = QPushButton(label, autoDefault=False)  # Enter presses none of them
        button.clicked.connect(lambda: act())
        self._buttons.addWidget(button)
        return button


class LogWindow(TextWindow):
    def __init__(self, text: str) -> None:
        super().__init__(_("tau's log"), text or _("The log is empty."))
        self.resize(900, 520)
        self._view.moveCursor(QTextCursor.MoveOperation.End)


class Review(TextWindow):
    """One approval, for good: the window never moves on to another."""

    def __init__(self, approval: Json, answer: Callable[[bool, str], None]) -> None:
        super().__init__(format_approval(approval["tool"]), approval["text"])
        self._answer = answer
        self._is_pending = True
        self._has_settled = self._end_was_seen = False
        yes, no = format_answers(approval["tool"])
        self._deny = self._add_button(no, lambda: self._decide(False))
        self._approving = [
            self._add_button(label, partial(self._decide, True, scope))
            for scope, label in reversed(yes_labels(approval["scopes"], yes).items())
        ]
        self._view.verticalScrollBar().valueChanged.connect(self._update)
        self._view.verticalScrollBar().rangeChanged.connect(self._update)
        self._update()
        QTimer.singleShot(SETTLE_MS, self, self._settle)

    def set_pending(self, is_pending: bool) -> None:
        self._is_pending = is_pending
        self._update()

    def _settle(self) -> None:
        self._has_settled = True
        self._update()

    def _update(self) -> None:
        bar = self._view.verticalScrollBar()
        is_at_end = self._end_was_seen or bar.value() == bar.maximum()
        self._end_was_seen = self._has_settled and is_at_end
        for button in self._approving:
            button.setEnabled(self._is_pending and self._end_was_seen)
        self._deny.setEnabled(self._is_pending)
        if not self._is_pending:
            self._note.setText(_("This is no longer waiting, or the hub is down."))
        else:
            self._note.setText("" if is_at_end else _("Scroll to the end first."))

    def _decide(self, approve: bool, scope: str = ONCE) -> None:
        self._answer(approve, scope)
        self.accept()


def notice(text: str) -> QDialog:
    if len(text) > NOTICE_CHARS:
        return TextWindow("TauBar", text)
    box = _message_box("TauBar", text)
    box.addButton(_("Close"), QMessageBox.ButtonRole.RejectRole)
    return box


def confirmation(title: str, text: str, yes: str, act: Callable[[], None]) -> QDialog:
    box = _message_box(title, text)
    box.addButton(yes, QMessageBox.ButtonRole.AcceptRole).clicked.connect(lambda: act())
    box.setDefaultButton(box.addButton(_("Cancel"), QMessageBox.ButtonRole.RejectRole))
    return box


def _message_box(title: str, text: str) -> QMessageBox:
    shown = "\n".join(map(blanked, text.split("\n")))
    box = QMessageBox(text=shown, textFormat=Qt.TextFormat.PlainText)
    box.setWindowTitle(title)
    box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    box.setModal(False)
    return box
