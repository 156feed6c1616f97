# Fortuna et al.'s matrix on the 23 tasks of their Table 4, with their settings. It needs a GPU, and has not been run.
keep_shared: true
models:
  svm: {folds: 10}
  # From https://fasttext.cc/docs/en/english-vectors.html. The paper does not say which of those files it used.
  fasttext: {vectors: wiki-news-300d-1M.vec, dim: 300, buckets: 2000000}
  bert:
    model_name_or_path: google-bert/bert-large-uncased
    learning_rate: 2e-5
    per_device_train_batch_size: 32
    num_train_epochs: 3
    attention_dropout: 0.1
  albert:
    model_name_or_path: albert/albert-xxlarge-v2
    learning_rate: 1e-5
    per_device_train_batch_size: 32
    num_train_epochs: 3
    attention_dropout: 0.1
