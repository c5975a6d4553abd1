# On which instance is ege most often wrong? `min_gap` keeps the dominated arms away from the front.
#   momab search sweeps/ege_worst_case.yaml
K: 5
D: 2
T: 500
algorithm: ege
space: {name: stochastic, min_gap: 0.1}
objective: correct
