"""Noticing that the configuration file has changed."""

import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from streamdetect.errors import ConfigError
from streamdetect.settings import Settings, load_settings

log = logging.getLogger("streamdetect")
_CHECK_SECONDS = 1.0


class ConfigWatch:
    def __init__(
        self,
        path: Path | None,
        overrides: list[str],
        *,
        fixed: Sequence[str] = (),
        check: Callable[[Settings], object] = bool,
    ) -> None:
        """The `fixed` sections change only at a restart. `check` raises ConfigError for unusable settings."""
        self._path, self._overrides = path, overrides
        self._fixed, self._check = (*fixed, "operations"), check
        self._loaded = self._seen = self._content()
        self.settings = self._load()
        self._next_check = 0.0
        self._asked = False

    def ask(self) -> None:
        """Reload at the next check, changed or not. Safe in a signal handler."""
        self._asked = True

    def reloaded(self, approve: Callable[[Settings], object] = bool) -> bool:
        """Whether `settings` has just been replaced. `approve` raises ConfigError to refuse the new ones."""
        if not self._asked and time.monotonic() < self._next_check:
            return False
        asked, self._asked, self._next_check = self._asked, False, time.monotonic() + _CHECK_SECONDS
        before, self._seen = self._seen, self._content()
        # Half a file can be valid, and would restart sensors: wait until it is not empty and has stopped changing.
        if not asked and (self._seen in (self._loaded, b"") or self._seen != before):
            return False
        fixed = {name: getattr(self.settings, name) for name in self._fixed}
        try:
            settings = self._load()
            approve(settings.model_copy(update=fixed))
        except ConfigError as error:
            log.error("the old settings stay in force: %s", error)
            self._loaded = self._seen
            return False
        self._loaded = self._seen  # only now, so that an outage during `approve` loses no change
        for name, section in fixed.items():
            if getattr(settings, name) != section:
                log.warning("changes under [%s] take effect at the next restart", name)
        self.settings = settings.model_copy(update=fixed)
        log.info("reloaded the settings")
        return True

    def _load(self) -> Settings:
        settings = load_settings(self._path, overrides=self._overrides)
        self._check(settings)
        return settings

    def _content(self) -> bytes:
        try:
            return self._path.read_bytes() if self._path and self._path.is_file() else b""
        except OSError:
            return b""
