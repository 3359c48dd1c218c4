"""Bounds on what is fetched, far above real use."""

from krmfn.helm.fetch.errors import FetchError

_MIB = 1024 * 1024

TIMEOUT_SECONDS = 10.0
# A download may take this many timeouts in all, however steadily it trickles.
TIMEOUTS_PER_DOWNLOAD = 12
PARALLEL_REQUESTS = 8
MAX_PAGES = 1000
MAX_INDEX_BYTES = 64 * _MIB
MAX_METADATA_BYTES = 4 * _MIB
MAX_ARCHIVE_BYTES = 32 * _MIB
MAX_UNPACKED_BYTES = 100 * _MIB
MAX_ARCHIVE_FILES = 20_000
MAX_SUBCHART_DEPTH = 10


def too_large(what: str, limit: int) -> FetchError:
    return FetchError(f"{what} is larger than the limit of {limit // _MIB} MiB")
