"""How to reach a repository. It holds credentials, so none of it is ever shown or stored."""

from dataclasses import dataclass

from krmfn.helm.fetch.logins import Login


@dataclass(frozen=True, repr=False)
class Connection:
    """Certificates and keys are PEM text."""

    authority: str = ""  # trusted besides the machine's own
    certificate: str = ""
    key: str = ""
    proxy: str = ""
    proxy_login: Login | None = None
    plain_http: bool = False  # for a registry
    skips_verification: bool = False

    @property
    def is_insecure(self) -> bool:
        return self.plain_http or self.skips_verification


@dataclass(frozen=True, repr=False)
class Access:
    url: str  # without login, query or final slash
    query: str = ""
    logins: tuple[Login, ...] = ()
    passes_credentials: bool = False  # to the other hosts that its index names
    connection: Connection = Connection()
