"""Settings of the crawler."""

from pydantic import Field, IPvAnyNetwork

from microtopics.settings import Settings


class FetchSettings(Settings):
    enabled: bool = False
    """Fetch the linked pages that are not yet stored (--fetch)."""
    budget: int = Field(5000, ge=0, le=1_000_000)
    """Most links tried in one run, the most shared first."""
    minutes: float = Field(30, gt=0, le=10_080)
    """No request starts after this long. Links that were not reached wait for the next run."""
    connections: int = Field(32, ge=1, le=512)
    """Requests at once, over all hosts. One host gets one at a time."""
    host_delay: float = Field(0.5, ge=0, le=3600)
    """Seconds between two requests to one host, unless its robots.txt asks for more."""
    timeout: float = Field(15, gt=0, le=3600)
    """Seconds for one request, from looking up the host to the last byte."""
    redirects: int = Field(10, ge=0, le=30)
    """Most redirects followed from one link."""
    retries: int = Field(2, ge=0, le=10)
    """Further tries, within a run, of a request whose failure may pass."""
    longest_wait: float = Field(30, ge=0, le=3600)
    """Most seconds waited before such a try. A host that asks for more is left to a later run."""
    retry_hours: float = Field(12, ge=0, le=8760)
    """When a later run may try a failed link again. Each further failure doubles the time."""
    user_agent: str = Field("microtopics", pattern=r"^[!-~]([ -~]*[!-~])?$")
    """How the crawler names itself, to servers and in robots.txt. Add a contact address for large crawls."""
    allowed_networks: tuple[IPvAnyNetwork, ...] = ()
    """Networks that links may reach although they are not public, such as "10.1.0.0/16"."""
