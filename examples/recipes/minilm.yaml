# 12,000 texts from Twitter, Wikipedia and Facebook. docs/training.md has the result.
# waseem, olid, hateval and jigsaw have no open download, so it needs --data_dir.
model_name_or_path: sentence-transformers/all-MiniLM-L6-v2
train_corpora: [davidson, waseem, olid, hateval@en, mlma@en, jigsaw, sclfish/fb-yt]
test_corpora: [sclfish/fox, sclfish/stormfront, sclfish/convai]

algorithm: scl-fish
learning_rate: 4e-4
meta_learning_rate: 0.25
scl_learning_rate: 4e-5
per_device_train_batch_size: 16
max_steps: 250
eval_steps: 125
log_gradient_cosine: true
