"""Tensors, gradients and language models on the CPU and on any vendor's GPU, with PyTorch's names.

>>> import ingot
>>> w = ingot.tensor([1.0, 2.0], requires_grad=True)
>>> (w * w).sum().backward()
>>> w.grad.tolist()
[2.0, 4.0]
"""

# ruff: noqa: F403
from ._tensor import Tensor as Tensor  # First: the operations that become its methods refer back to its module.

# isort: split
from . import autograd as autograd
from . import ops as ops
from ._counters import *
from ._creation import *
from ._devices import *
from ._dtypes import *
from ._errors import *
from ._exports import *
from ._files import *
from ._functions import *
from ._layers import *
from ._models import *
from ._promotion import result_type as result_type
from ._random import *
from ._sharing import *
from ._version import __version__ as __version__
from .autograd import enable_grad as enable_grad
from .autograd import is_grad_enabled as is_grad_enabled
from .autograd import no_grad as no_grad
