import pytest

from mutgate.project.gpu_hints import gpu_reason


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import os, cupy.linalg as la", "imports cupy on line 1"),
        ("\ufeffimport os\r\nfrom numba import cuda\r\n", "imports numba.cuda on line 2"),
        ("def f(x):\n    return x.cuda()\nimport triton", "calls .cuda() on line 2"),
        ("import torch\ntorch.cuda.synchronize()", "uses torch.cuda on line 2"),
        ("x.to(f'cuda:{n}')", "names the device 'cuda:' on line 1"),
        ("tf.device('/GPU:0')", "names the device '/GPU:0' on line 1"),
    ],
)
def test_the_first_sign_of_a_gpu_is_named_with_its_line(source, reason):
    assert gpu_reason(source) == reason


@pytest.mark.parametrize(
    "source",
    [
        "import torch  # not cuda",
        '"""Works without cuda."""',
        "import cudatext",
        "from .cuda import x",
        "def (",
    ],
)
def test_cpu_code_and_prose_give_no_hint(source):
    assert gpu_reason(source) is None
