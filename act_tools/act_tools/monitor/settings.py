"""The monitor's settings."""

import ipaddress

from pydantic import Field, field_validator

from act_lifecycle.settings import Settings


class MonitorSettings(Settings):
    host: str = "127.0.0.1"
    """Where the page is served. With 0.0.0.0, anyone on the network can see the cameras."""
    port: int = Field(8800, ge=1, le=65535)
    goal: int | None = Field(None, ge=1, le=1_000_000)
    """How many saved episodes the task needs."""

    @field_validator("host")
    @classmethod
    def _an_address(cls, host: str) -> str:
        try:
            return str(ipaddress.IPv4Address("127.0.0.1" if host == "localhost" else host))
        except ValueError:
            raise ValueError(f"is {host!r}; give an IPv4 address of this computer, such as 127.0.0.1") from None

    @property
    def url(self) -> str:
        return f"http://{'127.0.0.1' if self.host == '0.0.0.0' else self.host}:{self.port}/"


class Plan(Settings):
    """The monitor's settings, and what it watches."""

    monitor: MonitorSettings
    recorder: str
    status_topic: str
    sample_topic: str
    topic_prefixes: dict[str, str]
    """By camera."""
