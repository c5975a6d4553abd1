# What does it cost to fool ape? See where `correct` falls as the attack's budget grows:
#   momab sweep sweeps/fooling_ape.yaml
#   momab summary results/fooling_ape --metric correct --metric attack_cost
T: 1e6
replicates: 256
regime: {name: stochastic, label: three arms, means: [[0.8, 0.5], [0.5, 0.8], [0.35, 0.35]]}
algorithm: ape
adversary: {name: oracle_attack, budget: [0, 10, 30, 100, 300, 1000]}
