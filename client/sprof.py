"""Labels a Python program's work for sprof, and profiles a part of it. It needs libsprof."""
import contextlib
import contextvars
import ctypes
import os
import sys
import threading
from typing import Any, Callable, Iterator, Mapping, Union

__all__ = ["label", "pause", "profile", "resume", "start", "stop"]

_Labels = Mapping[bytes, bytes]
_Path = Union[str, "os.PathLike[str]", None]

# The first keeps the interpreter's lock, since letting go of it costs more than these calls do.
_quick, _slow = ctypes.PyDLL("libsprof.so.0"), ctypes.CDLL("libsprof.so.0")
_slow.sprof_message.restype = ctypes.c_char_p
_wanted: "contextvars.ContextVar[_Labels]" = contextvars.ContextVar("sprof.labels", default={})


class _Thread(threading.local):
    published: _Labels = {}
    follows_greenlets = False


_thread = _Thread()


def _publish(labels: _Labels) -> None:
    old, _thread.published = _thread.published, labels
    if labels is not old:
        for key in old.keys() - labels.keys():
            _quick.sprof_label(key, None)
        for key, value in labels.items() - old.items():
            _quick.sprof_label(key, value)


def _follow_tasks() -> None:
    """Every step of a task is scheduled by call_soon, and runs in that task's context."""
    loop = sys.modules["asyncio"]._get_running_loop() if "asyncio" in sys.modules else None
    if loop is None or "call_soon" in vars(loop):
        return
    call_soon, between_tasks = loop.call_soon, _thread.published

    def run_labelled(callback: Callable[..., object], *args: object) -> None:
        _publish(_wanted.get())
        try:
            callback(*args)
        finally:
            _publish(between_tasks)

    def call_soon_labelled(callback: Callable[..., object], *args: object, **options: Any) -> Any:
        return call_soon(run_labelled, callback, *args, **options)

    loop.call_soon = call_soon_labelled
    loop.call_soon(lambda: None)  # the step that is running will not tidy up after itself


def _follow_greenlets() -> None:
    if "greenlet" not in sys.modules or _thread.follows_greenlets:
        return
    _thread.follows_greenlets = True

    def after_switch(*event: object) -> None:
        _publish(_wanted.get())
        if earlier:
            earlier(*event)

    earlier = sys.modules["greenlet"].settrace(after_switch)


def _encode(text: object) -> bytes:
    return str(text).encode(errors="replace")


@contextlib.contextmanager
def label(**labels: object) -> Iterator[None]:
    """Labels what the block does. Tasks that it creates inherit them, and None removes one."""
    _follow_tasks()
    _follow_greenlets()
    outer = _wanted.get()
    inner = {**outer, **{_encode(key): b"" if value is None else _encode(value)
                         for key, value in labels.items()}}
    _wanted.set(inner)
    _publish(inner)
    try:
        yield
    finally:
        _wanted.set(outer)
        _publish(outer)


def pause() -> None:
    """Leaves what follows out of the recording, until resume()."""
    _quick.sprof_pause()


def resume() -> None:
    _quick.sprof_resume()


def _check(result: int) -> None:
    if result:
        raise OSError(-result, _slow.sprof_message().decode(errors="replace")
                      or os.strerror(-result))


def start(path: _Path = "sprof.data", *options: str) -> None:
    """Records this process, with the options of `sprof record`; or "agent" and its options."""
    words = (ctypes.c_char_p * (len(options) + 1))(*map(os.fsencode, options))
    _check(_slow.sprof_start(None if path is None else os.fsencode(path), words))


def stop() -> None:
    """Returns once the file is complete."""
    _check(_slow.sprof_stop())


@contextlib.contextmanager
def profile(path: _Path = "sprof.data", *options: str) -> Iterator[None]:
    """Records the block. A name such as out.html or out.svg chooses that format."""
    start(path, *options)
    owner = os.getpid()
    try:
        yield
    finally:
        if os.getpid() == owner:
            stop()
