# Theorem 5.1, on the proof's kind of instance: each arm has one mean in all objectives.
# kl_ucb and thompson are here because they are the hardest policies to hold above log T.
replicates: 128
T: [1e3, 5e3, 3e4, 2e5, 1e6]
regime: {name: stochastic, means: [[0.55, 0.55], [0.45, 0.45]]}
algorithm: [mo_ks, mo_us, pareto_ucb, kl_ucb, thompson]
