"""Ctrl-C during a render.

Python notices the signal only when it next runs, which is inside one of Cycles' callbacks. There
Blender prints the KeyboardInterrupt and carries on. Nor can Python cancel a render.
"""

import atexit
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

EXIT_STATUS = 130
GRACE_SECONDS = 1.0  # in which a render that is nearly done can end, and the command unwind

_is_rendering = threading.Event()


@contextmanager
def interrupt_afterwards() -> Iterator[None]:
    """Hold Ctrl-C back while Blender runs, and raise it at the end."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield  # someone else handles the signal
        return
    pressed = threading.Event()
    signal.signal(signal.SIGINT, lambda _number, _frame: pressed.set())
    _is_rendering.set()
    try:
        yield
    finally:
        _is_rendering.clear()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if pressed.is_set():
            raise KeyboardInterrupt


def exit_now() -> NoReturn:
    """Without waiting for a render, or for a network in another thread."""
    atexit._run_exitfuncs()  # which removes the temporary folders
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(EXIT_STATUS)


def _watch(signals: socket.socket) -> None:
    with signals:
        while numbers := signals.recv(64):
            if signal.SIGINT in numbers:
                time.sleep(GRACE_SECONDS)
                if _is_rendering.is_set():
                    print("\npano-extrapolate: interrupted during a render", file=sys.stderr)
                    exit_now()


@contextmanager
def exit_soon_after_interrupt() -> Iterator[None]:
    """For a program's entry point: Ctrl-C ends the process without waiting for a render.

    Python writes each signal's number to a wake-up socket at once, where a thread can see it.
    """
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    previous = signal.set_wakeup_fd(sender.fileno())
    threading.Thread(target=_watch, args=(receiver,), daemon=True).start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        sender.close()
