"""Write array code once, or take a trained model, and run it on NumPy, PyTorch, JAX, TensorFlow or Paddle."""

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi
from typing import TYPE_CHECKING

from vinea._import_hooks import watch_frameworks as _watch_frameworks
from vinea._lazy import Exports as _Exports
from vinea._version import API_VERSION as _API_VERSION
from vinea._version import __version__ as __version__

_exports = _Exports(__name__)
# Under the flag's own name, mypy would check these modules after those that use them.
_FOR_TYPE_CHECKERS = TYPE_CHECKING

# Each line is one export, which is loaded when it is first used.
if _FOR_TYPE_CHECKERS:
    from vinea import errors as errors
    from vinea import fft as fft
    from vinea import linalg as linalg
    from vinea import nn as nn
    from vinea import optim as optim
    from vinea import random as random
    from vinea._autodiff.custom import custom_vjp as custom_vjp
    from vinea._autodiff.transforms import grad as grad
    from vinea._autodiff.transforms import jacobian as jacobian
    from vinea._autodiff.transforms import jvp as jvp
    from vinea._autodiff.transforms import value_and_grad as value_and_grad
    from vinea._autodiff.transforms import vjp as vjp
    from vinea._core.dtypes import DType as DType
    from vinea._core.dtypes import bfloat16 as bfloat16
    from vinea._core.dtypes import bool_ as bool
    from vinea._core.dtypes import complex64 as complex64
    from vinea._core.dtypes import complex128 as complex128
    from vinea._core.dtypes import float16 as float16
    from vinea._core.dtypes import float32 as float32
    from vinea._core.dtypes import float64 as float64
    from vinea._core.dtypes import int8 as int8
    from vinea._core.dtypes import int16 as int16
    from vinea._core.dtypes import int32 as int32
    from vinea._core.dtypes import int64 as int64
    from vinea._core.dtypes import uint8 as uint8
    from vinea._core.dtypes import uint16 as uint16
    from vinea._core.dtypes import uint32 as uint32
    from vinea._core.dtypes import uint64 as uint64
    from vinea._core.spec import Spec as Spec
    from vinea._extending.backends import Backend as Backend
    from vinea._extending.kernels import kernel as kernel
    from vinea._extending.limits import unsupported as unsupported
    from vinea._extending.ops import op as op
    from vinea._importers.conversions import conversion as conversion
    from vinea._namespaces import namespace as namespace
    from vinea._ops.arithmetic import abs as abs
    from vinea._ops.arithmetic import add as add
    from vinea._ops.arithmetic import clip as clip
    from vinea._ops.arithmetic import copysign as copysign
    from vinea._ops.arithmetic import divide as divide
    from vinea._ops.arithmetic import floor_divide as floor_divide
    from vinea._ops.arithmetic import hypot as hypot
    from vinea._ops.arithmetic import logaddexp as logaddexp
    from vinea._ops.arithmetic import maximum as maximum
    from vinea._ops.arithmetic import minimum as minimum
    from vinea._ops.arithmetic import multiply as multiply
    from vinea._ops.arithmetic import negative as negative
    from vinea._ops.arithmetic import nextafter as nextafter
    from vinea._ops.arithmetic import positive as positive
    from vinea._ops.arithmetic import pow as pow
    from vinea._ops.arithmetic import reciprocal as reciprocal
    from vinea._ops.arithmetic import remainder as remainder
    from vinea._ops.arithmetic import sign as sign
    from vinea._ops.arithmetic import square as square
    from vinea._ops.arithmetic import subtract as subtract
    from vinea._ops.arranging import atleast_nd as atleast_nd
    from vinea._ops.arranging import diag as diag
    from vinea._ops.arranging import flatten as flatten
    from vinea._ops.arranging import kron as kron
    from vinea._ops.arranging import rot90 as rot90
    from vinea._ops.array import Array as Array
    from vinea._ops.at import at as at
    from vinea._ops.bitwise import bitwise_and as bitwise_and
    from vinea._ops.bitwise import bitwise_invert as bitwise_invert
    from vinea._ops.bitwise import bitwise_left_shift as bitwise_left_shift
    from vinea._ops.bitwise import bitwise_or as bitwise_or
    from vinea._ops.bitwise import bitwise_right_shift as bitwise_right_shift
    from vinea._ops.bitwise import bitwise_xor as bitwise_xor
    from vinea._ops.bitwise import logical_and as logical_and
    from vinea._ops.bitwise import logical_not as logical_not
    from vinea._ops.bitwise import logical_or as logical_or
    from vinea._ops.bitwise import logical_xor as logical_xor
    from vinea._ops.casting import astype as astype
    from vinea._ops.casting import to_device as to_device
    from vinea._ops.closeness import allclose as allclose
    from vinea._ops.closeness import isclose as isclose
    from vinea._ops.comparison import equal as equal
    from vinea._ops.comparison import greater as greater
    from vinea._ops.comparison import greater_equal as greater_equal
    from vinea._ops.comparison import isfinite as isfinite
    from vinea._ops.comparison import isinf as isinf
    from vinea._ops.comparison import isnan as isnan
    from vinea._ops.comparison import less as less
    from vinea._ops.comparison import less_equal as less_equal
    from vinea._ops.comparison import not_equal as not_equal
    from vinea._ops.comparison import signbit as signbit
    from vinea._ops.comparison import where as where
    from vinea._ops.complex_numbers import conj as conj
    from vinea._ops.complex_numbers import imag as imag
    from vinea._ops.complex_numbers import real as real
    from vinea._ops.container import Container as Container
    from vinea._ops.contractions import tensordot as tensordot
    from vinea._ops.contractions import vecdot as vecdot
    from vinea._ops.control import check as check
    from vinea._ops.control import cond as cond
    from vinea._ops.control import scan as scan
    from vinea._ops.control import while_loop as while_loop
    from vinea._ops.conversion import asarray as asarray
    from vinea._ops.conversion import to_backend as to_backend
    from vinea._ops.conversion import to_numpy as to_numpy
    from vinea._ops.coordinates import gather_nd as gather_nd
    from vinea._ops.coordinates import scatter_nd as scatter_nd
    from vinea._ops.counting import bincount as bincount
    from vinea._ops.counting import one_hot as one_hot
    from vinea._ops.counting import segment_sum as segment_sum
    from vinea._ops.covariance import cov as cov
    from vinea._ops.creation import arange as arange
    from vinea._ops.creation import empty as empty
    from vinea._ops.creation import empty_like as empty_like
    from vinea._ops.creation import full as full
    from vinea._ops.creation import full_like as full_like
    from vinea._ops.creation import ones as ones
    from vinea._ops.creation import ones_like as ones_like
    from vinea._ops.creation import zeros as zeros
    from vinea._ops.creation import zeros_like as zeros_like
    from vinea._ops.divisors import gcd as gcd
    from vinea._ops.divisors import lcm as lcm
    from vinea._ops.dlpack import from_dlpack as from_dlpack
    from vinea._ops.dtype_queries import __array_namespace_info__ as __array_namespace_info__
    from vinea._ops.dtype_queries import can_cast as can_cast
    from vinea._ops.dtype_queries import finfo as finfo
    from vinea._ops.dtype_queries import iinfo as iinfo
    from vinea._ops.dtype_queries import isdtype as isdtype
    from vinea._ops.dtype_queries import result_type as result_type
    from vinea._ops.einsum import einsum as einsum
    from vinea._ops.fourier.cosine import dct as dct
    from vinea._ops.fourier.short_time import stft as stft
    from vinea._ops.fourier.windows import bartlett as bartlett
    from vinea._ops.fourier.windows import blackman as blackman
    from vinea._ops.fourier.windows import hamming as hamming
    from vinea._ops.fourier.windows import hanning as hanning
    from vinea._ops.fourier.windows import kaiser as kaiser
    from vinea._ops.gathering import take as take
    from vinea._ops.gathering import take_along_axis as take_along_axis
    from vinea._ops.gradients import stop_gradient as stop_gradient
    from vinea._ops.grids import eye as eye
    from vinea._ops.grids import linspace as linspace
    from vinea._ops.grids import meshgrid as meshgrid
    from vinea._ops.grids import tril as tril
    from vinea._ops.grids import triu as triu
    from vinea._ops.histograms import histogram as histogram
    from vinea._ops.interpolation import interp as interp
    from vinea._ops.interpolation import lerp as lerp
    from vinea._ops.missing import nan_to_num as nan_to_num
    from vinea._ops.missing import nanargmax as nanargmax
    from vinea._ops.missing import nanargmin as nanargmin
    from vinea._ops.missing import nancumprod as nancumprod
    from vinea._ops.missing import nancumsum as nancumsum
    from vinea._ops.missing import nanmax as nanmax
    from vinea._ops.missing import nanmean as nanmean
    from vinea._ops.missing import nanmin as nanmin
    from vinea._ops.missing import nanprod as nanprod
    from vinea._ops.missing import nanstd as nanstd
    from vinea._ops.missing import nansum as nansum
    from vinea._ops.missing import nanvar as nanvar
    from vinea._ops.padding import pad as pad
    from vinea._ops.portable import portable as portable
    from vinea._ops.portable import use_backend as use_backend
    from vinea._ops.products import matmul as matmul
    from vinea._ops.quantiles import median as median
    from vinea._ops.quantiles import nanmedian as nanmedian
    from vinea._ops.quantiles import nanquantile as nanquantile
    from vinea._ops.quantiles import quantile as quantile
    from vinea._ops.ranking import top_k as top_k
    from vinea._ops.reductions import all as all
    from vinea._ops.reductions import any as any
    from vinea._ops.reductions import argmax as argmax
    from vinea._ops.reductions import argmin as argmin
    from vinea._ops.reductions import max as max
    from vinea._ops.reductions import mean as mean
    from vinea._ops.reductions import min as min
    from vinea._ops.reductions import prod as prod
    from vinea._ops.reductions import std as std
    from vinea._ops.reductions import sum as sum
    from vinea._ops.reductions import var as var
    from vinea._ops.reinterpreting import as_strided as as_strided
    from vinea._ops.reinterpreting import view_as_complex as view_as_complex
    from vinea._ops.reinterpreting import view_as_real as view_as_real
    from vinea._ops.reinterpreting import view_dtype as view_dtype
    from vinea._ops.repeating import broadcast_arrays as broadcast_arrays
    from vinea._ops.repeating import repeat as repeat
    from vinea._ops.repeating import roll as roll
    from vinea._ops.repeating import tile as tile
    from vinea._ops.repeating import unstack as unstack
    from vinea._ops.rounding import ceil as ceil
    from vinea._ops.rounding import floor as floor
    from vinea._ops.rounding import round as round
    from vinea._ops.rounding import trunc as trunc
    from vinea._ops.rules import broadcast_shapes as broadcast_shapes
    from vinea._ops.running import cummax as cummax
    from vinea._ops.running import cummin as cummin
    from vinea._ops.running import cumulative_prod as cumulative_prod
    from vinea._ops.running import cumulative_sum as cumulative_sum
    from vinea._ops.running import diff as diff
    from vinea._ops.searching import count_nonzero as count_nonzero
    from vinea._ops.searching import isin as isin
    from vinea._ops.searching import nonzero as nonzero
    from vinea._ops.searching import searchsorted as searchsorted
    from vinea._ops.sets import unique_all as unique_all
    from vinea._ops.sets import unique_counts as unique_counts
    from vinea._ops.sets import unique_inverse as unique_inverse
    from vinea._ops.sets import unique_values as unique_values
    from vinea._ops.shaping import broadcast_to as broadcast_to
    from vinea._ops.shaping import expand_dims as expand_dims
    from vinea._ops.shaping import matrix_transpose as matrix_transpose
    from vinea._ops.shaping import moveaxis as moveaxis
    from vinea._ops.shaping import permute_dims as permute_dims
    from vinea._ops.shaping import reshape as reshape
    from vinea._ops.shaping import squeeze as squeeze
    from vinea._ops.shaping import swapaxes as swapaxes
    from vinea._ops.slicing import concat as concat
    from vinea._ops.slicing import flip as flip
    from vinea._ops.slicing import stack as stack
    from vinea._ops.sorting import argsort as argsort
    from vinea._ops.sorting import sort as sort
    from vinea._ops.special import digamma as digamma
    from vinea._ops.special import erf as erf
    from vinea._ops.special import erfc as erfc
    from vinea._ops.special import erfinv as erfinv
    from vinea._ops.special import lgamma as lgamma
    from vinea._ops.splitting import array_split as array_split
    from vinea._ops.splitting import split as split
    from vinea._ops.stable_functions import logsumexp as logsumexp
    from vinea._ops.stable_functions import sinc as sinc
    from vinea._ops.stable_functions import xlogy as xlogy
    from vinea._ops.transcendental import acos as acos
    from vinea._ops.transcendental import acosh as acosh
    from vinea._ops.transcendental import asin as asin
    from vinea._ops.transcendental import asinh as asinh
    from vinea._ops.transcendental import atan as atan
    from vinea._ops.transcendental import atan2 as atan2
    from vinea._ops.transcendental import atanh as atanh
    from vinea._ops.transcendental import cos as cos
    from vinea._ops.transcendental import cosh as cosh
    from vinea._ops.transcendental import exp as exp
    from vinea._ops.transcendental import expm1 as expm1
    from vinea._ops.transcendental import log as log
    from vinea._ops.transcendental import log1p as log1p
    from vinea._ops.transcendental import log2 as log2
    from vinea._ops.transcendental import log10 as log10
    from vinea._ops.transcendental import sin as sin
    from vinea._ops.transcendental import sinh as sinh
    from vinea._ops.transcendental import sqrt as sqrt
    from vinea._ops.transcendental import tan as tan
    from vinea._ops.transcendental import tanh as tanh
    from vinea._program.export import export as export
    from vinea._program.inference import infer as infer
    from vinea._program.jit import jit as jit
    from vinea._program.program import Program as Program
    from vinea._program.program import load as load
    from vinea._program.report import Report as Report
    from vinea._program.support.explaining import explain as explain
    from vinea._program.support.queries import function_supported_devices as function_supported_devices
    from vinea._program.support.queries import (
        function_supported_devices_and_dtypes as function_supported_devices_and_dtypes,
    )
    from vinea._program.support.queries import function_supported_dtypes as function_supported_dtypes
    from vinea._program.support.queries import function_type as function_type
    from vinea._program.support.queries import function_unsupported_devices as function_unsupported_devices
    from vinea._program.support.queries import (
        function_unsupported_devices_and_dtypes as function_unsupported_devices_and_dtypes,
    )
    from vinea._program.support.queries import function_unsupported_dtypes as function_unsupported_dtypes
    from vinea._program.support.queries import (
        function_unsupported_gradients as function_unsupported_gradients,
    )
    from vinea._program.verification import convert as convert
    from vinea._program.verification import verify as verify
    from vinea._shapes import Dim as Dim
    from vinea.errors import ArgumentError as ArgumentError
    from vinea.errors import BackendError as BackendError
    from vinea.errors import ConstraintError as ConstraintError
    from vinea.errors import DTypeError as DTypeError
    from vinea.errors import FormatError as FormatError
    from vinea.errors import IndexingError as IndexingError
    from vinea.errors import InputError as InputError
    from vinea.errors import LinAlgError as LinAlgError
    from vinea.errors import ShapeError as ShapeError
    from vinea.errors import TracingError as TracingError
    from vinea.errors import UnsupportedError as UnsupportedError
    from vinea.errors import VerificationError as VerificationError
    from vinea.errors import VineaError as VineaError

if not TYPE_CHECKING:
    __getattr__ = _exports.load
    __dir__ = _exports.names

del TYPE_CHECKING

newaxis = None
__array_api_version__ = _API_VERSION

__all__ = [name for name in _exports.names() if not name.startswith("_") and name not in ("bool", "errors")]
# Type checkers take these for exports only if they are spelled out.
__all__ += ["__array_api_version__", "__array_namespace_info__", "__version__", "bool"]

_watch_frameworks(_exports.load_all)
