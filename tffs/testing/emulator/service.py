"""Admits each request, and routes it to its handler."""

from __future__ import annotations

import traceback
from collections.abc import Callable

import msgspec

from . import buckets, folders, listing, mime, objects, uploads, xml_api
from .faults import flip_bit
from .messages import Refusal, Reply, Request, not_modelled, phrase
from .model import Fault, LoggedRequest
from .state import State

_MAX_BATCH_CALLS = 100
_MAX_BATCH_BYTES = 10_000_000
_THROTTLED = Fault(429)

# Paths below /storage/v1/b/BUCKET. Every other step is a name, which the handler receives.
_ROUTES: dict[tuple[str, str], Callable[..., Reply]] = {
    ("GET", ""): buckets.get,
    ("DELETE", ""): buckets.delete,
    ("GET", "storageLayout"): buckets.storage_layout,
    ("GET", "o"): listing.list_json,
    ("GET", "o/*"): objects.get,
    ("PATCH", "o/*"): objects.patch,
    ("DELETE", "o/*"): objects.delete,
    ("POST", "o/*/compose"): objects.compose,
    ("POST", "o/*/copyTo/b/*/o/*"): objects.copy,
    ("POST", "o/*/rewriteTo/b/*/o/*"): objects.rewrite,
    ("POST", "o/*/moveTo/o/*"): objects.move,
    ("GET", "folders"): folders.list_all,
    ("POST", "folders"): folders.create,
    ("GET", "folders/*"): folders.get,
    ("DELETE", "folders/*"): folders.delete,
    ("POST", "folders/*/deleteRecursive"): folders.delete_recursively,
    ("POST", "folders/*/renameTo/folders/*"): folders.rename,
    ("GET", "operations/*"): folders.poll,
}
_NAME_STEPS = (1, 4, 6)


def admit(state: State, request: Request, *, batched: bool = False) -> LoggedRequest:
    """Count and log a request, and decide which fault, if any, strikes it."""
    stats = state.stats
    if batched:
        stats.batch_calls += 1
    else:
        stats.requests += 1
        stats.bytes_in += request.size
    # A batch is charged by its calls, and the token endpoint is another service.
    if state.rate_limit and request.steps[0] not in ("batch", "token"):
        request.fault = None if state.rate_limit.admit() else _THROTTLED
    if request.fault:
        stats.throttled += 1
    else:
        request.fault = state.faults.pick(request, statuses_only=batched)
        stats.faults += request.fault is not None
    entry = LoggedRequest(request.method, request.target, request.headers, request.size)
    state.log.append(entry)
    return entry


def answer(state: State, request: Request) -> Reply:
    """Carry out a request. Every failure becomes a reply."""
    try:
        if request.fault and isinstance(status := request.fault.action, int):
            raise Refusal(status, phrase(status))
        if request.struck_by("corrupt-request"):
            request.body = flip_bit(request.body, request.size, _last_data_byte(request))
        return _route(state, request)
    except Refusal as refusal:
        return refusal.reply(xml=request.is_xml)
    except msgspec.ValidationError as error:
        return Refusal(400, f"Invalid request: {error}").reply()
    except Exception as error:  # Left unanswered, the client would hang.
        traceback.print_exc()
        return Refusal(500, f"The emulator failed: {error!r}").reply(xml=request.is_xml)


def _last_data_byte(request: Request) -> int:
    """Where to corrupt a request: by default in the object's data, not in the framing."""
    last = request.size - 1
    if request.query.get("uploadType") == "multipart":
        last = b"".join(request.body).rfind(b"\r\n--") - 1
    return request.fault_position(max(last, 0))


def _route(state: State, request: Request) -> Reply:
    if request.steps == ["token"]:
        reply = state.access.grant(request)
        state.stats.token_refreshes += reply.status == 200
        return reply
    state.access.identify(request)
    if request.is_xml:
        return xml_api.route(state, request)
    match request.method, request.steps:
        case ("GET", ["download", _, _, "b", name, *steps]) | (
            _,
            ["storage", _, "b", name, *steps],
        ):
            if name:
                return _route_in_bucket(state, request, name, steps)
        case _, ["upload", _, _, "b", _, "o"] if "upload_id" in request.query:
            return uploads.resume(state, request)
        case "POST", ["upload", _, _, "b", name, "o"]:
            return uploads.start(state, request, state.bucket(name, request))
        case "POST", ["batch", _, _]:
            return _batch(state, request)
    if request.steps[2:] in (["b"], ["b", ""]) and request.method in ("GET", "POST"):
        return (buckets.list_all if request.method == "GET" else buckets.create)(state, request)
    raise not_modelled(request)


def _route_in_bucket(state: State, request: Request, bucket: str, steps: list[str]) -> Reply:
    if steps[-1:] == [""] and len(steps) <= 2:
        steps = steps[:-1]
    shape = "/".join(["*" if at in _NAME_STEPS else step for at, step in enumerate(steps)])
    handler = _ROUTES.get((request.method, shape))
    if handler is None:
        raise not_modelled(request)
    names = [steps[at] for at in _NAME_STEPS if at < len(steps)]
    return handler(state, request, state.bucket(bucket, request), *names)


def _batch(state: State, request: Request) -> Reply:
    parts = mime.split_parts(request)
    if not 1 <= len(parts) <= _MAX_BATCH_CALLS or request.size >= _MAX_BATCH_BYTES:
        raise Refusal(400, f"A batch takes 1 to {_MAX_BATCH_CALLS} calls, and under 10 MB.")
    boundary, body = f"batch_{state.clock.ticks()}", []
    for headers, message in parts:
        reply = _batched_call(state, request, message)
        content = b"".join(reply.body)
        lines = [f"--{boundary}", "Content-Type: application/http"]
        if "content-id" in headers:
            lines.append(f"Content-ID: <response-{headers['content-id'].strip('<>')}>")
        lines += ["", f"HTTP/1.1 {reply.status} {phrase(reply.status)}"]
        lines += [f"{name}: {value}" for name, value in reply.headers.items()]
        lines += [f"Content-Length: {len(content)}", "", ""]
        body += ["\r\n".join(lines).encode(), content, b"\r\n"]
    body.append(f"--{boundary}--\r\n".encode())
    headers = {"Content-Type": f"multipart/mixed; boundary={boundary}"}
    return Reply(200, headers, [b"".join(body)], work=state.network.batch_call_cost * len(parts))


def _batched_call(state: State, outer: Request, message: memoryview) -> Reply:
    line, headers, body = mime.split_head(message)
    method, _, rest = line.partition(" ")
    inherited = {key: text for key, text in outer.headers.items() if not key.startswith("content-")}
    call = Request(method, rest.partition(" ")[0], inherited | headers, [bytes(body).strip()])
    call.query = outer.query | call.query
    entry = admit(state, call, batched=True)
    if call.steps[0] != "storage" or call.query.get("alt") == "media":
        reply = Refusal(400, "A batch cannot carry uploads or downloads.").reply()
    else:
        reply = answer(state, call)
    entry.status = reply.status
    return reply
