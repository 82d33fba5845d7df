"""Support vector machines: kernels, the solver of the dual, and classifiers made of them."""
