"""What a caller may ask of the exact solver."""

import numbers

from othello_env.errors import InputError, excerpt, require_int

DEFAULT_MEMORY = 256
MAX_THREADS = 256
MAX_EMPTIES = 36


def require_resources(threads: object, memory: object) -> tuple[int, int]:
    """The checked number of threads and megabytes."""
    return require_int("threads", threads, 1, MAX_THREADS), require_int("memory", memory, 1, 2**17)


def require_feasible(empties: int, timeout: object, force: bool) -> None:
    """Refuse a bad timeout, and a search that would run for days without one."""
    if timeout is None:
        if empties > MAX_EMPTIES and not force:
            raise InputError(
                f"{empties} empties could take days or far longer to solve; "
                f"past {MAX_EMPTIES}, give a timeout or insist with force. "
                "For an estimate, use `estimate` or `othello analyze`"
            )
    elif not isinstance(timeout, numbers.Real) or not float(timeout) > 0:
        raise InputError(f"timeout must be a positive number of seconds, not {excerpt(timeout)}")
