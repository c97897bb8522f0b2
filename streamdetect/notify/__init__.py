"""Carrying alerts to people. Nothing here knows where the alerts come from."""

from streamdetect.notify.destination import Undelivered
from streamdetect.notify.outbox import Outbox
from streamdetect.notify.routing import Route, routes

__all__ = ["Outbox", "Route", "Undelivered", "routes"]
