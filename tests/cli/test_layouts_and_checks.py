import subprocess

import numpy as np
import pytest

GATHER = "domain {[i]: 0<=i<n}\ny[i] = x[at[i]]\n"
FAULT = "Statement y (line 2), at i=1, reads x[9], which is out of bounds for x[3]."


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("more", ["", "-D lda=11"])
def test_files_hold_arrays_as_the_kernel_indexes_them(tw, order, more):
    a = np.arange(15, dtype=np.float32).reshape(3, 5)
    b = np.arange(20, dtype=np.float32).reshape(5, 4)
    tw.save(a=np.asarray(a, order=order), b=b)
    tw.write("k.sched", "layout a strides[1,lda]; layout c column_major")
    report = tw.json(
        f"run matmul.tw --target cpu --schedule k.sched --in a=a.npy --in b=b.npy --out c=c.npy {more}"
    )
    np.testing.assert_array_equal(tw.load("c"), a @ b)
    assert report["sizes"]["lda"] == (11 if more else 3)


def test_bench_and_emit_honour_a_layout(tw):
    tw.write("k.tw", "domain {[i,j]: 0<=i<m and 0<=j<n}\narg a, y: strides[1,ld]\ny[i,j] = a[i,j]*x[j]\n")
    tw.save(a=np.ones((9, 5), np.float32))
    assert "right: all" in tw("bench k.tw --target sim --in a=a.npy -D ld=12").stdout
    source = tw("emit k.tw --target cpu").stdout
    assert "a: f32[m,n] with strides [1,ld], read" in source
    assert "The caller ensures that m <= ld." in source


def test_a_fixed_size_refuses_other_data(tw):
    tw.write("k.tw", "domain {[i]: 0<=i<n}\ny[i] = x[i]\n")
    tw.write("k.sched", "fix n 4")
    tw.save(x=np.ones(5, np.float32))
    assert "`x` has shape [5], but the kernel needs [4]" in tw.error(
        "run k.tw --schedule k.sched --in x=x.npy"
    )


def test_a_schedule_may_come_through_a_pipe(tw):
    command = [tw.program, "plan", tw.directory / "matmul.tw", "--tree", "--schedule", "/dev/stdin"]
    assert "for i1 in 0..4" in subprocess.check_output(command, input="fix l 2; split i 4", text=True)


def test_checked_run_bench_and_emit(tw):
    tw.write("k.tw", GATHER)
    tw.save(x=np.ones(3, np.float32), at=np.array([0, 9], np.int32))
    assert FAULT in tw.error("run k.tw --target cpu --checked --in x=x.npy --in at=at.npy --out y=y.npy")
    assert not (tw.directory / "y.npy").exists()
    assert "right: all" in tw("bench k.tw --target sim --checked -D n=9 -D x_length=3").stdout
    assert "int64_t* restrict check_record" in tw("emit k.tw --target cpu --checked").stdout


def test_run_refuses_to_read_what_was_never_written(tw):
    tw.write("k.tw", "domain {[i]: 0<=i<n}\nif x[i] > 0\n<> t = x[i]\nend\ny[i] = t\n")
    tw.save(x=np.array([-1, 2], np.float32))
    assert "at i=0, reads t, which was never written" in tw.error("run k.tw --target cpu --in x=x.npy")
