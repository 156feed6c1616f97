# Table 4 of the SCL-Fish paper. It needs a GPU, and a short run at these rates learns next to nothing.
model_name_or_path: google-bert/bert-base-uncased
train_corpora: [sclfish/twitter, sclfish/wiki, sclfish/fb-yt]
validation_corpora: [sclfish/stormfront]
test_corpora:
  - sclfish/stormfront
  - sclfish/fox
  - sclfish/twi-fb
  - sclfish/reddit
  - sclfish/convai
  - sclfish/hatecheck
  - sclfish/gab
  - sclfish/yt-reddit

algorithm: scl-fish
learning_rate: 5e-6
meta_learning_rate: 0.05
scl_temperature: 0.05
per_device_train_batch_size: 8
num_train_epochs: 10
max_length: 512

# The paper is silent on these two, which follow its authors' code.
scl_learning_rate: 5e-6
scl_batch_size: 12

# Nor does it name a schedule, so there is none. The dropout is BERT's own.
lr_scheduler_type: constant
warmup_steps: 0
attention_dropout: 0.1
eval_strategy: epoch
