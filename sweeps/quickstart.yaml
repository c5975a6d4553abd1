# The paper's algorithms and their baselines, left alone and under both attacks: 2.5 billion rounds.
# `momab list` shows every component and its parameters, and docs/sweeps.md every key.
seed: 0
replicates: 64
K: [5, 10]
D: [2, 3]
T: [1e4, 1e5]
regime:
  - {name: stochastic, front_size: 1}  # one arm is best in every objective
  - stochastic  # half the arms are on the front, so pareto_regret is often 0
  - {name: adversarial, front_size: 1}
adversary:  # with `bounded`, an attack keeps rewards in [0, 1], so a policy gains nothing by clipping them
  - none
  - pareto_ucb_attack
  - {name: pareto_ucb_attack, bounded: true, label: bounded pareto attack}
  - ucb_attack
  - {name: ucb_attack, bounded: true, label: bounded ucb attack}
algorithm: [mo_ks, mo_us, pareto_ucb, ucb, exp3p, uniform]
