"""The icon in the bar. Whatever may block runs on another thread, and reports back by a signal."""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QApplication, QDialog, QSystemTrayIcon

from menubar import errands
from menubar.alerts import Alert, Alerts
from menubar.login import IS_MAC, read_login
from menubar.menu import Row, build_menu
from menubar.qt import dialogs
from menubar.qt.icons import icon_for
from menubar.qt.steady_menu import SteadyMenu
from menubar.state import Mood, Snapshot
from menubar.watcher import Watcher
from menubar.wording import format_mood
from tau_core.errors import describe
from tau_core.home import Home
from tau_core.language import _, use_language
from tau_core.secrets import scrub

Errand = Callable[[], str | None]


class TauBar(QObject):
    _called = Signal(object)  # runs a function on Qt's thread

    def __init__(self, home: Home, application: QApplication) -> None:
        super().__init__(application)
        self._home = home
        self._snapshot = Snapshot()
        self._busy = False
        self._alerts = Alerts(since=time.time())
        self._last_alert: Alert | None = None
        self._windows: dict[str, QDialog] = {}
        self._watcher = Watcher(home, lambda new: self._called.emit(partial(self._show, new)))
        self._called.connect(self._call, Qt.ConnectionType.QueuedConnection)
        self._menu = SteadyMenu(self._choose)
        self._menu.aboutToShow.connect(self._refresh)
        self._icon = QSystemTrayIcon(icon_for(Mood.DOWN), self)
        self._icon.setContextMenu(self._menu)
        self._icon.activated.connect(self._open_on_left_click)
        self._icon.messageClicked.connect(self._follow_alert)
        application.setWindowIcon(icon_for(Mood.IDLE))

    def start(self) -> None:
        threading.Thread(target=self._watcher.run, daemon=True).start()

    def _call(self, function: Callable[[], None]) -> None:
        function()

    def _show(self, snapshot: Snapshot) -> None:
        before, self._snapshot = self._snapshot, snapshot
        if snapshot.language != before.language:
            use_language(snapshot.language)
        if snapshot.mood != before.mood:
            self._icon.setIcon(icon_for(snapshot.mood))
        self._icon.setToolTip(format_mood(snapshot))
        self._icon.show()
        self._menu.is_on_dbus = not IS_MAC and self._icon.geometry().isEmpty()
        self._fill_menu()
        for name, window in self._windows.items():
            if isinstance(window, dialogs.Review):
                window.set_pending(snapshot.approval(name) is not None)
        for alert in self._alerts.news_in(snapshot):
            self._last_alert = alert
            self._icon.showMessage(alert.title, alert.body, icon_for(snapshot.mood))

    def _fill_menu(self) -> None:
        login, now = read_login(self._home), datetime.now(UTC)
        self._menu.set_rows(build_menu(self._snapshot, login, self._busy, now))

    def _refresh(self) -> None:
        self._fill_menu()
        self._watcher.refresh()

    def _open_on_left_click(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        is_drawn_by_qt = not (IS_MAC or self._menu.is_on_dbus)
        if reason == QSystemTrayIcon.ActivationReason.Trigger and is_drawn_by_qt:
            self._menu.popup(QCursor.pos())

    def _follow_alert(self) -> None:
        if self._icon.geometry().contains(QCursor.pos()):
            return  # on X11, a click on the icon counts as one on its notification too
        if self._last_alert and self._last_alert.approval:
            self._review(self._last_alert.approval)
        else:
            self._open_logs()

    def _choose(self, row: Row) -> None:
        match row.verb:
            case "approve" | "deny":
                self._answer(row.subject, row.verb == "approve", row.scope)
            case "review":
                self._review(row.subject)
            case "read":
                self._tell(row.subject)
            case "chat":
                self._run(partial(errands.open_chat, self._home))
            case "logs":
                self._open_logs()
            case "start" | "stop" | "restart":
                self._run_alone(partial(errands.control_hub, self._home, row.verb))
            case "login" if row.checked:
                self._confirm_unticking()
            case "login":
                self._run_alone(partial(errands.start_at_login, self._home))
            case "quit":
                self._watcher.close()
                QApplication.exit()

    def _answer(self, approval_id: str, approve: bool, scope: str) -> None:
        self._run(partial(errands.answer, self._home, approval_id, approve, scope))

    def _review(self, approval_id: str) -> None:
        if approval := self._snapshot.approval(approval_id):
            answer = partial(self._answer, approval_id)
            self._open(approval_id, dialogs.Review(approval, answer))
        else:
            self._tell(_("This is no longer waiting, or the hub is down."))

    def _open_logs(self) -> None:
        def fetch() -> None:
            text = errands.read_logs(self._home)
            self._called.emit(lambda: self._open("logs", dialogs.LogWindow(text)))

        self._run(fetch)

    def _confirm_unticking(self) -> None:
        text = _("Neither the hub nor TauBar will start when you log in.")
        if self._snapshot.status:
            text += "\n\n" + _("The hub restarts once now. After a crash it will stay down.")
        untick = partial(self._run_alone, partial(errands.stop_starting_at_login, self._home))
        self._open("login", dialogs.confirmation(_("Start at login"), text, _("Turn off"), untick))

    def _tell(self, text: str) -> None:
        self._open(f"notice {text}", dialogs.notice(text))

    def _open(self, name: str, window: QDialog) -> None:
        """Show ``window`` in place of any other of that name."""
        if earlier := self._windows.get(name):
            earlier.reject()
        self._windows[name] = window
        window.finished.connect(lambda: self._windows.pop(name).deleteLater())
        window.show()
        window.raise_()
        window.activateWindow()

    def _run_alone(self, errand: Errand) -> None:
        """The menu offers no other command to the hub until this one has ended."""
        self._set_busy(True)
        self._run(errand, then=partial(self._set_busy, False))

    def _set_busy(self, busy: bool) -> None:
        self._busy = busy
        self._refresh()

    def _run(self, errand: Errand, then: Callable[[], None] | None = None) -> None:
        def work() -> None:
            try:
                said = errand()
            except Exception as error:
                said = scrub(describe(error))
            if then:
                self._called.emit(then)
            if said:
                self._called.emit(partial(self._tell, said))

        threading.Thread(target=work, daemon=True).start()
