# Theorems 5.7 and 5.8. With η = 0.05 their γ = σ·sqrt(2 ln(4D/η)) is 0.0797, so the gap of 0.4 just meets
# Assumption 4, which asks for 5γ.
replicates: 256
T: [1e3, 5e3, 3e4, 2e5, 1e6]
regime: {name: stochastic, noise: gaussian, sigma: 0.025, means: [[0.8, 0.7], [0.3, 0.3]]}
adversary: pareto_ucb_attack
algorithm: {name: pareto_ucb, alpha: 0.005625, offset: 0}
