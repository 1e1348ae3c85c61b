"""Runs one function at a time for the runtime. Each message is a line of JSON; `protocol.rs` has their forms."""

import ast
import builtins
import contextvars
import functools
import io
import json
import os
import select
import signal
import sys
import threading
import time
import traceback
import types
import typing
from collections.abc import Callable
from typing import Any

from nuncio_classes import CLASSES, CallbackContext, Event, ExternalResponse
from nuncio_entries import Entry
from nuncio_messages import History, encode, external
from nuncio_requests import Requests
from nuncio_signatures import BadArguments
from nuncio_sources import Source, describe, traits

MODULE = "app_code"
TYPES = ("Any", "Callable", "Dict", "Iterator", "List", "Literal", "Optional", "Set", "Tuple", "Union")
GLOBALS = CLASSES | {name: getattr(typing, name) for name in TYPES} | {"ToolContext": CallbackContext}
# Far more is sent than the runtime keeps, so that no secret is cut in two before it can be recognised.
PRINTED = 1 << 16


class Printed(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: max(0, PRINTED - self.tell())])
        return len(text)

    def close(self) -> None:
        """It serves every call, since a logging handler keeps the stream that it first saw."""

    def take(self) -> str:
        text = self.getvalue()
        self.truncate(self.seek(0))
        return text


class Channel:
    """Takes over the pipes, so that nothing that code reads, prints or starts can disturb them."""

    def __init__(self) -> None:
        self.input, self.output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        self.lock = threading.RLock()
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nothing, descriptor)

    def end_with_runtime(self) -> None:
        """Waits until nobody holds the input's other end, and then ends this process and those that it started."""
        hang_up = select.poll()
        hang_up.register(self.input, select.POLLHUP)
        hang_up.poll()
        os.killpg(0, signal.SIGKILL)

    def send(self, line: str) -> None:
        with self.lock:
            self.output.write(line.encode(errors="replace") + b"\n")
            self.output.flush()

    def ask(self, message: Any) -> Any:
        with self.lock:
            self.send(encode(message))
            return json.loads(self.input.readline())


class Tools:
    """`tools` and `async_tools`."""

    def __init__(self, call: Callable[[str, dict[str, Any]], Any]) -> None:
        self._call = call

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("__"):
            raise AttributeError(name)
        return lambda arguments=None, /, **more: self._call(name, {**(arguments or {}), **more})


class Job:
    def __init__(self, channel: Channel, facts: dict[str, Any]) -> None:
        self.channel, self.calls = channel, 0
        self.context = CallbackContext(facts, self.events)
        self.known = self.snapshot()

    def snapshot(self) -> dict[str, str]:
        return {name: encode(value) for name, value in self.context.state.items()}

    def changes(self) -> dict[str, Any]:
        before, self.known = self.known, self.snapshot()
        changed = {name: self.context.state[name] for name, text in self.known.items() if before.get(name) != text}
        return {"set": changed, "removed": [str(name) for name in before.keys() - self.known.keys()]}

    def start_tool(self, name: str, arguments: dict[str, Any]) -> Callable[[], ExternalResponse]:
        with self.channel.lock:
            self.channel.send(encode({"call": {"name": name, "arguments": arguments, "changes": self.changes()}}))
            number, self.calls = self.calls, self.calls + 1
        return functools.cache(lambda: self.await_tool(number))

    def await_tool(self, number: int) -> ExternalResponse:
        with self.channel.lock:
            reply = self.channel.ask({"wait": {"number": number, "changes": self.changes()}})
            # In place, since the code may hold the dict or one of its values.
            state = self.context.state
            for name in reply["changes"].get("removed", []):
                state.pop(name, None)
            state.update({k: v for k, v in reply["changes"].get("set", {}).items() if encode(v) != self.known.get(k)})
            self.known = self.snapshot()
        return external(reply["result"])

    def events(self, of_this_turn: bool) -> list[Event]:
        events = []
        for number, content in enumerate(
            History(self.channel.ask({"read": "turn" if of_this_turn else "all"})).contents
        ):
            is_said = content.is_user() and not any(part.function_response for part in content.parts)
            author = "user" if is_said else self.context.agent_name
            events.append(Event(str(number), author, content, self.context.invocation_id, int(time.time())))
        return events

    def scope(self) -> dict[str, Any]:
        """New for each call, so that no global or default argument outlives it."""
        sys.modules[MODULE] = module = types.ModuleType(MODULE)
        vars(module).update(
            GLOBALS,
            __builtins__=dict(vars(builtins)),
            context=self.context,
            get_variable=self.context.get_variable,
            set_variable=self.context.set_variable,
            remove_variable=self.context.remove_variable,
            tools=Tools(lambda name, arguments: self.start_tool(name, arguments)()),
            async_tools=Tools(self.start_tool),
            ces_requests=Requests(),
        )
        return vars(module)

    def run(self, source: Source, kind: str, given: Any) -> dict[str, Any]:
        scope, code = self.scope(), source.code
        if kind == "compile":
            return {"result": {"traits": traits(source.tree)}}
        if kind == "describe":
            # No statement may reach a service before a session asks for it.
            scope.update(tools=None, async_tools=None, ces_requests=None)
            return {"result": describe(source, scope, given)}
        exec(code, scope)
        prompt = functools.cache(lambda: History(self.channel.ask({"read": "prompt"})))
        outcome: dict[str, Any] = getattr(Entry(scope[source.function], self.context, prompt), kind)(given)
        return outcome


def failure(error: BaseException, source: Source) -> dict[str, Any]:
    if isinstance(error, BadArguments):
        return {"error": f"The arguments do not fit the function: {error}."}
    source.show_lines()
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(("nuncio_", ast.__file__, functools.__file__)):
        frames = frames.tb_next
    trace = "".join(traceback.format_exception(type(error), error, frames))
    return {"error": f"{type(error).__name__}: {error}"[:PRINTED], "traceback": trace[-PRINTED:]}


def serve() -> None:
    channel, environment, folder = Channel(), dict(os.environ), os.getcwd()
    printed, sources = Printed(), dict[int, Source]()
    watchdog = threading.Thread(target=channel.end_with_runtime, daemon=True)
    watchdog.start()
    channel.send('"ready"')
    while line := channel.input.readline():
        request = json.loads(line)
        if "learn" in request:
            sources[request["id"]] = Source(**request["learn"])
            continue
        # For code that never lets the watchdog run.
        signal.alarm(min(request["seconds"] + 5, 1 << 30))
        sys.stdout = sys.stderr = printed
        job, source = Job(channel, request["context"]), sources[request["source"]]
        is_spent = False
        try:
            is_spent = request["kind"] not in ("compile", "describe") and source.alters_modules
            # Context variables hold such settings as the precision of decimals.
            outcome = contextvars.Context().run(job.run, source, request["kind"], request.get("given"))
            report = encode({"outcome": outcome, "changes": job.changes()})
        except BaseException as error:
            report = encode(failure(error, source))
        if "random" in sys.modules:
            sys.modules["random"].seed()
        # A process that code has left its mark on serves no other session.
        is_spent |= threading.active_count() > 2 or os.environ != environment or os.getcwd() != folder
        extras = encode({"printed": printed.take(), "isSpent": is_spent})
        signal.alarm(0)
        channel.send(f'{{"done":{report[:-1]},{extras[1:]}}}')
    watchdog.join()
