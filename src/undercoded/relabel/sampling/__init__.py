"""Mode search and Hamiltonian Monte Carlo for any family's posterior."""
