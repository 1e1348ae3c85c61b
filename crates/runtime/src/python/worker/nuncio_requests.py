"""`ces_requests`: the part of the `requests` library's interface that the hosted service offers."""

from functools import cache, partialmethod
from json import dumps
from typing import Any
from urllib.parse import quote, urlencode, urljoin, urlsplit

from nuncio_classes import JSON, ExternalResponse

MAX_REDIRECTS = 30
# Any other header may hold a credential, which a redirect must not carry to another origin.
PLAIN_HEADERS = ("Accept", "Content-Type", "User-Agent")


class Requests:
    def request(
        self,
        method: str,
        url: str,
        params: Any = None,
        data: Any = None,
        json: Any = None,
        headers: dict[str, str] | None = None,
        timeout: float | None = None,
    ) -> ExternalResponse:
        address = urlsplit(url)
        query = "&".join(filter(None, [address.query, _form(params or {})]))
        sent = {}
        if isinstance(data, dict):
            data, sent["Content-Type"] = _form(data), "application/x-www-form-urlencoded"
        elif data is None and json is not None:
            data, sent["Content-Type"] = dumps(json), JSON
        body = data.encode() if isinstance(data, str) else data
        sent = {name.title(): value for name, value in (sent | (headers or {})).items() if value is not None}
        try:
            return _follow(method.upper(), address._replace(query=query).geturl(), body, sent, timeout)
        except OSError as error:
            return ExternalResponse("", 502, str(error))

    def post(self, url: str, data: Any = None, json: Any = None, **options: Any) -> ExternalResponse:
        return self.request("POST", url, data=data, json=json, **options)

    def put(self, url: str, data: Any = None, **options: Any) -> ExternalResponse:
        return self.request("PUT", url, data=data, **options)

    def patch(self, url: str, data: Any = None, **options: Any) -> ExternalResponse:
        return self.request("PATCH", url, data=data, **options)

    get = partialmethod(request, "GET")
    delete = partialmethod(request, "DELETE")
    head = partialmethod(request, "HEAD")
    options = partialmethod(request, "OPTIONS")


@cache
def _opener() -> Any:
    """It follows no redirect, and is not the process's own, in which earlier code may have left cookies."""
    # This takes longer to import than the rest of the worker together.
    from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, ProxyHandler

    opener = OpenerDirector()
    for handler in (ProxyHandler(), HTTPHandler(), HTTPSHandler()):
        opener.add_handler(handler)
    return opener


def _follow(method: str, url: str, body: Any, headers: dict[str, str], timeout: float | None) -> ExternalResponse:
    from urllib.request import Request

    for _ in range(MAX_REDIRECTS):
        address = urlsplit(url)
        if address.scheme not in ("http", "https"):
            raise ValueError("the address must start with http:// or https://")
        path, query = (quote(part, safe="!$%&'()*+,/:;=?@[]") for part in (address.path, address.query))
        request = Request(address._replace(path=path, query=query).geturl(), body, headers, method=method)
        with _opener().open(request, timeout=timeout) as response:
            status, location = response.status, response.headers["Location"]
            if status not in (301, 302, 303, 307, 308) or not location:
                text = response.read().decode(response.headers.get_content_charset("utf-8"), "replace")
                return ExternalResponse(text, status, response.reason)
        url = urljoin(url, location)
        if urlsplit(url)[:2] != address[:2]:
            headers = {name: value for name, value in headers.items() if name in PLAIN_HEADERS}
        if (status < 303 and method == "POST") or (status == 303 and method != "HEAD"):
            method, body = "GET", None
            headers = {name: value for name, value in headers.items() if not name.startswith("Content-")}
    raise OSError(f"there were over {MAX_REDIRECTS} redirects")


def _form(fields: Any) -> str:
    if isinstance(fields, str):
        return fields
    pairs = fields.items() if isinstance(fields, dict) else fields
    return urlencode([(name, value) for name, value in pairs if value is not None], doseq=True)
