# Needs only open downloads: Twitter, Wikipedia and Facebook, tested on four other platforms.
model_name_or_path: sentence-transformers/all-MiniLM-L6-v2
train_corpora: [davidson, mlma@en, wulczyn, sclfish/fb-yt]
test_corpora: [sclfish/fox, sclfish/stormfront, sclfish/convai, sclfish/hatecheck]

algorithm: scl-fish
# Over 80% of these tweets are abusive, and about 10% of the Wikipedia comments.
balance_classes: true
max_steps: 250
