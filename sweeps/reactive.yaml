# Can an adversary that reacts to the pulls hurt more than the worst case of sweeps/worst_case.yaml?
# The regime always pays 1, so `factors` is a table of rewards, with a row for the arm pulled most or last.
#   momab search sweeps/reactive.yaml
T: 4000
algorithm: [ucb, pareto_ucb, mo_us]
adversary: {name: reactive, follows: [most, last]}
space:
  name: parameters
  regime: {name: stochastic, means: [[1, 1], [1, 1], [1, 1]]}
  parameters: {adversary.factors: [0, 1]}
trials: 1200
