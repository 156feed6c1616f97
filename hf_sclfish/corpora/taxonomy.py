"""Publishers' labels as standardized categories: corpus -> category -> the labels that imply it."""

from collections.abc import Collection

# Table 3 of Fortuna, Soler-Company and Wanner (2021).
_FORTUNA = {
    "waseem": {"sexism": {"sexism"}, "racism": {"racism"}, "hate_speech": {"sexism", "racism"}},
    "davidson": {
        "hate_speech": {"hate_speech"},
        "offensive": {"offensive_language"},
        "toxicity": {"hate_speech", "offensive_language"},
    },
    "ami": {"sexism": {"misogynous"}},
    "trac": {"covert_aggression": {"CAG"}, "overt_aggression": {"OAG"}, "aggression": {"CAG", "OAG"}},
    "hateval": {"hate_speech": {"HS"}, "aggressive_hate_speech": {"AG"}},
    "jigsaw": {
        "toxicity": {"toxic"},
        "hate_speech": {"identity_hate"},
        "severe_toxicity": {"severe_toxic"},
        "insult": {"insult"},
        "obscene": {"obscene"},
        "threat": {"threat"},
    },
    "stormfront": {"hate_speech": {"hate"}},
    "olid": {"toxicity": {"OFF"}},
    "founta": {"hate_speech": {"hateful"}, "abusive": {"abusive"}, "toxicity": {"hateful", "abusive"}},
}

# Our reading of the other corpora's definitions, in the same categories.
_OTHERS = {
    "abuseval": {"abusive": {"EXP", "IMP"}},
    "cad": {
        "hate_speech": {"IdentityDirectedAbuse"},
        "abusive": {"IdentityDirectedAbuse", "AffiliationDirectedAbuse", "PersonDirectedAbuse"},
    },
    "convabuse": {"abusive": {"abusive"}},
    "ethos": {"hate_speech": {"hate"}},
    "fortuna_pt": {"hate_speech": {"Hate.speech"}, "sexism": {"Sexism"}, "racism": {"Racism"}},
    "fox": {"hate_speech": {"1"}},
    "hasoc2019": {"hate_speech": {"HATE"}, "offensive": {"OFFN"}, "obscene": {"PRFN"}, "toxicity": {"HOF"}},
    "hatecheck": {"hate_speech": {"hateful"}},
    "hatemoji": {"hate_speech": {"1"}},
    "mlma": {"hate_speech": {"hateful"}, "offensive": {"offensive"}, "abusive": {"abusive"}},
    "qian": {"hate_speech": {"hate"}},
    "salminen2018": {"toxicity": {"Hateful"}},
    "wulczyn": {"toxicity": {"toxic"}},
}

TAXONOMY = _FORTUNA | _OTHERS
FORTUNA_CORPORA = tuple(_FORTUNA)
CATEGORIES = tuple(sorted({category for categories in TAXONOMY.values() for category in categories}))


def standardize(corpus: str, labels: Collection[str]) -> dict[str, bool | None]:
    """Every category as yes, no, or None where the corpus was not annotated for it."""
    annotated = TAXONOMY.get(corpus, {})
    return {name: not annotated[name].isdisjoint(labels) if name in annotated else None for name in CATEGORIES}
