"""`tw.ui`."""

import json
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request

import pytest
import tilewright as tw

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(url):
    with DIRECT.open(url, timeout=20) as response:
        return json.load(response)


def is_serving(url):
    try:
        return bool(fetch(url + "api/changes"))
    except (urllib.error.URLError, ConnectionError):
        return False


def test_a_variant_opens_with_its_steps(matmul, tmp_path, capsys):
    variant = matmul.split("i", 4).reorder("j", "i1")
    with tw.ui(
        variant, m=8, n=8, l=8, target="sim", block=False, browser=False, study=tmp_path / "s"
    ) as workbench:
        assert workbench.url in capsys.readouterr().out
        changes = json.dumps(fetch(workbench.url + "api/changes"))
        assert "split i 4" in changes and "reorder j i1" in changes
    assert not is_serving(workbench.url)
    assert (tmp_path / "s").exists()


def test_example_arrays_give_the_sizes_and_types(matmul, a, b, tmp_path):
    with tw.ui(matmul, a=a.astype(float), b=b, block=False, browser=False, study=tmp_path / "s") as workbench:
        bench = fetch(workbench.url + "api/changes")["bench"]
    assert set(bench["form"]["sizes"].split(", ")) == {"m=7", "n=11", "l=5"}
    assert "arg a: f64" in bench["kernel_text"] and bench["form"]["target"].startswith("cpu")


def test_a_server_that_cannot_start_says_why(matmul, tmp_path):
    (tmp_path / "notes").write_text("not a study" * 100)
    with pytest.raises(tw.Error, match="notes"):
        tw.ui(matmul, block=False, browser=False, study=tmp_path / "notes")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_server_ends_with_ctrl_c_or_with_python(ending, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    script = """if True:
        import signal, tilewright as tw
        signal.signal(signal.SIGINT, signal.default_int_handler)
        tw.ui(tw.make_kernel("{[i]: 0<=i<n}", "y[i] = x[i]"), n=8, target="sim", browser=False)
        print("went on")
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as python:
        url = next(word for word in python.stdout.readline().split() if word.startswith("http"))
        assert is_serving(url)
        python.send_signal(ending)
        assert python.stdout.read() == ("went on\n" if ending == signal.SIGINT else "")
    deadline = time.monotonic() + 20
    while is_serving(url):
        assert time.monotonic() < deadline
        time.sleep(0.05)
