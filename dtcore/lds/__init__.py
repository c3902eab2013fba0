"""Linear dynamical systems and their mixtures: inference, EM, HEM and distances."""
