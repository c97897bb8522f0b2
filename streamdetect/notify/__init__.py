"""Carrying alerts to people. Nothing here knows where the alerts come from."""

from streamdetect.notify.courier import Courier
from streamdetect.notify.destination import Undelivered
from streamdetect.notify.outbox import Outbox
from streamdetect.notify.routing import Route, routes

__all__ = ["Courier", "Outbox", "Route", "Undelivered", "routes"]
