"""PyTorch as a source: `torch.export` captures a graph, and tables turn its operators into Vinea's."""

from vinea._importers.torch.source import TorchSource

__all__ = ["TorchSource"]
