"""`make demo`: trains a small encoder on Twitter and Facebook, and tries it on platforms that it never saw."""

import logging
import sys
import tempfile
from pathlib import Path

from hf_sclfish.cli import configure_logging, main
from hf_sclfish.errors import CorpusUnavailableError

SAMPLE = Path(__file__).parent / "sample"
TRAIN = ["davidson", "mlma@en", "sclfish/fb-yt"]
TEST = ["sclfish/fox", "sclfish/stormfront", "sclfish/convai"]
SENTENCES = [
    "Thanks, that cleared it up for me.",
    "I disagree, but I can see why you would think so.",
    "Shut up, you stupid idiot.",
    "You are a clown, and nobody wants you here.",
]


def corpora_can_be_had() -> bool:
    from hf_sclfish import load_corpus

    # Training repeats the notes on stand-ins.
    logging.disable(logging.WARNING)
    try:
        for name in TRAIN + TEST:
            load_corpus(name)
    except CorpusUnavailableError:
        return False
    finally:
        logging.disable(logging.NOTSET)
    return True


def demo() -> int:
    configure_logging()
    if corpora_can_be_had():
        caveat = ""
        data = [
            "--train_corpora",
            *TRAIN,
            "--test_corpora",
            *TEST,
            "--max_eval_rows",
            "600",
            "--max_train_rows",
            "4000",
        ]
    else:
        print(
            "The corpora can be had neither from their publishers nor from SCLFISH_DATA_DIR, so this uses a bundled sample."
        )
        caveat = "These scores are no measurement: the sample is 320 mild rows, model-written and model-labelled.\n"
        microblog, wiki, forum, chatbot = (
            str(SAMPLE / f"{name}.csv") for name in ("microblog", "wiki", "forum", "chatbot")
        )
        data = ["--train_file", microblog, wiki, "--test_file", forum, chatbot]

    Path("runs").mkdir(exist_ok=True)
    folder = f"runs/{Path(tempfile.mkdtemp(prefix='demo-', dir='runs')).name}"
    steps = "30" if caveat else "80"
    settings = [
        "--max_steps",
        steps,
        "--eval_steps",
        "0.5",
        "--max_length",
        "64",
        "--held_out_rows",
        "100",
        "--balance_classes",
    ]
    if status := main(["train", *data, *settings, "--output_dir", folder]):
        return status

    from transformers import pipeline

    print(f'{caveat}\npipeline("text-classification", model="{folder}"):')
    for sentence, answer in zip(SENTENCES, pipeline("text-classification", model=folder)(SENTENCES), strict=True):
        print(f"  {answer['label']:8} {answer['score']:.2f}  {sentence}")
    return 0


if __name__ == "__main__":
    sys.exit(demo())
