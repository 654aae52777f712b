"""Icons, menu and windows, drawn off the screen."""

from itertools import combinations

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QPlainTextEdit, QPushButton

from menubar.menu import Row
from menubar.qt import dialogs, icons
from menubar.qt.steady_menu import SteadyMenu
from menubar.state import Mood
from tests.support.waiting import until

MARKUP = "<b>bold</b> &amp; a && b"


@pytest.fixture(autouse=True, scope="module")
def application():
    return QApplication.instance() or QApplication(["test", "-platform", "offscreen"])


async def settled(condition):
    await until(lambda: QApplication.processEvents() or condition())


def question(name):
    return Row(name, name, children=(Row("approve", "Approve", "approve", name),))


def button(window, text):
    return next(each for each in window.findChildren(QPushButton) if each.text() == text)


@pytest.mark.parametrize("size", [18, 36])
def test_templates_are_black_and_differ_in_shape(size):
    def shape(mood):
        image = icons.draw(mood, size, as_template=True).toImage()
        pixels = [image.pixelColor(x, y) for x in range(size) for y in range(size)]
        assert {pixel.value() for pixel in pixels} == {0}
        return {place for place, pixel in enumerate(pixels) if pixel.alpha() > 127}

    for one, other in combinations(map(shape, Mood), 2):
        assert len(one ^ other) > size * size / 5


async def test_an_open_menu_keeps_its_lines_and_an_ended_approval_is_dead():
    chosen = []
    menu = SteadyMenu(chosen.append)
    menu.set_rows([Row("mood", "before"), question("first")])
    menu.popup(menu.pos())
    approve = menu.actions()[1].menu().actions()[0]

    menu.set_rows([Row("mood", MARKUP), question("second")])
    shown = [(action.text(), action.isEnabled()) for action in menu.actions()]
    assert shown == [("<b>bold</b> &&amp; a &&&& b", False), ("first", False)]
    approve.triggered.emit()
    assert chosen == []

    menu.close()
    await settled(lambda: menu.actions()[1].text() == "second")
    menu.actions()[1].menu().actions()[0].trigger()
    assert [row.subject for row in chosen] == ["second"]


def test_a_panel_on_dbus_gets_its_own_escapes():
    menu = SteadyMenu(print)
    menu.is_on_dbus = True
    menu.set_rows([Row("reminder", "a && b_c")])
    assert menu.actions()[0].text() == "&a && b__c"


async def test_a_long_approval_must_be_scrolled_to_its_end():
    answers, text = [], f"{MARKUP}\n" * 200
    approval = {"tool": "bash", "text": text, "scopes": ["once", "always"]}
    window = dialogs.Review(approval, lambda *answer: answers.append(answer))
    window.show()
    view, approve = window.findChild(QPlainTextEdit), button(window, "Approve")
    assert view.toPlainText() == text
    QTest.qWait(dialogs.SETTLE_MS + 100)
    assert not approve.isEnabled()
    assert not button(window, "Always").isEnabled()

    view.verticalScrollBar().setValue(view.verticalScrollBar().maximum())
    await settled(approve.isEnabled)
    QTest.keyClick(window, Qt.Key.Key_Return)
    window.set_pending(False)
    approve.click()
    assert answers == []
    window.set_pending(True)
    approve.click()
    button(window, "Always").click()
    assert answers == [(True, "once"), (True, "always")]


async def test_a_short_approval_ignores_the_second_half_of_a_double_click():
    window = dialogs.Review({"tool": "bash", "text": "Run bash?", "scopes": ["once"]}, print)
    window.show()
    assert not button(window, "Approve").isEnabled()
    await settled(button(window, "Approve").isEnabled)
    window.close()


def test_a_notice_is_plain_text():
    box = dialogs.notice(f"{MARKUP}\x1b\u202e")
    [label] = [each for each in box.findChildren(QLabel) if each.text()]
    assert (label.text(), label.textFormat()) == (f"{MARKUP}  ", Qt.TextFormat.PlainText)
