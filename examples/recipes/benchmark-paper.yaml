# The SCL-Fish paper's Tables 2, 3, 6 and 7 at its own size. It needs days of a GPU, and has not been run.
train:
  recipe: paper.yaml
algorithms: [erm, scl-erm, fish, scl-fish]
seeds: [0, 1, 2]
selection: validation
in_platform: [sclfish/fb-yt, sclfish/twitter, sclfish/wiki]

published:
  HateXplain:
    model: Hate-speech-CNERG/bert-base-uncased-hatexplain
    abusive_model_labels: [hate speech, offensive]
  # GroNLP/hateBERT has no classifier. Add the folder of one of its fine-tuned releases here:
  # HateBERT: {model: FOLDER, abusive_model_labels: [LABEL_1]}

finetune:
  corpora: [olid, abuseval]
  start_from: {base: null, HateBERT: GroNLP/hateBERT, scl-fish: null}
  train: {learning_rate: 1e-5, per_device_train_batch_size: 32, num_train_epochs: 5, max_length: 100}
