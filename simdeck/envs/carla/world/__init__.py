"""The episodes of a batch of towns, as tables that `native` or a server fills, and the kernels over them."""
