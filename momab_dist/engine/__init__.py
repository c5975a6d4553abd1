"""The simulator: one round loop over an environment, a policy's view, an attack and the accounts."""
