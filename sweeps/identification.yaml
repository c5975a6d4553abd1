# How many pulls does it take to name the front, and how often is it right? docs/identification.md explains.
regime:
  name: stochastic
  label: six arms
  means: [[0.8, 0.3], [0.3, 0.8], [0.55, 0.55], [0.45, 0.4], [0.2, 0.65], [0.65, 0.15]]
replicates: 512

T: 1e6  # a cap for these two, which stop when they are sure
algorithm:
  - {name: ape, delta: [0.1, 0.01, 1e-4, 1e-8]}
  - {name: pareto_elimination, delta: [0.1, 0.01, 1e-4, 1e-8]}

include:
  - T: [250, 500, 1000, 2000]  # a budget for these
    algorithm: [ege, {name: ege, schedule: halving}, round_robin, pareto_ucb]
