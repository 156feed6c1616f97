# The main table of docs/results.md.
train:
  recipe: cross-platform.yaml
algorithms:
  scl-fish: {}
  erm: {learning_rate: 5e-5, erm_sampling: balanced}
seeds: [0, 1, 2]
