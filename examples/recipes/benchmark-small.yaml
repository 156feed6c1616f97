# The shape of the paper's experiments at a size for two cores: 2,880 texts a run, and sampled test sets.
train:
  recipe: paper.yaml
  model_name_or_path: sentence-transformers/all-MiniLM-L6-v2
  learning_rate: 2e-4
  meta_learning_rate: 0.5
  scl_learning_rate: 2e-5
  scl_batch_size: 16
  per_device_train_batch_size: 16
  max_steps: 60
  max_length: 128
  lr_scheduler_type: linear
  warmup_steps: 0.06
  attention_dropout: 0
  eval_strategy: steps
  eval_steps: 30
  logging_steps: 10
  log_gradient_cosine: true
  erm_sampling: balanced
  max_eval_rows: 400
algorithms:
  # Fish keeps half of each inner step, so ERM at half the rate moves as far.
  erm: {learning_rate: 1e-4}
  scl-erm: {learning_rate: 1e-4}
  fish: {}
  scl-fish: {}
seeds: [0]
selection: validation
in_platform: [sclfish/fb-yt, sclfish/twitter, sclfish/wiki]

finetune:
  corpora: [olid, abuseval]
  start_from: [base, scl-fish]
  train: {learning_rate: 1e-4, per_device_train_batch_size: 32, max_steps: 60, max_length: 100, eval_steps: 30, held_out_rows: 300}
