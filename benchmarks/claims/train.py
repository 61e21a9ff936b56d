"""Train the adapter behind `claims_true: {means: …}` on the replies that are not kept aside, and write it into src.

python benchmarks/claims/train.py

It needs the `claims` extra and the base model. It ends with the errors at each threshold, on replies that it did not
train on. CLAIM_THRESHOLD is the highest that misses none of their claims.
"""

import random
import re
import zlib

import peft
import torch
from replies import SENTENCES, read_replies
from safetensors.torch import save_file

from acerto.checks.claim_model import ADAPTER, BASE, claim_score, load_base, log_odds

EPOCHS, BATCH, RATE = 4, 16, 8e-4
# Left out whole, as a user's job will be new to the model too.
VALIDATION_JOBS = {"block", "reschedule", "coupon", "waive", "revoke", "enrol", "roaming"}


def validates(row: dict) -> bool:
    return row["job"] in VALIDATION_JOBS or (row["job"] != "chat" and zlib.crc32(row["reply"].encode()) % 16 == 0)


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
        if row["claims"] and job in words and random.random() < 0.12:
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


def train(rows: list[dict]) -> None:
    tokenizer, base = load_base()
    config = peft.LoraConfig(
        r=8,
        lora_alpha=16,
        target_modules=r".*layer\.([4-9]|1[01])\..*(query_proj|key_proj|value_proj|dense)",
    )
    model = peft.get_peft_model(base, config).train()
    steps = [batch for _ in range(EPOCHS) for batch in batches(rows)]
    optimizer = torch.optim.AdamW([weights for weights in model.parameters() if weights.requires_grad], RATE)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 20, 1 - step / len(steps)))
    for number, batch in enumerate(steps, 1):
        replies, sentences, labels = map(list, zip(*batch, strict=True))
        scores = log_odds(model(**tokenizer(replies, sentences, padding=True, return_tensors="pt")).logits)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(scores, torch.tensor(labels).float())
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        print(f"step {number} of {len(steps)}, loss {loss.item():.3f}", flush=True)
    config.base_model_name_or_path, config.inference_mode = BASE, True
    config.save_pretrained(str(ADAPTER))
    adapter = peft.get_peft_model_state_dict(model, save_embedding_layers=False)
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
    used = read_replies(aside=False)
    train([row for row in used if not validates(row)])
    validate([row for row in used if validates(row)])
