"""A local entailment model, which says whether a passage supports, contradicts or ignores a statement."""

import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from kgeval_spark.arrays import Floats
from kgeval_spark.errors import KgevalError
from kgeval_spark.identity import digest_of
from kgeval_spark.judging.claims import Claim, Verdict
from kgeval_spark.judging.options import DEFAULT_MODEL
from kgeval_spark.progress import log

_CLAIMS_AT_ONCE = 128
_MAX_TOKENS = 512
_BATCH_TOKENS = {"cpu": 1536}
"""On a processor, larger batches leave its cache."""
_GPU_BATCH_TOKENS = 16_384


class EntailmentJudge:
    needs_evidence = True
    last_failure = "The model gave no number."

    def __init__(self, model: str | None) -> None:
        self.name = self.identity = model or DEFAULT_MODEL
        if (folder := Path(self.name)).is_dir():  # whose weights may be trained further under one name
            files = [
                (f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in folder.iterdir() if f.is_file()
            ]
            self.identity = f"{folder.resolve().name} {digest_of(sorted(files))}"

    def inputs(self, claim: Claim) -> list[str]:
        return [f"{passage} {claim.statement}" for passage in claim.passages]

    def verdicts(self, claims: Sequence[Claim]) -> Iterator[tuple[int, Verdict | None]]:
        """One passage that supports a belief is enough, so the most supportive one speaks for it."""
        # Claims of like length go together, so that little of a batch is padding.
        order = sorted(range(len(claims)), key=lambda i: max(map(len, self.inputs(claims[i]))))
        for start in range(0, len(order), _CLAIMS_AT_ONCE):
            places = order[start : start + _CLAIMS_AT_ONCE]
            logits = self._model.logits(
                [(text, claims[i].statement) for i in places for text in claims[i].passages]
            )
            ends = np.cumsum([len(claims[i].passages) for i in places])
            for place, own in zip(places, np.split(logits, ends[:-1]), strict=True):
                each = [Verdict(*odds) for odds in (own[:, :1] - own[:, 1:]).tolist()]
                yield place, max(each, key=lambda one: one.log_odds) if np.isfinite(own).all() else None

    @cached_property
    def _model(self) -> "_Classifier":
        """It loads only if something is left to judge."""
        return _Classifier(self.name)


class _Classifier:
    def __init__(self, name: str) -> None:
        try:
            import torch  # noqa: PLC0415 - these two are an extra
            import transformers  # noqa: PLC0415
        except ImportError:
            raise KgevalError(
                "A local judge needs PyTorch and Transformers: pip install 'kgeval-spark[judge]'. "
                "A server named with --endpoint needs neither."
            ) from None
        self._torch, self._device = torch, torch.accelerator.current_accelerator(True) or torch.device("cpu")
        log.info("Loading %s on the %s", name, "processor" if self._device.type == "cpu" else "GPU")
        if not sys.stderr.isatty():  # a scheduler's log has no use for them
            transformers.logging.disable_progress_bar()
        safely: dict[str, Any] = {"trust_remote_code": False}
        try:
            config = transformers.AutoConfig.from_pretrained(name, **safely)
            self._columns = _columns_of(name, config.id2label)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, **safely)
            kind = transformers.AutoModelForSequenceClassification
            # Many checkpoints are stored in half precision, which is slow on a processor.
            self._network = kind.from_pretrained(name, dtype="float32", **safely).to(self._device).eval()
        except (OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0][:300]
            raise KgevalError(
                f"The model {name} cannot be loaded. Give a Hugging Face name or a folder. {cause}"
            ) from None

    def logits(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        """Return a row for each passage and statement: entailment, contradiction, and any neutral."""
        most = min(_MAX_TOKENS, self._tokenizer.model_max_length)
        # A passage that spells out a special token, such as </s>, must stay text.
        tokens = self._tokenizer(
            *map(list, zip(*pairs, strict=True)), truncation=True, max_length=most, split_special_tokens=True
        )
        found = np.empty((len(pairs), len(self._columns)))
        budget = _BATCH_TOKENS.get(self._device.type, _GPU_BATCH_TOKENS)
        for batch in _batches([len(one) for one in tokens["input_ids"]], budget):
            own = {name: [values[i] for i in batch] for name, values in tokens.items()}
            with self._torch.inference_mode():
                output = self._network(**self._tokenizer.pad(own, return_tensors="pt").to(self._device))
            found[batch] = output.logits.float().cpu().numpy()[:, self._columns]
        return found


def _columns_of(name: str, labels: dict[int, str]) -> list[int]:
    """Models number their labels in different orders, so only the names can tell."""
    words = {label.lower(): number for number, label in labels.items()}
    found = [
        [n for word, n in words.items() if word.startswith(start)]
        for start in ("entail", "contra", "neutral")
    ]
    if len(labels) == 2 and len(found[0]) == 1:
        return [found[0][0], 1 - found[0][0]]
    if len(labels) != 3 or not all(found):
        raise KgevalError(
            f"{name} is no entailment model: its labels are {', '.join(labels.values())[:200]}. "
            "Serve a chat model, and name it with --endpoint."
        )
    return [numbers[0] for numbers in found]


def _batches(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Yield the places of texts, shortest first, in batches of at most so many tokens with their padding."""
    batch: list[int] = []
    for i in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[i] > budget:
            yield batch
            batch = []
        batch.append(i)
    yield batch
