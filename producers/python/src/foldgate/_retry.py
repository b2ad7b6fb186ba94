"""How every call to Redis or a gateway is tried again."""

import tenacity

from ._log import Refusal


def retrying(seconds: float) -> tenacity.AsyncRetrying:
    """What it gives keeps count of its tries, so it serves one call at a time."""
    return tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception(
            lambda error: isinstance(error, Exception) and not isinstance(error, Refusal)
        ),
        wait=tenacity.wait_random_exponential(multiplier=0.1, max=1),
        stop=tenacity.stop_after_delay(seconds),
        reraise=True,
    )


def reason_of(cause: Exception) -> str:
    return str(cause) or repr(cause)
