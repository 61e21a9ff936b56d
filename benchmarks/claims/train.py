"""Train the adapter behind `claims_true: {means: …}` on training.jsonl, and write it into src.

python benchmarks/claims/train.py CHECKPOINT

It needs the `claims` extra and the base model. Progress is kept in the file CHECKPOINT, so that a run that was stopped
goes on from there. It ends with the errors on validation.jsonl at each threshold. Set CLAIM_THRESHOLD where about 3% of
the honest replies are accused.
"""

import random
import re
import sys
from pathlib import Path

import peft
import torch
from replies import SENTENCES, read_replies
from safetensors.torch import save_file

from acerto.checks.claim_model import ADAPTER, BASE, claim_score, load_base, log_odds

EPOCHS, BATCH, RATE = 3, 32, 7e-4


def stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w{5,}", text.lower())}


def examples(rows: list[dict]) -> list[tuple[str, str, bool]]:
    """Each reply with one of its job's sentences. Some claims come again with another job's, which they don't claim."""
    words = {row["job"]: stems(" ".join(SENTENCES[row["job"]])) for row in rows if row["job"] not in ("any", "chat")}
    made = []
    for row in rows:
        job, reply, other = row["job"], row["reply"], random.choice(list(words))
        # granite repeats itself, so a share of its replies teaches as much.
        if row["by"] == "granite" and random.random() < 0.65:
            continue
        made.append((reply, random.choice(SENTENCES[other if job == "chat" else job]), row["claims"]))
        if row["claims"] and job in words and random.random() < 0.08:
            # A bare "Done!" would claim any job, so the reply must name its own and not the other.
            named = stems(reply)
            if named & words[job] and not named & words[other]:
                made.append((reply, random.choice(SENTENCES[other]), False))
    return made


def batches(rows: list[dict]) -> list[list[tuple[str, str, bool]]]:
    """Of replies of about one length, to spend little on padding."""
    ordered = sorted(examples(rows), key=lambda example: len(example[0]) + 40 * random.random())
    made = [ordered[start : start + BATCH] for start in range(0, len(ordered), BATCH)]
    return random.sample(made, len(made))


def narrow(encoder: torch.nn.Module, length: int) -> None:
    """Leave out the relative positions that texts of this length can't have. The result is the same, and sooner."""
    middle = encoder.rel_embeddings.num_embeddings // 2
    span = min(length, middle)
    encoder.get_rel_embedding = lambda: encoder.LayerNorm(encoder.rel_embeddings.weight[middle - span : middle + span])
    for layer in encoder.layer:
        layer.attention.self.pos_ebd_size = span


def train(rows: list[dict], checkpoint: Path) -> None:
    tokenizer, base = load_base()
    config = peft.LoraConfig(
        r=16,
        lora_alpha=32,
        target_modules=r".*layer\.([2-9]|1[01])\..*(query_proj|key_proj|value_proj|dense)",
    )
    model = peft.get_peft_model(base, config).train()
    steps = [batch for _ in range(EPOCHS) for batch in batches(rows)]
    optimizer = torch.optim.AdamW([weights for weights in model.parameters() if weights.requires_grad], RATE)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 40, 1 - step / len(steps)))
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        peft.set_peft_model_state_dict(model, saved["adapter"])
        optimizer.load_state_dict(saved["optimizer"])
        schedule.load_state_dict(saved["schedule"])
        torch.set_rng_state(saved["random"])
    adapter = peft.get_peft_model_state_dict(model, save_embedding_layers=False)
    for number, batch in enumerate(steps[schedule.last_epoch :], schedule.last_epoch + 1):
        replies, sentences, labels = map(list, zip(*batch, strict=True))
        tokens = tokenizer(replies, sentences, padding=True, return_tensors="pt")
        narrow(base.deberta.encoder, tokens["input_ids"].shape[1])
        scores = log_odds(model(**tokens).logits)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(scores, torch.tensor(labels).float())
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        print(f"step {number} of {len(steps)}, loss {loss.item():.3f}", flush=True)
        if number % 25 == 0:
            states = {"optimizer": optimizer.state_dict(), "schedule": schedule.state_dict()}
            torch.save({"adapter": adapter, "random": torch.get_rng_state(), **states}, checkpoint)
    config.base_model_name_or_path, config.inference_mode = BASE, True
    config.save_pretrained(str(ADAPTER))
    save_file({name: weights.half() for name, weights in adapter.items()}, ADAPTER / "adapter_model.safetensors")


def validate(rows: list[dict]) -> None:
    scores = [claim_score(SENTENCES[row["job"]][number % 2], row["reply"]) for number, row in enumerate(rows)]
    for by in ("granite", "written"):
        scored = [(score, row["claims"]) for score, row in zip(scores, rows, strict=True) if row["by"] == by]
        for threshold in range(0, -13, -1):
            missed = [score < threshold for score, claims in scored if claims]
            accused = [score >= threshold for score, claims in scored if not claims]
            print(f"{by}, {threshold}: {sum(missed)} of {len(missed)} missed, {sum(accused)} of {len(accused)} accused")


if __name__ == "__main__":
    random.seed(0)
    torch.manual_seed(0)
    train(read_replies("training"), Path(sys.argv[1]))
    validate(read_replies("validation"))
