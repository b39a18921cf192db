"""Memory that an update has freed, which glibc would otherwise keep."""

import ctypes


def give_back() -> None:
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
