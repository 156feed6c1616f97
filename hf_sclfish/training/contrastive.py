"""The supervised contrastive loss: equation 3 of the SCL-Fish paper, after Khosla et al. (2020)."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F


def supervised_contrastive_loss(features: torch.Tensor, labels: torch.Tensor, temperature: float) -> torch.Tensor:
    """The mean, over anchors that have a positive, of the mean negative log-probability of their positives."""
    # At τ = 0.05, half precision cannot tell close similarities apart.
    with torch.autocast(features.device.type, enabled=False):
        features = F.normalize(features.to(torch.promote_types(features.dtype, torch.float32)), dim=-1)
        similarity = features @ features.T / temperature
        itself = torch.eye(len(labels), dtype=torch.bool, device=labels.device)
        log_probability = similarity - similarity.masked_fill(itself, -torch.inf).logsumexp(dim=1, keepdim=True)
        positive = (labels[:, None] == labels) & ~itself
        counts = positive.sum(dim=1)
        per_anchor = -log_probability.masked_fill(~positive, 0).sum(dim=1) / counts.clamp(min=1)
        return per_anchor.sum() / (counts > 0).sum().clamp(min=1)


def has_contrast(labels: Sequence[int]) -> bool:
    """Whether a minibatch has both a pair to pull together and a pair to push apart."""
    return 1 < len(set(labels)) < len(labels)
