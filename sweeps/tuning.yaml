# Were the baselines tuned? Run with: momab tune sweeps/tuning.yaml
K: 5
D: 2
T: 5000
regime: {name: stochastic, front: random, instances: 32}
algorithm:
  - {name: pareto_ucb, alpha: {low: 0.001, high: 4, log: true}}
  - {name: ucb, alpha: {low: 0.001, high: 4, log: true}}
  - pareto_thompson  # it has nothing to tune, and is played beside the winners
objective: stochastic_pareto_regret
