"""The papers' six systems and main ablations, at small size.

    python benchmarks/ablations.py youcook2-stills SCRATCH

The folder holds train/, val/, train.json and val.json. Every row keeps its last epoch, so the validation
videos choose nothing. The command can be stopped and run again.
"""

from pathlib import Path

import cyclopts

import paracap

SMALL = {
    "model.width": 128,
    "model.heads": 4,
    "model.feed_forward": 128,
    "training.epochs": 12,
    "training.batch_size": 16,
    "training.learning_rate": 2e-3,
    "training.min_word_count": 3,
}
ROWS = {
    **{preset: (preset, {}) for preset in ("vanilla", "xl", "xlrg", "mart", "vlcap", "vltint")},
    "vltint, no environment": ("vltint", {"model.environment": "none"}),
    "vltint, no agents": ("vltint", {"model.agents": False}),
    "vltint, no scene words": ("vltint", {"model.scene_words": "none"}),
    "vltint, the detector's words": ("vltint", {"model.scene_words": "detector"}),
    "vltint, no HAM selection": ("vltint", {"model.selection": False}),
    "vltint, gru memory": ("vltint", {"model.memory": "gru"}),
    "vltint, no memory": ("vltint", {"model.memory": "none"}),
    "vltint, no contrastive loss": ("vltint", {"training.contrastive_loss": 0}),
    "vltint, no repetition loss": ("vltint", {"training.repetition_loss": 0}),
}


def main(data: Path, scratch: Path) -> None:
    """Extract, train each row, and print the table as Markdown."""
    store, references = scratch / "store", data / "val.json"
    paracap.extract([data / "train", data / "val"], store)
    print("| System | Parameters | BLEU-4 | ROUGE-L | CIDEr | R@4 |\n|---|---|---|---|---|---|")
    for name, (preset, changes) in ROWS.items():
        run = paracap.train(
            data / "train.json", features=store, output=scratch / name, preset=preset, changes=SMALL | changes
        )
        scores = paracap.evaluate(
            paracap.load(run.folder).caption_features(store, references), references, meteor=False
        )
        cells = [
            "{:.1f} ({:.1f} to {:.1f})".format(getattr(scores, metric), *scores.intervals[metric])
            for metric in ("bleu4", "rouge_l", "cider", "r4")
        ]
        print(f"| {name} | {run.parameters / 1e6:.2f} M | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
