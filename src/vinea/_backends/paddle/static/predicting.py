"""A script that runs an inference model with Paddle's default settings. It does not import Vinea."""

import os
import pickle
import sys


def main(graph: str, weights: str) -> None:
    """Answer each pickled list of inputs on standard input with a list of outputs."""
    # Before Paddle is imported, since it prints.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    import paddle
    from paddle import inference

    config = inference.Config(graph, weights)
    config.disable_glog_info()
    predictor = inference.create_predictor(config)
    while True:
        inputs = [paddle.to_tensor(array) for array in pickle.load(sys.stdin.buffer)]
        pickle.dump([x.numpy() for x in predictor.run(inputs)], replies)
        replies.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
