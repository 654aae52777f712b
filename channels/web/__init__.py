"""The web page."""

from hub.traits import Traits

NAME = "web"
TRAITS = Traits(is_window=True, shows_timeline=True, keeps_logins=True)
