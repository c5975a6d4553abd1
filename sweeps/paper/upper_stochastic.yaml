# Theorems 4.2 and 4.4 with s = 0. One arm is best in both objectives: on a wider front, a policy that
# follows one objective has no Pareto regret to measure. At the tie, another arm equals it in the objective
# that the policies follow, which Remark 4.5 allows. `uniform` shows that the test can fail.
replicates: 64
T: [1e4, 5e4, 3e5, 2e6, 1e7]
regime: {name: stochastic, label: one best arm, means: [[0.8, 0.8], [0.3, 0.3], [0.2, 0.2]]}
algorithm: [mo_ks, mo_us, uniform]
include:
  - replicates: 256
    T: [1e3, 5e3, 3e4, 2e5, 1e6]
    regime: {name: stochastic, label: tie, means: [[0.8, 0.8], [0.8, 0.3], [0.3, 0.3]]}
    algorithm: [mo_ks, uniform]
