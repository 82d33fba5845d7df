"""What every family shares: kernels, the state, steps and blocks contracts, arrays and errors."""
