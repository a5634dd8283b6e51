"""hub.json: where the hub is, and how to get in. The server inherits no AWS variables, so `sync` records them."""

import configparser
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

import orjson

from memshare import files
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hook.variables import of_network
from memshare.system import network

_KEYS = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")
_VARIABLES = (
    *(key.upper() for key in _KEYS),
    *"AWS_PROFILE AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE AWS_REGION AWS_DEFAULT_REGION".split(),
    *"AWS_ENDPOINT_URL_S3 AWS_ENDPOINT_URL AWS_ENDPOINT".split(),
)
# By default LanceDB goes on trying for minutes.
_TIMEOUTS = {"connect_timeout": "5s", "timeout": "60s", "client_max_retries": "2", "client_retry_timeout": "15"}


@dataclass(frozen=True)
class Address:
    uri: str
    variables: dict[str, str] = field(default_factory=dict)
    # The names that this installation has synced under. It gets a new one if memory.db is lost.
    machines: list[str] = field(default_factory=list, compare=False)

    @property
    def is_s3(self) -> bool:
        return self.uri.startswith("s3://")

    def storage_options(self) -> dict[str, str]:
        """Return LanceDB's options. Keys and region are always given, so it never looks for them on the network."""
        if not self.is_s3:
            return {}
        profile, variable = self._profile(), self.variables.get
        from_shell = {key: value for key in _KEYS if (value := variable(key.upper()))}
        keys = from_shell or {key: profile[key] for key in _KEYS if profile.get(key)}
        if not set(_KEYS[:2]) <= keys.keys():
            raise MemshareError(
                f"There are no keys for {self.uri}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE to "
                "a profile that has them, and give `memshare sync` the URI again."
            )
        region = variable("AWS_REGION") or variable("AWS_DEFAULT_REGION") or profile.get("region") or "us-east-1"
        endpoints = [*map(variable, _VARIABLES[-3:]), profile.get("s3_endpoint_url"), profile.get("endpoint_url")]
        options = {**keys, "aws_region": region, **_TIMEOUTS}
        if endpoint := next(filter(None, endpoints), None):
            options |= {"aws_endpoint": endpoint, "allow_http": str(endpoint.startswith("http://")).lower()}
        if proxy := network.proxy_for(endpoint or f"https://s3.{region}.amazonaws.com", self.variables):
            options["proxy_url"] = proxy
        return options

    def _profile(self) -> dict[str, str]:
        name = self.variables.get("AWS_PROFILE", "default")
        profile: dict[str, str] = {}
        for variable, default, section in (
            ("AWS_CONFIG_FILE", "~/.aws/config", name if name == "default" else f"profile {name}"),
            ("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", name),
        ):
            path = files.from_variable(variable, self.variables.get(variable, default))
            parser = configparser.RawConfigParser()
            try:
                parser.read(path, encoding="utf-8-sig")
            except (configparser.Error, UnicodeDecodeError) as error:  # Its message would quote a line of the file.
                raise MemshareError(f"{path} cannot be read ({type(error).__name__}). Correct it.") from None
            profile |= dict(parser[section]) if section in parser else {}
            if services := profile.pop("services", None):
                profile["s3_endpoint_url"] = _s3_endpoint(parser, services, path)
        return profile


def _s3_endpoint(parser: configparser.RawConfigParser, services: str, path: Path) -> str:
    """Return the endpoint in a `services` section. To the parser, the settings indented under `s3` are one value."""
    if f"services {services}" not in parser:  # Going on would send the memories to Amazon instead.
        raise MemshareError(f"{path} has no section [services {services}], which the profile names. Correct it.")
    settings = (line.partition("=") for line in parser[f"services {services}"].get("s3", "").splitlines())
    return next((value.strip() for name, _, value in settings if name.strip() == "endpoint_url"), "")


def from_shell(uri: str | None, known: Address | None) -> Address:
    """Return the hub to use. AWS variables are read only with a URI, since later the shell may use another account."""
    variables = {name: os.environ[name] for name in _VARIABLES if os.environ.get(name)}
    if uri is None:
        if not known:
            raise MemshareError("There is no hub yet. Give one: `memshare sync FOLDER` or `memshare sync s3://BUCKET`.")
        return known
    parts = urlsplit(uri) if "://" in uri else None
    if parts and parts.scheme == "s3" and parts.hostname and not (parts.username or parts.query):
        uri = f"s3://{parts.netloc}{parts.path}".rstrip("/")
        variables = variables or (known.variables if known and known.uri == uri else {})
        proxies = {name: value for name, value in of_network(dict(os.environ)).items() if name.endswith("_PROXY")}
        return Address(uri, {name: value for name, value in variables.items() if name in _VARIABLES} | proxies)
    if not uri.strip() or (parts and (parts.scheme != "file" or parts.netloc)):
        raise MemshareError("A hub is a folder or s3://BUCKET/PREFIX. Keys and an endpoint go in the AWS variables.")
    return Address(os.path.abspath(os.path.expanduser(unquote(parts.path) if parts else uri)))


def read(home: Home) -> Address | None:
    try:
        return Address(**orjson.loads(home.hub.read_bytes())) if home.hub.exists() else None
    except (orjson.JSONDecodeError, TypeError):
        raise MemshareError(f"{home.hub} is damaged. Run `memshare sync --off`, then `memshare sync URI`.") from None


def save(home: Home, address: Address) -> None:
    files.replace(home.hub, orjson.dumps(asdict(address), option=orjson.OPT_INDENT_2))
