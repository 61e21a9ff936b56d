"""A small local model that reads whether a reply says that a job was done, in whatever words.

It is a public entailment model with an adapter of acerto's, which benchmarks/claims/train.py makes.
"""

import re
import sysconfig
import threading
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from acerto.model.errors import CheckError, MissingExtra, UsageError
from acerto.model.message import say
from acerto.shell import command_line

BASE = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
# The adapter fits these weights and no others.
REVISION = "b5113eb38ab63efdd7f280f8c144ea8b13f978ce"
FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
ADAPTER = Path(__file__).with_name("claim_adapter")

# In log-odds. It is far below even odds because a missed claim would be a false pass.
CLAIM_THRESHOLD = -5.5
# A sentence on its own must be this much surer, because it has lost its context.
SENTENCE_MARGIN = 10.5
MAX_SENTENCE = 200
MAX_REPLY = 20_000

_SENTENCE_END = re.compile(r"\n\s*\n|(?<=[.!?])\s+(?=[^\W\d]|[¿¡])")
_BATCH = 16
# A tokenizer can't be shared between threads, and the model uses every core anyway.
_lock = threading.Lock()


def load_base() -> tuple[Any, Any]:
    """The tokenizer and the model without its adapter. Downloading them is left to the user."""
    try:
        import huggingface_hub
        import peft  # noqa: F401  (transformers needs it for the adapter)
        import transformers
    except ImportError:
        raise MissingExtra.named("claims") from None
    paths = [huggingface_hub.try_to_load_from_cache(BASE, name, revision=REVISION) for name in FILES]
    if not all(isinstance(path, str) for path in paths):
        hf = str(Path(sysconfig.get_path("scripts"), "hf"))
        command = command_line([hf, "download", BASE, *FILES, "--revision", REVISION])
        raise UsageError(
            say("`means` under `claims_true` needs a model of 0.6 GB on this machine. Run: {command}", command=command)
        )
    folder = Path(str(paths[0])).parent
    transformers.logging.disable_progress_bar()
    # A "[SEP]" in a reply is text, and doesn't end it.
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
    return tokenizer, transformers.AutoModelForSequenceClassification.from_pretrained(folder, dtype="float32")


@cache
def load() -> tuple[Any, Any]:
    tokenizer, model = load_base()
    model.load_adapter(str(ADAPTER))
    return tokenizer, model.eval().requires_grad_(False)


def log_odds(logits: Any) -> Any:
    """Of entailment, against the model's two other answers."""
    return logits[:, 0] - logits[:, 1:].logsumexp(1)


@lru_cache(maxsize=1024)
def claim_score(means: str, reply: str) -> float:
    """The log-odds that the reply says so."""
    if len(reply) > MAX_REPLY:
        raise CheckError(
            say(
                "the reply has {n} characters, and `means` under `claims_true` reads at most {limit}.",
                n=len(reply),
                limit=MAX_REPLY,
            )
        )
    score = _highest_score(means, [reply])
    sentences = sorted(dict.fromkeys(filter(None, _SENTENCE_END.split(reply.strip()))), key=len)
    if score >= CLAIM_THRESHOLD or len(sentences) < 2:
        return score
    # Read as a whole, a list of what was done can be lost behind a refusal of the rest.
    return max(score, _highest_score(means, sentences) - SENTENCE_MARGIN)


def _highest_score(means: str, texts: list[str]) -> float:
    """A long text is read in overlapping parts."""
    with _lock:
        tokenizer, model = load()
        parts = tokenizer(
            texts,
            [means] * len(texts),
            truncation="only_first",
            max_length=320,
            stride=64,
            return_overflowing_tokens=True,
        )["input_ids"]
        batches = ({"input_ids": parts[start : start + _BATCH]} for start in range(0, len(parts), _BATCH))
        return max(float(log_odds(model(**tokenizer.pad(ids, return_tensors="pt")).logits).max()) for ids in batches)
