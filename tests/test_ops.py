"""The kernels against their twins: on the GPU if there is one, else in Triton's interpreter."""

import os
import subprocess
import sys

import pytest
import torch
from pano_extrapolate.core import ops
from pano_extrapolate.core.networks.generator import Generator, GeneratorConfig
from pano_extrapolate.core.networks.layers import freeze
from pano_extrapolate.core.ops import plain

pytest.importorskip("triton")
from pano_extrapolate.core.ops import fused

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
PICTURE = (2, 5, 12, 10)  # more than one block, and no whole number of them
TOLERANCES = {torch.float32: 1e-5, torch.float16: 4e-3, torch.bfloat16: 4e-2}
CASES = {
    "wrap": (lambda m, x: m.wrap(x), []),
    "modulate": (lambda m, x, scale: m.modulate(x, scale), [(2, 5)]),
    "activate": (lambda m, x: m.activate(x.clone()), []),
    "activate in full": (
        lambda m, x, gain, bias, *noise: m.activate(x, gain.exp(), bias, noise),
        [(2, 5), (5,), (2, 1, 12, 10), (5,)],
    ),
    "upsample": (lambda m, x: m.upsample(x), []),
    "downsample": (lambda m, x: m.downsample(x), []),
    "downsample smoothly": (lambda m, x: m.downsample(x, smooth=True), []),
}


def value_and_derivatives(function, inputs):
    """The second derivatives are those of a gradient penalty."""
    inputs = [x.detach().requires_grad_() for x in inputs]
    y = function(*inputs)
    first = torch.autograd.grad(y.float().square().mean(), inputs, create_graph=True)
    second = torch.autograd.grad(sum(g.float().square().sum() for g in first) * 1e3, inputs)
    return [y, *first, *second]


def assert_alike(ours, theirs, tolerance):
    for made, true in zip(ours, theirs, strict=True):
        assert (made - true).norm() <= tolerance * true.norm()


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("name", CASES)
def test_a_kernel_and_its_two_derivatives_match_the_twin(name, dtype):
    torch.manual_seed(0)
    operation, shapes = CASES[name]
    x, *others = (torch.randn(shape, device=DEVICE) for shape in (PICTURE, *shapes))
    x = x.to(dtype, memory_format=torch.channels_last)
    ours = value_and_derivatives(lambda *xs: operation(fused, *xs), [x, *others])
    theirs = value_and_derivatives(lambda *xs: operation(plain, *xs), [x.float(), *others])
    assert ours[0].dtype == dtype and ours[0].is_contiguous(memory_format=torch.channels_last)
    assert_alike(ours, theirs, TOLERANCES[dtype])


@pytest.mark.slow
def test_the_operators_are_registered_correctly():
    x = torch.randn(1, 3, 2, 4, device=DEVICE, requires_grad=True)
    scale, library = torch.rand(1, 3, device=DEVICE) + 1, torch.ops.pano_extrapolate
    for operator, arguments in (
        (library.resample, (x, True, 0.25, 0.75)),
        (library.modulate, (x, scale, 1)),
        (library.activate, (x, scale, None, None, None)),
    ):
        assert set(torch.library.opcheck(operator.default, arguments).values()) == {"SUCCESS"}


def test_kernels_are_the_default_on_cuda_alone(monkeypatch):
    assert ops.working_kernels(torch.device(DEVICE)) is fused
    monkeypatch.setattr(ops, "working_kernels", lambda _: fused)
    chosen = [ops.backend.__wrapped__(torch.device(kind)) for kind in ("cuda", "cpu", "mps")]
    assert chosen == [fused, plain, plain]


@pytest.mark.parametrize(
    "failure",
    [RuntimeError("Failed to find C compiler"), subprocess.CalledProcessError(1, "gcc Python.h")],
)
def test_the_plain_operations_stand_in_when_triton_cannot_compile(monkeypatch, caplog, failure):
    def launch(*_):
        raise failure

    monkeypatch.setattr(fused, "_launch", launch)
    monkeypatch.setattr(ops, "backend", ops.working_kernels)
    row = torch.arange(3.0, device=DEVICE).view(1, 1, 1, 3)
    assert ops.wrap(row).flatten().tolist() == [2, 0, 1, 2, 0]
    assert str(failure) in caplog.text


@pytest.mark.slow
def test_the_generator_paints_and_learns_the_same_through_the_kernels(monkeypatch):
    torch.manual_seed(0)
    generator = Generator(GeneratorConfig((8, 4), (4,))).to(DEVICE).eval()
    inputs = [torch.randn(1, *shape, device=DEVICE) for shape in ((4, 16, 32), [4], [49], [192])]
    results = []
    for backend in (fused, plain):
        monkeypatch.setattr(ops, "backend", lambda _, chosen=backend: chosen)
        picture, _ = generator(*inputs, inputs[0][:, :1])
        results.append(
            [picture, *torch.autograd.grad(picture.square().sum(), generator.parameters())]
        )
    assert_alike(*results, 2e-3)


def test_the_twins_wrap_has_first_and_second_derivatives():
    x = torch.rand(1, 2, 2, 4, dtype=torch.double, requires_grad=True)
    assert torch.autograd.gradcheck(plain.wrap, x) and torch.autograd.gradgradcheck(plain.wrap, x)


COMPILE = """
import triton
from triton.backends.compiler import GPUTarget
from pano_extrapolate.core.ops import kernels
for kernel, constants in (
    (kernels.activate, dict(leak=0.2)),
    (kernels.activate, dict(leak=0.2, gain=None, bias=None, noise=None, strength=None)),
    (kernels.modulate, dict(margin=1)),
    (kernels.modulate, dict(margin=-1, scale=None)),
    (kernels.resample, dict(up=True, outer=0.25, inner=0.75)),
    (kernels.resample, dict(up=False, outer=0.0, inner=0.5)),
):
    constants["block"] = 1024
    kinds = dict.fromkeys(kernel.arg_names, "*bf16") | dict.fromkeys(constants, "constexpr")
    kinds |= dict.fromkeys(("count", "rows", "columns", "channels"), "i32")
    source = triton.compiler.ASTSource(kernel, kinds, constants)
    assert triton.compile(source, GPUTarget("cuda", 80, 32)).asm["cubin"]
"""


@pytest.mark.slow
def test_the_kernels_compile_for_a_gpu(tmp_path):
    compiling = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", COMPILE], env=compiling, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_the_benchmarks_textbook_generator_is_the_same_network():
    from bench_generator import textbook

    generator = Generator(GeneratorConfig((8, 4), (4,))).eval()
    inputs = [torch.randn(2, *shape) for shape in ((4, 16, 32), [4], [49], [192], (1, 16, 32))]
    with textbook():
        expected = generator(*inputs)
    assert_alike(generator(*inputs), expected, 1e-4)


def test_a_frozen_generator_paints_as_a_learning_one_does():
    generator = Generator(GeneratorConfig((8, 4, 2), (2,))).eval()
    inputs = [torch.randn(1, *shape) for shape in ((4, 32, 64), [4], [49], [192], (1, 32, 64))]
    expected = generator(*(x.requires_grad_() for x in inputs))
    freeze(generator, torch.float32)
    with torch.inference_mode():
        assert_alike(generator(*(x.detach() for x in inputs)), expected, 1e-4)
