"""The order of the passes that prepare a graph for one backend."""

from collections.abc import Callable, Iterator
from functools import partial

from vinea._core.backend import Framework
from vinea._core.op import OPS, Op
from vinea._graph.graph import Constant, Graph
from vinea._graph.passes.activation_recognition import recognize_activations
from vinea._graph.passes.affine_folding import fold_affine_steps
from vinea._graph.passes.attention_recognition import recognize_attention
from vinea._graph.passes.batch_norm_folding import fold_batch_norms, inline_batch_norms
from vinea._graph.passes.channels_last import SPATIAL, move_channels_last
from vinea._graph.passes.constant_folding import fold_constants
from vinea._graph.passes.dead_code import remove_dead_code
from vinea._graph.passes.decomposition import decompose, resolve_routes
from vinea._graph.passes.fusion import fuse_epilogues
from vinea._graph.passes.head_sharing import share_heads
from vinea._graph.passes.known_ranges import settle_known_ranges
from vinea._graph.passes.norm_recognition import recognize_norms
from vinea._graph.passes.ownership import copy_shared_outputs
from vinea._graph.passes.product_merging import merge_products
from vinea._graph.passes.simplification import simplify
from vinea._graph.passes.weight_layout import lay_out_filters, lay_out_products
from vinea._graph.passes.window_trimming import trim_windows
from vinea._graph.verifier import verify_graph
from vinea._program.contents import Contents
from vinea.errors import UnsupportedError

Pass = Callable[[Graph], Graph]

#: Whether the verifier runs after each pass. Tests turn it on.
VERIFY_PASSES = False

_LARGE = 1 << 16

# The composites that passes look for, whether or not the backend has kernels for them.
_RECOGNIZED = SPATIAL | {"batch_norm", "pad_constant", "mean", "var", "linear", "softmax"}
# Those that passes know only by their bodies.
_DISGUISED = frozenset({"swapaxes"})


def prepare(contents: Contents, backend: Framework, *, optimize: bool, trainable: bool) -> Graph:
    """Return a graph for which `backend` has a kernel at every node."""
    return run_passes(contents, *_passes(contents.graph, backend, optimize, trainable))


def run_passes(contents: Contents, *passes: Pass) -> Graph:
    graph, needed = contents.graph, contents.sizes_needed()
    made: set[Constant] = set()
    with contents.environment() as env:
        for rewrite in passes:
            graph = remove_dead_code(rewrite(graph), needed)
            made = _free_replaced(made, set(graph.constants()).difference(contents.constants()))
            if VERIFY_PASSES:
                verify_graph(graph)
    if unproved := env.violations + env.checks:
        raise UnsupportedError(
            f"this route needs {unproved[0].condition}, which the program's dims do not promise; narrow them"
        )
    return graph


def _free_replaced(before: set[Constant], after: set[Constant]) -> set[Constant]:
    """Free the weights that one pass made and another replaced. Old graphs wait for the cycle collector."""
    for constant in before - after:
        if constant.array.nbytes > _LARGE:
            del constant.array
    return after


def portable_passes(backend: Framework) -> list[Pass]:
    """Return the passes for an artefact: those that pay on any machine, and under any runtime's optimiser."""
    resolve = partial(resolve_routes, backend=backend)
    layout = [move_channels_last] if backend.prefers_channels_last else []
    folding = [_decomposition(backend), simplify, fold_constants, fold_batch_norms, *layout, fold_constants]
    return [*folding, resolve, simplify, fold_constants, resolve]


def _decomposition(backend: Framework) -> Pass:
    def is_kept(op: Op) -> bool:
        kernels = backend.kernels.of(op)
        if op.name in _DISGUISED:
            return any(kernel.origin is not None for kernel in kernels)
        return op.elementwise or op.name in _RECOGNIZED or bool(kernels)

    return partial(decompose, keep=is_kept)


def _passes(graph: Graph, backend: Framework, optimize: bool, trainable: bool) -> Iterator[Pass]:
    def aimed(*passes: Callable[[Graph, Framework], Graph]) -> list[Pass]:
        return [partial(rewrite, backend=backend) for rewrite in passes]  # type: ignore[call-arg]

    fold = partial(fold_constants, keep_parameters=trainable)
    resolve = partial(resolve_routes, backend=backend)
    if optimize:
        fuses = not _meets_users_kernel(graph, backend)
        yield from (_decomposition(backend), simplify, fold, settle_known_ranges, trim_windows)
        if fuses and not trainable:
            yield fold_affine_steps
        if not trainable:
            yield fold_batch_norms
        if backend.prefers_channels_last:
            yield from (*aimed(inline_batch_norms), move_channels_last)
        if fuses:
            yield from aimed(recognize_activations, recognize_norms, recognize_attention, share_heads)
            yield from aimed(lay_out_products)
        yield fold
        if fuses and backend.prefers_merged_products and not trainable:
            yield merge_products
        if fuses:
            yield from aimed(fuse_epilogues)
        yield from (resolve, simplify, fold)
        if not trainable:
            yield from aimed(lay_out_filters)
    # Again at the end, since simplifying makes nodes of its own.
    yield resolve
    if not backend.compiles:
        yield copy_shared_outputs


def _meets_users_kernel(graph: Graph, backend: Framework) -> bool:
    """Whether a user's kernel replaces one of Vinea's ops in `graph`. Fusing that op would pass it by."""
    ops = {node.op for node in graph.walk() if node.op.user_key is None}
    ops.update([OPS[name] for name in ("matmul", "convolve")])
    return any(kernel.origin is not None for op in ops for kernel in backend.kernels.of(op))
