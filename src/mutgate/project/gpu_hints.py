"""Whether a module looks as if it needs a GPU. Only a hint: the configuration decides its lane."""

import ast
import re
import warnings

_GPU_LIBRARIES = {
    *("cupy", "cupyx", "cudf", "cuml", "cugraph", "cuvs", "cuda", "pycuda", "pyopencl", "triton"),
    *("tensorrt", "flash_attn", "bitsandbytes", "deepspeed", "vllm", "xformers", "apex"),
}
_GPU_NAMES = ("torch.cuda", "torch.backends.cudnn", "numba.cuda", "nvidia.dali", "jax.experimental.pallas")
_DEVICE = re.compile(r"cuda(:\d*)?|/(device:)?GPU:\d*", re.IGNORECASE)


def gpu_reason(source_text: str) -> str | None:
    """The first sign of a GPU in the code, such as "imports cupy on line 3". Comments do not count."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source_text.removeprefix("\ufeff"))
    except (SyntaxError, ValueError, RecursionError):
        return None
    nodes = (node for node in ast.walk(tree) if isinstance(node, ast.stmt | ast.expr))
    signs = [(node.lineno, sign) for node in nodes if (sign := _sign(node))]
    if not signs:
        return None
    line, sign = min(signs)
    return f"{sign} on line {line}"


def _sign(node: ast.AST) -> str | None:
    match node:
        case ast.Import(names=names):
            return _imported([alias.name for alias in names])
        case ast.ImportFrom(module=str(module), names=names, level=0):
            return _imported([f"{module}.{alias.name}" for alias in names])
        case ast.Call(func=ast.Attribute(attr="cuda")):
            return "calls .cuda()"
        case ast.Attribute(attr="cuda" | "cudnn") if ast.unparse(node) in _GPU_NAMES:
            return f"uses {ast.unparse(node)}"
        case ast.Constant(value=str(text)) if _DEVICE.fullmatch(text):
            return f"names the device {text!r}"
    return None


def _imported(names: list[str]) -> str | None:
    known = (*_GPU_LIBRARIES, *_GPU_NAMES)
    return next(
        (f"imports {each}" for name in names for each in known if f"{name}.".startswith(f"{each}.")), None
    )
