"""The Python script that the workbench exports."""

import runpy
import urllib.request

import numpy as np
import tilewright as tw

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def test_it_rebuilds_checks_and_times_the_variant(matmul, a, b, tmp_path, capsys):
    variant = matmul.split("i", 4).reorder("j", "i1")
    place = {"target": "cpu:portable", "threads": 1}
    with tw.ui(variant, m=7, n=11, l=5, **place, block=False, browser=False, study=tmp_path / "s") as ui:
        script, source = (
            DIRECT.open(f"{ui.url}api/variants/3/export?as={kind}", timeout=60).read().decode()
            for kind in ("python", "source")
        )
    (tmp_path / "exported.py").write_text(script)
    capsys.readouterr()

    rebuilt = runpy.run_path(str(tmp_path / "exported.py"), run_name="__main__")["variant"]
    assert "relative_error=" in capsys.readouterr().out
    assert rebuilt.source(**place) == source
    np.testing.assert_array_equal(rebuilt.compile(**place)(a=a, b=b), a @ b)
