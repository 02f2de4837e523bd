"""Testing and timing the CUDA back end, with a GPU and without."""
