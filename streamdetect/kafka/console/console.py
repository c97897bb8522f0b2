"""The console process: its feeds, and what it says of their health."""

import time
from concurrent.futures import wait
from functools import partial

from streamdetect.console import Board, serving
from streamdetect.formats.ahead import in_background
from streamdetect.kafka.clients import choose_client
from streamdetect.kafka.console.feeds import LagFeed, TopicFeed
from streamdetect.kafka.console.fleet import FleetFeed
from streamdetect.kafka.console.messages import alerts_in, scores_in
from streamdetect.service.logs import start_logging
from streamdetect.service.signals import stop_requested
from streamdetect.settings import Settings

_REPORT_SECONDS, _CLOSING_SECONDS = 0.2, 5.0


def console(settings: Settings) -> None:
    start_logging(settings.operations, "kafka")
    kafka, board, stopping = settings.kafka, Board(settings), stop_requested()
    client, lag, fleet = choose_client(kafka), LagFeed(), FleetFeed(settings, board)
    alerts = TopicFeed(kafka.alert_topic, "the alerts", lambda poll: board.add_alerts(alerts_in(poll)))
    scores = None
    if kafka.scores_topic:
        newest = settings.console.cache_rows
        scores = TopicFeed(kafka.scores_topic, "the scores", lambda poll: board.add_scores(scores_in(poll)), newest)

    with serving(board, partial(fleet.obey, client), settings.console, kafka.group_id):
        runs = [in_background(partial(feed.run, client, stopping)) for feed in (alerts, lag, fleet, scores) if feed]
        while not stopping.wait(_REPORT_SECONDS) and not any(run.done() for run in runs):
            alarms = list(dict.fromkeys(feed.trouble for feed in (alerts, lag, fleet) if feed.trouble))
            note = scores.trouble if scores else "To see readings, set kafka.scores_topic for the workers and here."
            notes = [each for each in (note, _age(fleet)) if each and each not in alarms]
            board.report(_figures(lag), alarms, notes=notes)
    stopping.set()
    for run in wait(runs, _CLOSING_SECONDS).done:
        run.result()


def _figures(feed: LagFeed) -> dict[str, str]:
    figures = {"messages of lag": "?" if feed.lag is None else f"{feed.lag:,}"}
    return figures | ({"since a reading": f"{time.monotonic() - feed.last_input:,.0f} s"} if feed.last_input else {})


def _age(feed: FleetFeed) -> str | None:
    minutes = int(time.monotonic() - feed.listed) // 60 if feed.listed else 0
    return f"Which sensors are learning or muted was last read {minutes:,} minutes ago." if minutes > 1 else None
