"""Ctrl-C ends a command within a second, whatever it is in the middle of."""

import atexit
import contextlib
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from typing import Any, NoReturn

_GRACE_S = 0.4
_SHOW_CURSOR = "\x1b[?25h\n"  # the progress bar hides it


@contextlib.contextmanager
def stopping_promptly() -> Iterator[None]:
    """Python acts on a signal only between calls into libraries. If one call goes on too long, just exit.

    That is as safe as being killed: results are written aside, and a sweep keeps its finished runs.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    noticed = threading.Event()

    def notice(*_: Any) -> NoReturn:
        noticed.set()
        raise KeyboardInterrupt

    # Python writes a signal's number here the moment that it comes.
    signals, announcer = socket.socketpair()
    announcer.setblocking(False)
    earlier_descriptor = signal.set_wakeup_fd(announcer.fileno())
    signal.signal(signal.SIGINT, notice)
    threading.Thread(target=_watch, args=(signals, noticed), daemon=True).start()
    atexit.register(_exit_now)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.set_wakeup_fd(earlier_descriptor)
        announcer.close()
        # Python's own exit takes a second to free what Numba has built, and would take LLVM apart under a
        # thread that is still compiling. Handlers run last to first, so the work's own come before this one.
        if not noticed.is_set():
            atexit.unregister(_exit_now)


def _watch(signals: socket.socket, noticed: threading.Event) -> None:
    with signals:
        while numbers := signals.recv(64):
            if signal.SIGINT in numbers and not noticed.wait(_GRACE_S):
                _exit_now()


def _exit_now() -> NoReturn:
    if sys.__stderr__ and sys.__stderr__.isatty():
        print(_SHOW_CURSOR, end="", file=sys.__stderr__, flush=True)
    os._exit(130)
