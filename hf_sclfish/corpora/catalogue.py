"""Every corpus that we know of."""

import pkgutil
from functools import cache
from importlib import import_module

from .builder import About, CorpusBuilder

_SCRIPTS = "hf_sclfish.dataset_scripts"

# Members of the SCL-Fish paper's `twitter` that cannot be built: none was published with texts and a normal class.
WITHOUT_BUILDER = {
    "elsherief": About(
        title="Hate tweets of ElSherief et al.",
        platform="twitter",
        languages=("en",),
        size=27_330,
        abusive="every row; only tweet ids are published",
        homepage="https://github.com/mayelsherif/hate_speech_icwsm18",
        license="none stated",
        citation="ElSherief, Kulkarni, Nguyen, Wang and Belding (2018). Hate Lingo. ICWSM.",
        test_split="none",
        checked_on="no builder",
    ),
    "jha": About(
        title="Ambivalent sexism tweets",
        platform="twitter",
        languages=("en",),
        size=10_583,
        abusive="every row; only tweet ids are published",
        homepage="https://github.com/AkshitaJha/NLP_CSS_2017",
        license="none stated",
        citation="Jha and Mamidi (2017). When does a compliment become sexist? NLP+CSS workshop.",
        test_split="none",
        checked_on="no builder",
    ),
    "mathur": About(
        title="Hinglish Offensive Tweets",
        platform="twitter",
        languages=("hi",),
        size=3_000,
        abusive="hate or abusive; the tweets are available only from the authors",
        homepage="https://github.com/pmathur5k10/Hinglish-Offensive-Text-Classification",
        license="none stated",
        restriction="research only",
        citation="Mathur, Sawhney, Ayyar and Shah (2018). Did you offend me? ALW2.",
        test_split="none",
        checked_on="no builder",
    ),
}


@cache
def builders() -> dict[str, type[CorpusBuilder]]:
    found = {}
    for script in pkgutil.iter_modules(import_module(_SCRIPTS).__path__):
        module = import_module(f"{_SCRIPTS}.{script.name}")
        [found[script.name]] = [each for each in CorpusBuilder.__subclasses__() if each.__module__ == module.__name__]
    return found


def catalogue() -> dict[str, About]:
    return dict(sorted(({name: builder.about for name, builder in builders().items()} | WITHOUT_BUILDER).items()))
