"""What any long-running command needs: health and metrics over HTTP, a log, signals and reloading."""
