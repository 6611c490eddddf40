"""Checksummed, retried downloads, kept in the user's cache so that every clone shares them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pooch

from pipeline.errors import UserError

RETRIES = 3


@dataclass(frozen=True)
class Download:
    dataset: str
    base_url: str
    checksums: Mapping[str, str]

    def fetch(self) -> list[Path]:
        """The verified files. Pooch moves a file into place only once its checksum matches."""
        cache = pooch.create(
            pooch.os_cache("fewshot-margin") / self.dataset,
            self.base_url,
            registry=dict(self.checksums),
            retry_if_failed=RETRIES,
        )
        try:
            return [Path(cache.fetch(name, progressbar=True)) for name in self.checksums]
        except ValueError:
            cause = "the server sent something other than the file (wrong checksum)"
        except OSError as error:  # which all of requests' errors are
            cause = type(error).__name__ if hasattr(error, "request") else str(error)
            if (response := getattr(error, "response", None)) is not None:
                cause = f"HTTP {response.status_code}"
        raise UserError(
            f"Could not download {self.dataset}: {cause}.\n"
            f"Try again, or get {', '.join(self.checksums)} from {self.base_url}, "
            f"put them in DIR/{self.dataset} and set FEWSHOT_DATA=DIR."
        )
