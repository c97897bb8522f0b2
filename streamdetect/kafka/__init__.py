"""The detector on Kafka: exactly-once alerts from snapshots plus replay.

`worker` runs one `session` after another. A session gives each input partition that it owns to a `task`, which
`recovery` builds from `snapshots`. `intake` turns messages into readings, `placement` checks that each sensor stays in
one partition, and `rekey` moves the readings when it does not. Only `clients` knows the client libraries.
"""
