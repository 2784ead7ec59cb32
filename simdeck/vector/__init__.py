"""The Gymnasium vector env that `make_vec` returns, over a pool of workers."""
