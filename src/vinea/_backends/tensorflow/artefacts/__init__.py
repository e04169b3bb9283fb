"""SavedModels and TensorFlow Lite models: one graph for every size, with the sizes as tensors."""
