"""Sets labelled for sarcasm and for abuse."""

from senlight_affect.labels import MODES, SUBTEXTS
from senlight_affect.messages import Message
from senlight_corpora.examples import Example, Labels, Splits, empty_splits, one_of, split_of
from senlight_corpora.public import FILES

CONVABUSE_TURNS = (("prev_agent", "assistant"), ("prev_user", "user"), ("agent", "assistant"))


def isarcasmeval() -> Splits:
    """Task A. It has no dev split, so a fifth of its training tweets serve as one."""
    splits = empty_splits()
    for row in FILES["isarcasmeval/train.En.csv"].rows():
        if text := row["tweet"].strip():
            splits["train" if split_of(text) == "train" else "dev"].append(_tweet(text, row["sarcastic"] == "1"))
    test_rows = FILES["isarcasmeval/task_A_En_test.csv"].rows()
    return splits | {"test": [_tweet(row["text"], row["sarcastic"] == "1") for row in test_rows]}


def _tweet(text: str, sarcastic: bool) -> Example:
    subtext = one_of("sarcastic") if sarcastic else one_of(*SUBTEXTS) - {"sarcastic"}
    return Example(text, Labels(classes={"subtext": subtext}, flags={"suppressed": float(sarcastic)}))


def convabuse() -> Splits:
    """`directed_at_me` is the share of annotators who saw abuse aimed at the bot, so its few warm turns count as no."""
    splits = empty_splits()
    for split, name in (("train", "train"), ("dev", "valid"), ("test", "test")):
        for row in FILES[f"convabuse/ConvAbuseEMNLP{name}.csv"].rows():
            cells = [cell for column, cell in row.items() if column.endswith("_target.system") and cell]
            # An annotator who saw a turn twice has two votes in one cell.
            votes = [float(vote) for cell in cells for vote in cell.split(",")]
            if not row["user"].strip():
                continue
            share = sum(votes) / len(votes)
            modes = {"mode": one_of("boundary") if share > 0.5 else one_of(*MODES) - {"boundary"}}
            history = tuple(
                Message.model_validate({"role": role, "message": row[column]})
                for column, role in CONVABUSE_TURNS
                if row[column].strip("_ \n")
            )
            labels = Labels(classes=modes if share != 0.5 else {}, flags={"directed_at_me": share})
            splits[split].append(Example(row["user"], labels, history, row["conv_id"]))
    return splits
