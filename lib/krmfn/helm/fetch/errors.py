"""Why something could not be fetched. Messages never quote a server's reply or a credential."""

from krmfn.errors import KrmError


class FetchError(KrmError):
    code = "fetch-failed"


class NotFoundError(FetchError):
    """The server answered, and has no such thing."""


class DeniedError(FetchError):
    """Access was refused. Many registries also say this of a name that they do not have."""


class DigestError(FetchError):
    """The content is not what its listing promised."""


class BusyError(FetchError):
    """The server is up, and asks us to come back later."""


class NoSuchChartError(FetchError):
    """The repository answered, but lacks the chart or version. This is the user's mistake."""


class NotCachedError(FetchError):
    """We are offline, and no earlier run left it in the cache."""
