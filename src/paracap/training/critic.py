"""Self-critical training: sample sentences, and favour those whose CIDEr beats their siblings'."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import pad

from paracap.decoding.options import DecodingOptions
from paracap.decoding.paragraphs import ParagraphWriter
from paracap.decoding.session import Prepared
from paracap.metrics import cider_scores
from paracap.model.inputs import PAD, Captions
from paracap.model.network import Network
from paracap.training.batches import Batch

SAMPLES = 4


def _sample(scores: Tensor, tokens: Tensor) -> None:
    """With Gumbel noise, the best token is a draw from the distribution. The rare ones are left out."""
    best = scores.topk(min(64, scores.shape[1]))
    noisy = best.values - torch.empty_like(best.values).exponential_().log()
    scores.fill_(-torch.inf).scatter_(1, best.indices, noisy)


def with_samples(batch: Batch, network: Network) -> Batch:
    """The batch, followed by sampled sentences for its opening events that have several captions."""
    if not batch.references:
        return batch
    events, captions = batch.events, batch.captions
    rows = events.rows[list(batch.references)].repeat_interleave(SAMPLES, 0)
    zeros = torch.zeros_like(rows[:, 0])
    writer = ParagraphWriter(Prepared.of(network), DecodingOptions(), rows.shape[1], last_rules=[_sample])
    tokens = writer.write(replace(events, rows=rows, order=zeros), continuing=0)[0].tokens
    network.train()

    # The end token counts as a word, so that a sentence gains nothing by breaking off.
    sampled = [[str(token) for token in sentence if token != PAD] for sentence in tokens.tolist()]
    references = [[list(map(str, caption)) for caption in group] for group in batch.references.values()]
    rewards = cider_scores(sampled, [group for group in references for _ in range(SAMPLES)]).reshape(
        -1, SAMPLES
    )
    advantages = torch.tensor((rewards - rewards.mean(1, keepdims=True)).ravel() / 100, dtype=torch.float32)

    written = pad(captions.tokens, (0, tokens.shape[1] - captions.tokens.shape[1]), value=PAD)
    return replace(
        batch,
        events=replace(events, rows=torch.cat([events.rows, rows]), order=torch.cat([events.order, zeros])),
        captions=Captions(torch.cat([written, tokens]), torch.cat([captions.styles, zeros])),
        advantages=advantages.to(rows.device) / SAMPLES,
    )
