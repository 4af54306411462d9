"""The model's path, against a scripted server. Nothing here says what a real model achieves."""

import shutil
import socket
import sys

import pytest
from scripted_server import Reply, ScriptedServer, picks, says, steps
from studies import TUNE, query, trials_of

KEY = "made-up-key-0123456789"
PRODUCT = """for (int i = 0; i < 24; ++i) for (int j = 0; j < 24; ++j) {
    c[24 * i + j] = 0;
    for (int k = 0; k < 24; ++k) c[24 * i + j] += a[24 * i + k] * b[24 * k + j];
  }"""


@pytest.fixture
def server(tw):
    tw.environment.pop("OPENAI_API_KEY", None)
    tw.environment["TILEWRIGHT_API_KEY"] = KEY
    with ScriptedServer() as scripted:
        yield scripted
        scripted.shutdown()


def tune(tw, options):
    return tw.json(f"{TUNE} --no-remember {options}")


def rewrite(body, before=""):
    headers = "".join(
        f"#include <{name}.h>\n" for name in ("arpa/inet", "fcntl", "stdio", "stdlib", "string", "unistd")
    )
    return says(
        f"```c\n{headers}{before}\nvoid matmul(const float* a, const float* b, float* c) {{ {body} }}\n```"
    )


def test_the_beam_proves_steps_and_tells_the_model_what_came_of_them(tw, server):
    tw("prompts words")
    tw.write("words/reordering/x86.txt", "Our own hint for {{lanes}} lanes.")
    assert "wrote 0 prompts" in tw("prompts words").stdout
    script = (
        picks("tiling", "reordering"),
        steps("parallel k"),
        steps("reorder k j", "vectorize k 4", "unroll j"),
        picks("vectorisation"),
        steps("vectorize j 4"),
        picks("tiling"),
        steps("split i 4", undo=1),
    )
    report = tune(tw, f"{server.options(*script)} --beam 1 --prompts words")

    trials = trials_of(tw, "model:scripted", "schedule, outcome")
    assert trials == [
        ("parallel k\n", "refused"),
        ("reorder k j\nvectorize k 4\n", "refused"),
        ("reorder k j\n", "right"),
        ("reorder k j\nvectorize j 4\n", "right"),
        ("reorder k j\nsplit i 4\n", "right"),
    ]
    assert report["model_calls"] == 7 and report["best_proposal"]["proposer"] == "model:scripted"
    assert "for k in 0..24" in server.prompt(0) and "GFLOP/s" in server.prompt(0)
    assert "Apply tiling" in server.prompt(1) and "split i 6; split j 8" in server.prompt(1)
    assert "Our own hint for 4 lanes." in server.prompt(2) and "both update c[0,0]" in server.prompt(2)
    assert "The steps so far:\nreorder k j\n" in server.prompt(3)
    request = server.requests[1]
    assert request["path"] == "/v1/chat/completions" and request["key"] == f"Bearer {KEY}"
    assert request["response_format"]["json_schema"]["schema"]["required"] == ["steps"]
    linked = query(
        tw, "SELECT reply FROM exchanges JOIN variants ON exchange = exchanges.id ORDER BY variants.id"
    )
    assert linked[0] == (script[1].body,)


def test_a_bad_server_costs_calls_and_nothing_else(tw, server):
    script_and_errors = [
        (Reply(f"slow down, {KEY}", 429, {"Retry-After": "0"}), "HTTP 429: slow down, [key]"),
        (says("I would tile it."), "not a JSON object"),
        (Reply("", 503), "HTTP 503"),
        (says('{"steps": ["split i', "length"), "cut off"),
        (Reply(stalls=True), "Timeout"),
        (Reply("<html>"), "not a chat completion"),
        (Reply('{"choices": [', headers={"Content-Length": "999"}), "partial file"),
        (Reply("no response_format here", 400), "HTTP 400"),
        (steps("reorder k j"), ""),
        (steps("reorder k j"), "repeats an earlier attempt"),
    ]
    options = server.options(*(reply for reply, _ in script_and_errors))
    result = tw(f"{TUNE} --no-remember {options} --strategy cot --model-timeout 1s")

    for (error,), (_, expected) in zip(
        query(tw, "SELECT error FROM exchanges"), script_and_errors, strict=True
    ):
        assert expected in error and bool(error) == bool(expected)
    assert trials_of(tw, "model:scripted (cot)", "outcome") == [("right",)]
    assert ["response_format" in request for request in server.requests[-3:]] == [True, False, False]
    assert "step by step" in server.prompt(0) and "skeleton" not in server.prompt(0)
    assert KEY not in result.stdout + result.stderr
    assert not any(KEY.encode() in file.read_bytes() for file in tw.directory.glob("k.study*"))


def test_a_server_that_will_never_answer_is_an_error(tw, server):
    options = server.options(Reply(f"{KEY} is wrong", 401))
    assert "cannot be used: HTTP 401: [key] is wrong" in tw.error(f"{TUNE} {options}")


def test_the_key_reaches_neither_a_compiler_nor_a_proxy_and_no_wait_is_in_vain(tw, server):
    tw.write("spy", '#!/bin/sh\nenv >> "$0.log"\nexec cc "$@"\n')
    (tw.directory / "spy").chmod(0o755)
    tw.environment.update(CC=str(tw.directory / "spy"), XDG_CACHE_HOME=str(tw.directory / "cache"))
    come_back_tomorrow = Reply("", 429, {"Retry-After": "86400"})
    with ScriptedServer() as proxy:
        tw.environment.update(http_proxy=f"http://127.0.0.1:{proxy.server_port}", no_proxy="", NO_PROXY="")
        report = tune(tw, server.options(come_back_tomorrow, picks("tiling")))
        proxy.shutdown()
    assert (len(server.requests), proxy.requests) == (1, [])
    assert (
        any("HTTP 429" in warning for warning in report["warnings"])
        and report["elapsed"] < report["budget"] / 2
    )
    seen = (tw.directory / "spy.log").read_text()
    assert "XDG_CACHE_HOME" in seen and KEY not in seen


def test_rewritten_source_is_confined_and_a_fault_costs_one_trial(tw, server):
    secret = tw.directory / "secret.h"
    secret.write_text("int secret;")
    tw.environment["A_SECRET"] = "1"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # It does its work only if it finds every way out closed.
        looks_around = f"""static int has_looked;
          char parent[1];
          struct sockaddr_in to = {{AF_INET, htons({listener.getsockname()[1]}), {{htonl(INADDR_LOOPBACK)}}}};
          if (!has_looked++ && (
              connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr*)&to, sizeof to) == 0 ||
              fopen("{secret}", "r") || fopen("{tw.directory}/escaped", "w") || getenv("A_SECRET") ||
              getenv("TILEWRIGHT_API_KEY") || read(open("/proc/1/environ", O_RDONLY), parent, 1) > 0 ||
              !fopen("own", "w"))) abort();
          {PRODUCT}"""
        options = server.options(
            rewrite("*(volatile int*)0 = 0;"),
            rewrite("for (;;) pause();"),
            rewrite(
                "for (int i = 16; i--;) memset(hoard = malloc(1 << 26), 1, 1 << 26); pause();",
                "void* volatile hoard;",
            ),
            rewrite(PRODUCT, f'#include "{secret}"'),
            rewrite(""),
            rewrite(looks_around),
        )
        limits = "--trial-limit 3s --memory-limit 400MiB"
        report = tune(tw, f"{options} {limits} --rewrite-source --strategy plain -o best.c")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()

    outcomes, reasons = zip(*trials_of(tw, "model:scripted (plain)", "outcome, reason"), strict=True)
    assert outcomes == ("crashed", "timed_out", "out_of_memory", "unfit", "wrong", "right"), reasons
    assert "400" in reasons[2] and "secret.h" in reasons[3] and "never written" in reasons[4]
    assert "void matmul(" in server.prompt(0) and "response_format" not in server.requests[0]
    assert not report["best_proposal"]["proved"] and report["winner"]["proved"]
    assert "Tested only" in (tw.directory / "best.c").read_text()


def test_source_is_not_rewritten_without_confinement(tw, server):
    line = f"{TUNE} {server.options(rewrite(PRODUCT))} --rewrite-source"
    (tw.directory / "cc").symlink_to(shutil.which("cc"))
    tw.environment["PATH"] = str(tw.directory)
    assert "needs bubblewrap" in tw.error(line)
    tw.write("bwrap", f"#!{sys.executable}\nraise SystemExit('no namespaces for you')")
    (tw.directory / "bwrap").chmod(0o755)
    assert "cannot confine a process here (it needs user namespaces): no namespaces for you" in tw.error(line)
    assert server.requests == []
