# Theorems 4.2 and 4.4 with s = 1, on means that swing and on a trap whose early leaders fall behind.
# Neither gap shrinks with T, so `uniform` has linear regret and fails the test. (On the lower bound's instance
# it would pass.) The swinging means have a wide gap because an order of growth shows only once a policy has
# begun to learn: at a gap of 0.1, MO-KS is still close to `uniform` at the shortest horizon.
replicates: 64
K: 5
D: 2
T: [1e3, 5e3, 3e4, 2e5, 1e6]
regime:
  - {name: constrained, gap: 0.5}
  - &trap {name: adversarial, front_size: 1}
algorithm: [mo_ks, mo_us, uniform]
include:
  - {regime: *trap, algorithm: mo_us, replicates: 1024}  # its runs vary widely
