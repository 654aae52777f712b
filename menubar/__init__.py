"""TauBar: the hub in the menu bar. Only ``menubar.qt`` needs Qt."""

from hub.traits import Traits

TRAITS = Traits(answers_approvals=True)
