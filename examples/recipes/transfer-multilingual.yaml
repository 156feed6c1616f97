# Table 9 of Fortuna et al. at a size for two cores. They used google-bert/bert-base-multilingual-cased on every row.
tasks:
  - fortuna/ami-sexism
  - fortuna/waseem-sexism
  - fortuna/ami-it-sexism
  - fortuna/ami-es-sexism
  - fortuna/fortuna_pt-sexism
max_train_rows: 1000
max_test_rows: 400
models:
  multilingual-minilm:
    model_name_or_path: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    per_device_train_batch_size: 24
    max_length: 64
    balance_classes: true
    save_strategy: "no"
