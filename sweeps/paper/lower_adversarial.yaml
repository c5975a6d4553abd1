# Theorems 5.3 and 5.4: one draw copied to every objective, and one arm ahead by sqrt(K/T).
replicates: 128
K: 16
D: 2
T: [1e3, 5e3, 3e4, 2e5, 1e6]
regime: {name: lower_bound, c: 1}
algorithm: [mo_ks, mo_us, pareto_ucb, moss, thompson]
