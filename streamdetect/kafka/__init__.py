"""The detector on Kafka: exactly-once alerts from snapshots plus replay.

`worker` runs one `session` after another. A session gives each partition that it owns to a `task`, and commits each
task's `outbox` in `transactions`. `input` turns messages into readings, `rekeying` keeps each sensor in one partition,
`silence` finds what one partition cannot show, and `state` saves and restores tasks.
Only `clients` knows the client libraries.
"""
