"""One builder per corpus. The file name is the name that `load_corpus` takes."""
