"""
Trains a detector, keeps its best checkpoint and scores the test platforms. It is `sclfish train`, as a script:

    accelerate launch examples/run_scl_fish.py examples/recipes/open.yaml --output_dir runs/open
    accelerate launch examples/run_scl_fish.py --train_file comments.csv --output_dir runs/mine
"""

import sys

from hf_sclfish.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
