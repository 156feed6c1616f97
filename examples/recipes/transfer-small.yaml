# Encoders at a size for two cores: one task of each corpus, sampled.
tasks:
  - fortuna/waseem-hate
  - fortuna/davidson-toxicity
  - fortuna/ami-sexism
  - fortuna/trac-aggression
  - fortuna/hateval-hate
  - fortuna/jigsaw-toxicity
  - fortuna/stormfront-hate
  - fortuna/olid-toxicity
  - fortuna/founta-toxicity
max_train_rows: 1400
max_test_rows: 200
models:
  minilm:
    model_name_or_path: sentence-transformers/all-MiniLM-L6-v2
    per_device_train_batch_size: 16
    max_length: 64
    balance_classes: true
    save_strategy: "no"
    leave_out: [davidson-toxicity, olid-toxicity, stormfront-hate]
  bert: {train_on: [olid-toxicity], max_train_rows: 640, learning_rate: 5e-5, max_length: 64, balance_classes: true, save_strategy: "no"}
  albert: {train_on: [olid-toxicity], max_train_rows: 640, learning_rate: 3e-5, max_length: 64, balance_classes: true, save_strategy: "no"}
