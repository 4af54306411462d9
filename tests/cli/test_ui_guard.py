"""Who the workbench answers, and what it makes of bad requests."""

import json
import sys
from pathlib import Path

import pytest
from ui_client import SMALL, Workbench, eventually


@pytest.fixture
def ui(tw):
    (tw.directory / "page").mkdir()
    tw.write("page/index.html", "<p>the page")
    tw.write("secret.txt", "beside the page")
    with Workbench(tw, f"{SMALL} --target sim --page page") as workbench:
        yield workbench


def test_it_listens_on_loopback_only(tw, ui):
    port = f"{ui.address.port:04X}"
    tables = [file for file in (Path("/proc/net/tcp"), Path("/proc/net/tcp6")) if file.exists()]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()]
    assert [row[1] for row in rows if row[1].endswith(":" + port) and row[3] == "0A"] == [f"0100007F:{port}"]
    assert "try another --port" in tw.error(f"ui --port {ui.address.port}")


def test_everything_needs_the_token(ui):
    token = ui.address.path.strip("/")
    wrong = token[:-1] + ("1" if token[-1] == "0" else "0")
    assert len(token) == 32
    assert ui.send("GET", "")[::2] == (200, "<p>the page")
    assert ui.send("GET", f"/{token}")[1]["Location"] == ui.address.path
    for path in [
        "/",
        "/index.html",
        "/api/changes",
        f"/{wrong}/",
        f"/{token[:-1]}/",
        f"/{token}0/api/changes",
    ]:
        status, _, text = ui.send("GET", path)
        assert (status, "lacks the token" in text, token in text) == (403, True, False)
    assert ui.send("POST", f"/{wrong}/api/auto", "{}")[0] == 403
    assert len(ui.follow()["variants"]) == 1


def test_host_and_origin(ui):
    def status(**headers):
        return ui.send("POST", "api/measure/stop", "{}", headers)[0]

    own = ui.address.netloc
    assert status(Origin=f"http://{own}") == 200
    for tunnel in ["localhost:9000", "127.0.0.1:9000", "[::1]:9000"]:
        assert status(Host=tunnel, Origin=f"http://{tunnel}") == 200
    for host in [
        "site.invalid",
        f"site.invalid:{ui.address.port}",
        "localhost.site.invalid",
        "127.0.0.1.invalid",
        "",
    ]:
        assert status(Host=host) == 403
    for origin in ["http://site.invalid", "http://127.0.0.1:1", f"https://{own}", "null"]:
        assert status(Origin=origin) == 403


def test_the_page_is_confined(ui):
    _, headers, _ = ui.send("GET", "")
    assert "default-src 'none'; script-src 'self';" in headers["Content-Security-Policy"]
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert "Access-Control-Allow-Origin" not in headers
    for path in ["../secret.txt", "..%2Fsecret.txt", "absent.js"]:
        assert ui.send("GET", path)[0] == 404


@pytest.mark.parametrize(
    ("method", "path", "body", "headers", "status", "cause"),
    [
        ("POST", "variants/1/steps", "{", {}, 400, "not a JSON object"),
        ("POST", "variants/1/steps", "[" * 10**5 + "]" * 10**5, {}, 400, "not a JSON object"),
        ("POST", "variants/1/steps", "{}", {}, 400, "`steps` is missing"),
        ("POST", "variants/1/steps", '{"steps": 4}', {}, 400, "`steps` cannot be this number"),
        ("POST", "variants/1/steps", " " * (2**20 + 1), {}, 413, "at most 1048576 bytes"),
        ("POST", "auto", "{}", {"Content-Type": "text/plain"}, 415, "application/json"),
        ("POST", "auto", "{}", {"Content-Encoding": "gzip"}, 411, "with its length"),
        ("POST", "variants/1", json.dumps({"name": "x" * 201}), {}, 422, "at most 200"),
        ("POST", "measure", '{"variants": [7]}', {}, 404, "no variant 7"),
        ("POST", "tuner/start", '{"start": 1, "budget": 0, "strategy": "search"}', {}, 400, "budget"),
        ("POST", "tuner/start", '{"start": 1, "budget": 9, "strategy": "meta"}', {}, 400, "needs a model"),
        (
            "POST",
            "tuner/start",
            '{"start": 1, "budget": 9, "strategy": "search"}',
            {},
            409,
            "no real machine",
        ),
        ("POST", "variants/1/profile", "{}", {}, 409, "Nsight Compute"),
        ("GET", "variants/one", None, {}, 400, "whole number"),
        ("GET", "variants/7", None, {}, 404, "no variant 7"),
        ("GET", "variants/1/export?as=pdf", None, {}, 400, "source, schedule or python"),
        ("GET", "auto", None, {}, 404, "no route"),
        ("DELETE", "variants/1", None, {}, 405, "GET and POST"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_told_why(ui, method, path, body, headers, status, cause):
    assert cause in ui.expect(status, method, "api/" + path, body, headers)["error"]
    assert len(ui.follow()["variants"]) == 1


def test_the_browser_gets_the_address(tw):
    opened = tw.directory / "opened"
    tw.write("browser", f"#!{sys.executable}\nimport sys\nprint(sys.argv[1], file=open('opened', 'w'))\n")
    (tw.directory / "browser").chmod(0o700)
    tw.environment["BROWSER"] = str(tw.directory / "browser")
    with Workbench(tw, "", opens_browser=True) as ui:
        eventually(lambda: opened.exists() and opened.read_text())
        assert opened.read_text().strip() == ui.address.geturl()
