"""The field's corpora and users' labelled files, under one schema."""
