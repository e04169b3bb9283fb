"""The derivative of each op, a family to a file. In a rule, `g` is the gradient of the result `y`."""

from vinea._autodiff.rules import convolution as convolution
from vinea._autodiff.rules import elementwise as elementwise
from vinea._autodiff.rules import fourier as fourier
from vinea._autodiff.rules import layers as layers
from vinea._autodiff.rules import linalg as linalg
from vinea._autodiff.rules import movement as movement
from vinea._autodiff.rules import reductions as reductions
from vinea._autodiff.rules import scattering as scattering
from vinea._autodiff.rules import spectra as spectra
