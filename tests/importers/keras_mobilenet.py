"""Converts Keras's MobileNetV2. Keras picks its backend on import, so this has a process of its own."""

import sys
from pathlib import Path

import keras
import numpy as np

import vinea as vn


def main(folder, *backends):
    keras.utils.set_random_seed(0)
    model = keras.applications.MobileNetV2(weights=None)
    images = np.random.default_rng(0).uniform(-1, 1, (3, 224, 224, 3)).astype(np.float32)
    # With fresh statistics the signal dies out, and every image gives the same answer.
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(images, training=True)
    wanted = keras.ops.convert_to_numpy(model(images))
    assert np.abs(wanted[0] - wanted[1]).max() > 0.01 * wanted.max()

    program = vn.export(model, (images[:2],), dynamic_shapes=({0: vn.Dim("batch")},))
    for backend in backends:
        difference = np.abs(vn.to_numpy(program.to(backend)(images)) - wanted).max() / wanted.max()
        print(backend, difference)
        assert difference < 5e-5
    program.save(Path(folder) / "mobilenet.vinea")
    np.save(Path(folder) / "mobilenet.npy", images[:1])


if __name__ == "__main__":
    main(*sys.argv[1:])
