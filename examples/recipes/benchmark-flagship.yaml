# The flagship on platforms that it never saw. ethos is partly from Reddit, so those two are left out together.
train:
  recipe: flagship.yaml
algorithms: [scl-fish]
selection: leave-one-out
folds:
  - [sclfish/stormfront, sclfish/convai]
  - [sclfish/fox, sclfish/twi-fb]
  - [sclfish/reddit, sclfish/yt-reddit]
