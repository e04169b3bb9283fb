"""Optimisers, gradient clipping and learning-rate schedules, as pure functions of nests of arrays."""

from vinea._optim.clipping import clip_grad_norm as clip_grad_norm
from vinea._optim.clipping import clip_grad_value as clip_grad_value
from vinea._optim.clipping import global_norm as global_norm
from vinea._optim.rules import LAMB as LAMB
from vinea._optim.rules import LARS as LARS
from vinea._optim.rules import SGD as SGD
from vinea._optim.rules import Adam as Adam
from vinea._optim.rules import AdamW as AdamW
from vinea._optim.schedules import cosine_decay as cosine_decay
from vinea._optim.schedules import exponential_decay as exponential_decay
from vinea._optim.schedules import linear_decay as linear_decay
from vinea._optim.schedules import step_decay as step_decay
from vinea._optim.schedules import warmup as warmup

__all__ = [name for name in dir() if not name.startswith("_")]
