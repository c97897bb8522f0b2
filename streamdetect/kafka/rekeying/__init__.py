"""Each sensor and peer group belongs to one partition: `placement` checks that, and `router` sees to it."""
