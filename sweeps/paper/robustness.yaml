# Remark 5.9: the paper's policies under Algorithm 4. Both clip what they are shown to [0, 1], which discards
# most of the attack, so it is also run within that range. Algorithm 3, which sees the pull, is tried too.
# The ten arms are those of the README's figure. `uniform` shows that the test can fail.
replicates: 64
K: 10
D: 2
T: [1e3, 5e3, 3e4, 2e5, 1e6]
regime:
  - {name: stochastic, label: two arms, noise: gaussian, means: [[0.8, 0.7], [0.3, 0.3]]}
  - {name: stochastic, label: ten arms}
adversary:
  - {name: pareto_ucb_attack, bounded: [false, true]}
  - ucb_attack
algorithm: [mo_ks, mo_us, uniform]
exclude:
  - {regime: ten arms, adversary: ucb_attack}
