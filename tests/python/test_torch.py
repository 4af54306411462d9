"""PyTorch's tensors. Needs PyTorch, and for the CUDA cases a GPU."""

import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import tilewright as tw

torch = pytest.importorskip("torch")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_cuda)])
def device(request):
    return request.param


def test_results_are_tensors_on_the_inputs_device(matmul, a, b, device):
    c = matmul(a=torch.tensor(a, device=device, requires_grad=True), b=torch.tensor(b, device=device))
    assert c.device.type == device
    assert torch.equal(c.cpu(), torch.tensor(a @ b))


def test_transposed_views_are_read_and_written(matmul, a, b, device):
    c = torch.zeros(7, 11, device=device)
    matmul(a=torch.tensor(b, device=device).T, b=torch.tensor(a, device=device).T, c=c.T)
    assert torch.equal(c.cpu(), torch.tensor(a @ b))


@pytest.mark.parametrize(("name", "dtype"), [("bf16", torch.bfloat16), ("f16", torch.float16)])
def test_16_bit_types(device, name, dtype):
    double = tw.make_kernel("{[i]: 0<=i<n}", [f"arg x, y: {name}", "y[i] = 2*x[i]"])
    x = torch.arange(9, dtype=dtype, device=device)
    assert torch.equal(double(x=x[1:]), 2 * x[1:])


def test_tensors_mix_with_numpy(matmul, a, b):
    assert (matmul(a=a, b=torch.tensor(b)) == a @ b).all()


@needs_cuda
def test_a_wrong_device_is_named(matmul, a, b):
    with pytest.raises(tw.Error, match="`b` is on the CPU, but `a` is on CUDA device 0"):
        matmul(a=torch.tensor(a).cuda(), b=b)
    with pytest.raises(tw.Error, match="`a` is on the CPU, but the kernel was compiled for the target cuda"):
        matmul.compile(target="cuda")(a=a, b=b)


@needs_cuda
def test_work_goes_to_the_current_stream(scale):
    # Capture records only what goes to its own stream.
    x, y = torch.ones(2, 1000, device="cuda")
    scale(x=x, y=y, alpha=2.0)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        scale(x=x, y=y, alpha=2.0)
    x.fill_(3)
    graph.replay()
    assert torch.equal(y, 2 * x)


@needs_cuda
def test_a_call_follows_the_work_in_the_current_stream_and_does_not_wait(scale):
    x, y = torch.zeros(2, 2000, device="cuda")
    scale(x=x[::2], y=y[::2], alpha=2.0)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(500_000_000)
        x.fill_(3)
        scale(x=x[::2], y=y[::2], alpha=2.0)
        assert not torch.cuda.current_stream().query()
        assert y.tolist() == [6, 0] * 1000


@needs_cuda
def test_a_graph_records_a_first_call_with_scratch_memory():
    instructions = ["<> t[i] = 2*x[i]", "y[j] = t[n-1-j]"]
    mirror = tw.make_kernel("{[i,j]: 0<=i,j<n}", instructions).split("i", 32).grid("i0").bind("i1")
    x = torch.zeros(1000, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = mirror(x=x)
    mirror(x=torch.zeros(100_000, device="cuda"))
    x.normal_()
    graph.replay()
    assert torch.equal(y, 2 * x.flip(0))


def test_a_new_thread_may_call(scale, device):
    x = torch.arange(9.0, device=device)
    with ThreadPoolExecutor(1) as pool:
        y = pool.submit(scale, x=x, y=torch.empty_like(x), alpha=2.0).result()
    assert torch.equal(y, 2 * x)


def test_example_tensors_settle_the_target(scale, device):
    x = torch.ones(8, device=device, dtype=torch.bfloat16)
    fast = scale.compile(x=x, alpha=2.0)
    assert ("__global__" in fast.source()) == (device == "cuda")
    assert (fast(x=x).tolist(), fast.build_count) == ([2] * 8, 1)


@needs_cuda
@pytest.mark.parametrize("offset", [0, 2, 1])
def test_a_bf16_product_takes_pointers_of_any_alignment(offset):
    kernel = tw.make_kernel("{[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<l}", "c[i,j] = sum(k, a[i,k]*b[k,j])")
    memory = torch.randint(-3, 4, (offset + 2 * 520 * 520,), device="cuda").bfloat16()
    a, b = memory[offset:].view(2, 520, 520)
    assert torch.equal(kernel(a=a, b=b).double(), a.double() @ b.double())


@needs_cuda
def test_attention_agrees_with_pytorch():
    kernel = tw.load(Path(__file__).resolve().parents[2] / "examples/attention/causal.tw")
    q, k, v = torch.randn(3, 2, 4, 1000, 128, device="cuda", dtype=torch.bfloat16)
    wanted = torch.nn.functional.scaled_dot_product_attention(
        q.double(), k.double(), v.double(), is_causal=True
    )
    error = kernel(q=q, k=k, v=v).double() - wanted
    assert error.norm() < 4e-3 * wanted.norm()


def test_tensors_without_plain_memory_are_named(scale):
    for x in (
        torch.ones(2).to_sparse(),
        torch.ones(2, device="meta"),
        torch.ones(2, dtype=torch.cfloat).conj().imag,
    ):
        y = scale(x=torch.ones(2), y=torch.ones(2), alpha=1.0)
        with pytest.raises(tw.Error, match=r"^`x` (cannot be used as an array|is on neither)[^\n]*$"):
            scale(x=x, y=y, alpha=1.0)


def test_a_repeated_call_sees_a_tensor_change_in_place(scale, device):
    x, y = torch.arange(8.0, device=device).split(4)
    assert scale(x=x, y=y, alpha=2.0).tolist() == [0, 2, 4, 6]
    x.set_(torch.ones(4, device=device))
    assert scale(x=x, y=y, alpha=3.0).tolist() == [3, 3, 3, 3]
    x.resize_(2)
    with pytest.raises(tw.Error, match="`y` has shape"):
        scale(x=x, y=y, alpha=3.0)


def test_a_version_without_the_exchange_api(matmul, a, b, device):
    class Older(torch.Tensor):
        __dlpack_c_exchange_api__ = None

    c = matmul(a=torch.tensor(a, device=device).as_subclass(Older), b=torch.tensor(b, device=device))
    assert torch.equal(c.cpu(), torch.tensor(a @ b))


def test_the_example_of_a_custom_operator(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/python/torch_operator.py"), run_name="__main__")
    assert capsys.readouterr().out.count(" right") == (3 if torch.cuda.is_available() else 1)
