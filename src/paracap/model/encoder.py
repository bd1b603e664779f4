"""The VL Encoder (VLTinT Eq. 1 to 6): three modalities a snippet, fused into one vector."""

from dataclasses import dataclass

from torch import Tensor, nn

from paracap.model.blocks import SetBlock, projection
from paracap.model.config import ModelConfig, Sizes
from paracap.model.ham import HybridAttention
from paracap.model.inputs import Events


@dataclass(frozen=True)
class Fused:
    snippets: Tensor  # [snippets, width]
    kept_agents: Tensor | None  # [snippets, most agents]


class Encoder(nn.Module):
    def __init__(self, config: ModelConfig, sizes: Sizes) -> None:
        super().__init__()
        self.environment = None if config.environment == "none" else projection(sizes.environment, config)
        self.agents = projection(sizes.agents, config) if config.agents else None
        self.agent_attention = HybridAttention(config) if config.agents else None
        self.word_attention = None if config.scene_words == "none" else HybridAttention(config)
        self.m2rf = SetBlock(config)

    def forward(self, events: Events, word_vectors: Tensor | None, scene_words: Tensor | None) -> Fused:
        """`scene_words` [snippets, most words] are rows of `word_vectors` [words, width]."""
        modalities = []
        environment = kept_agents = None
        if self.environment:
            environment = self.environment(events.environment)
            modalities.append(environment)
        if self.agents and self.agent_attention:
            agents, kept_agents = self.agent_attention(
                self.agents(events.agents), events.agent_rows, environment
            )
            modalities.append(agents)
        if self.word_attention:
            modalities.append(self.word_attention(word_vectors, scene_words, environment)[0])
        return Fused(self.m2rf.fuse(*modalities), kept_agents)
