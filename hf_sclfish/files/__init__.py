"""The one reader and the one writer of users' files. Nothing here imports torch or datasets."""
