# Theorems 5.5 and 5.6 and Lemma 8.5: Algorithm 4 against the paper's Pareto UCB (alpha = 9σ²).
# Every instance meets the paper's assumption that each other arm dominates the last. The ties are in the
# second objective. `uniform` shows that the tests of the upper bounds can fail.
replicates: 512
T: [100, 500, 3e3, 2e4, 1e5]
regime:
  - {name: stochastic, label: wide gap, noise: gaussian, means: [[0.8, 0.7], [0.3, 0.3]]}
  - {name: stochastic, label: near tie, noise: gaussian, means: [[0.9, 0.32], [0.3, 0.3]]}
  - {name: stochastic, label: tie, noise: gaussian, means: [[0.9, 0.3], [0.3, 0.3]]}
  - name: stochastic
    label: five arms
    noise: gaussian
    means: [[0.9, 0.5], [0.5, 0.9], [0.7, 0.7], [0.6, 0.5], [0.3, 0.3]]
adversary: {name: pareto_ucb_attack, rule: [paper, strict]}
algorithm: {name: pareto_ucb, alpha: 0.09, offset: 0}
include:
  - {algorithm: uniform, replicates: 32}
