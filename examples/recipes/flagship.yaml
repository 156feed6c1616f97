# The model to deploy, which `make model` trains. See docs/results.md.
model_name_or_path: sentence-transformers/all-MiniLM-L6-v2
# The English corpora, but not hatecheck (the test), abuseval (olid again) or hatemoji (it lowered left-out scores).
train_corpora:
  - davidson
  - waseem
  - olid
  - hateval@en
  - mlma@en
  - ami@en
  - founta
  - jigsaw
  - wulczyn
  - sclfish/fb-yt
  - cad
  - convabuse
  - ethos
  - fox
  - stormfront
  - hasoc2019@en
  - qian
skip_unavailable: true
abusive_only: [waseem, hateval, ami]
test_corpora: [sclfish/hatecheck]
max_eval_rows: 4000

algorithm: scl-fish
learning_rate: 1e-4
meta_learning_rate: 0.5
domains_per_step: 3
scl_batch_size: 48
balance_classes: true
abusive_bias: -0.25
max_length: 64
max_steps: 100
held_out_rows: 0
