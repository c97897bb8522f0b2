"""Each sensor belongs to one partition: `placement` checks that, and `router` moves readings where it fails."""
