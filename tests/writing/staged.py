"""Loaders for the formats that are built with symbolic sizes, as their users would write them."""

from tests.writing.isolation import run_isolated

FORMATS = {"stablehlo": "jax", "pt2": "torch", "paddle": "paddle"}

#: Each gives a function from a list of inputs to the outputs. Paddle's are a dict by name.
LOADERS = {
    "stablehlo": """
        import jax
        from jax import export

        def load(path):
            with open(path, "rb") as file:
                call = export.deserialize(bytearray(file.read())).call
            return lambda inputs: jax.tree.map(np.asarray, call(*inputs))
    """,
    "pt2": """
        import torch
        from torch.utils._pytree import tree_map_only

        def load(path):
            module = torch.export.load(path).module()
            return lambda inputs: tree_map_only(
                torch.Tensor, lambda x: x.detach().numpy(), module(*map(torch.from_numpy, inputs))
            )
    """,
    "paddle": """
        from paddle import inference

        def load(path):
            config = inference.Config(f"{path}/model.json", f"{path}/model.pdiparams")
            config.disable_glog_info()
            predictor = inference.create_predictor(config)

            def call(inputs):
                for name, array in zip(predictor.get_input_names(), inputs, strict=True):
                    predictor.get_input_handle(name).copy_from_cpu(array)
                predictor.run()
                names = predictor.get_output_names()
                return {name: predictor.get_output_handle(name).copy_to_cpu() for name in names}

            return call
    """,
}


def run_written(format, jobs):
    return run_isolated(LOADERS[format], jobs, with_torch=format == "pt2")
