# The folds that settings are chosen on: training corpora only. To try a setting, add a system that overrides it.
train:
  recipe: cross-platform.yaml
  abusive_bias: 0
  max_eval_rows: 700
algorithms:
  scl-fish: {scl_batch_size: 32}
  erm: {learning_rate: 5e-5, erm_sampling: balanced}
selection: leave-one-out
folds:
  - [sclfish/fb-yt, waseem, olid]
  - [jigsaw, "hateval@en:validation"]
