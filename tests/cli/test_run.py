import ml_dtypes
import numpy as np
import pytest

LINE = "domain {[i]: 0<=i<n}\n"
PRODUCT = "run matmul.tw --in a=a.npy --in b=b.npy --out c=c.npy"


@pytest.fixture
def operands(tw):
    """Small whole numbers, so that every order of summation gives the same result."""
    random = np.random.default_rng(0)
    a, b = (random.integers(-9, 9, shape).astype(np.float32) for shape in [(13, 7), (7, 19)])
    tw.save(a=a, b=b)
    return a, b


@pytest.mark.parametrize("options", ["", "--schedule none", "--threads 3", "--target sim", "--target interp"])
def test_multiplies(tw, operands, options):
    result = tw(f"{PRODUCT} {options}")
    np.testing.assert_array_equal(tw.load("c"), operands[0] @ operands[1], strict=True)
    assert "precision f32" in result.stdout
    assert result.stderr == ""


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_reads_fortran_order_and_big_endian(tw, operands, version):
    a, b = operands
    with (tw.directory / "a.npy").open("wb") as file:
        np.lib.format.write_array(file, np.asfortranarray(a.astype(">f4")), version)
    tw(PRODUCT)
    np.testing.assert_array_equal(tw.load("c"), a @ b)


@pytest.mark.parametrize("name", ["bool", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"])
def test_takes_types_from_the_data(tw, name):
    x = np.array([0, 1, 100, 0]).astype(name)
    tw.write("copy.tw", LINE + "y[i] = x[i]")
    tw.save(x=x)
    tw("run copy.tw --in x=x.npy --out y=y.npy --target interp")
    np.testing.assert_array_equal(tw.load("y"), x, strict=True)


def test_stores_half_precision(tw):
    tw.write("add.tw", LINE + "arg z: bf16\nz[i] = x[i] + y[i]")
    tw.save(x=np.array([1.5, -2], np.float16), y=np.array([4, 0.25], ml_dtypes.bfloat16))
    tw("run add.tw --in x=x.npy --in y=y.npy --out z=z.npy --target interp")
    assert tw.load("z").view(ml_dtypes.bfloat16).tolist() == [5.5, -1.75]


def test_updates_in_place_with_scalars_from_either_source(tw):
    tw.write("axpy.tw", LINE + "y[i] = alpha*x[i] + beta*y[i]")
    tw.save(x=np.ones(3), y=np.arange(3.0), beta=np.float64(0.1))
    report = tw.json("run -Dalpha=2 axpy.tw --in x=x.npy --in y=y.npy --in beta=beta.npy --out y=y.npy")
    np.testing.assert_allclose(tw.load("y"), [2, 2.1, 2.2], rtol=1e-15)
    assert report["sizes"] == {"n": 3}
    assert report["outputs"] == {"y": {"type": "f64", "shape": [3], "file": "y.npy"}}


def test_unwritten_elements_are_zero_or_as_given(tw):
    tw.write("odd.tw", LINE + "y[2*i + 1] = 1.0")
    tw("run odd.tw -D n=2 --out y=y.npy")
    assert tw.load("y").tolist() == [0, 1, 0, 1]
    tw.save(y=np.full(6, 7, np.float32))
    tw("run odd.tw --in y=y.npy --out y=y.npy")
    assert tw.load("y").tolist() == [7, 1] * 3


def test_sums_nothing(tw):
    tw.save(a=np.ones((2, 0), np.float32), b=np.ones((0, 3), np.float32))
    tw(PRODUCT)
    np.testing.assert_array_equal(tw.load("c"), np.zeros((2, 3), np.float32), strict=True)


def test_warns_of_an_output_that_is_not_saved(tw, operands):
    assert "add --out c=c.npy" in tw("run matmul.tw --in a=a.npy --in b=b.npy").stderr


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--in a=a.npy", "the input `b` is not given"),
        ("--in a=a.npy --in b=a.npy", "`b` has shape [13, 7], but the kernel needs [l, n] with l = 7"),
        ("--in a=a.npy --in b=b.npy -D m=5", "with m = 5"),
        ("--in a=a.npy --in B=b.npy", "no array `B`"),
        ("--in a=a.npy --in b=b.npy --in n=b.npy", "`n` is a single number"),
        ("--in a=a.npy --in b=missing.npy", "missing.npy"),
        ("--in a=a.npy --in b=matmul.tw", "matmul.tw: this is not an .npy file"),
        ("--in a=a.npy --in b=b.npy --out a=z.npy", "writes no array `a`"),
        ("--in a=a.npy --in b=b.npy --schedule recipes", "Did you mean `recipe`?"),
        ("--in a=a.npy --in b=b.npy --schedule racy.sched", "parallel k"),
    ],
)
def test_bad_input_leaves_the_old_output(tw, operands, options, reason):
    tw.write("racy.sched", "parallel k")
    tw.save(c=np.ones(1))
    assert reason in tw.error(f"run matmul.tw --out c=c.npy {options}")
    assert tw.load("c").tolist() == [1]


def test_refuses_what_cannot_be_made(tw):
    tw.write("ones.tw", "domain {[i,j]: 0<=i,j<n}\nassume n mod 2 = 0\ny[i,j] = 1.0")
    assert "add -D n=..." in tw.error("run ones.tw --out y=y.npy")
    assert "but n = 3" in tw.error("run ones.tw -D n=3 --out y=y.npy")
    assert "of memory, but this machine has" in tw.error("run ones.tw -D n=100000000 --out y=y.npy")
    assert "directory does not exist" in tw.error("run ones.tw -D n=2 --out y=nowhere/y.npy")


@pytest.mark.parametrize(
    ("data", "value", "factor"),
    [(np.float64, "0.1", 0.1), (np.float32, "3", 3), (np.int64, "16777217", 16777217)],
)
def test_a_given_scalar_goes_along_with_the_arrays(tw, data, value, factor):
    x = np.arange(5, dtype=data)
    tw.write("scale.tw", LINE + "y[i] = alpha*x[i]")
    tw.save(x=x)
    tw(f"run scale.tw --in x=x.npy --out y=y.npy -D alpha={value} --target interp")
    assert tw.load("y").dtype == data
    np.testing.assert_array_equal(tw.load("y"), factor * x)


def test_a_scalar_beyond_its_type_is_refused(tw):
    tw.write("scale.tw", LINE + "y[i] = alpha*x[i]")
    tw.save(x=np.ones(3, np.float32))
    assert "alpha = 1e+60 is out of the range of f32" in tw.error("run scale.tw --in x=x.npy -D alpha=1e60")


def test_a_wild_subscript_on_the_cpu_is_explained(tw):
    tw.write("gather.tw", LINE + "y[i] = x[p[i]]")
    tw.save(x=np.ones(3, np.float32), p=np.array([1 << 44], np.int64))
    assert "--target interp" in tw.error("run gather.tw --in x=x.npy --in p=p.npy --out y=y.npy --target cpu")
