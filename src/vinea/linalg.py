"""Linear algebra on stacks of matrices: the Array API's extension, and a few functions more.

A factorisation, solution or determinant of a matrix that holds NaN or infinity is all NaN, and the other
matrices of the stack are unaffected. Half precision is computed in float32.
"""

from vinea._ops.contractions import tensordot, vecdot
from vinea._ops.linalg.entries import cross, diagonal, outer, trace
from vinea._ops.linalg.factors import cholesky, det, lu, qr, slogdet
from vinea._ops.linalg.least_squares import lstsq, matrix_rank, pinv
from vinea._ops.linalg.norms import matrix_norm, vector_norm
from vinea._ops.linalg.powers import matrix_exp, matrix_power
from vinea._ops.linalg.solving import inv, solve, solve_triangular
from vinea._ops.linalg.spectra import eig, eigh, eigvals, eigvalsh, svd, svdvals
from vinea._ops.products import matmul
from vinea._ops.shaping import matrix_transpose
from vinea.errors import LinAlgError

__all__ = [
    "LinAlgError",
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "lstsq",
    "lu",
    "matmul",
    "matrix_exp",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]
