# Which policy survives corruption, and which survives change? docs/robustness.md shows the answer.
T: 2e5
replicates: 64
algorithm:
  - ucb
  - {name: ucb, corruption: 1000}
  - {name: barbar, scale: 4}
  - tsallis_inf
  - sw_ucb
  - discounted_ucb
  - exp3s

regime: {name: stochastic, means: [0.7, 0.5, 0.4, 0.3], label: fixed means}
adversary:
  - none
  - {name: flip, budget: 1000}

include:
  - adversary: none
    regime:
      name: adversarial
      label: a poor arm turns best
      means: [[[0.7], [0.5], [0.4], [0.3]], [[0.7], [0.5], [0.4], [0.95]]]
      breaks: [0.5]
