"""What the steps report. The sums stay on the device until Trainer logs, so that a step never waits for it."""

import logging
from collections import defaultdict
from collections.abc import Sequence

import torch
from accelerate import Accelerator

from ..errors import InputError

logger = logging.getLogger(__name__)


class Monitor:
    def __init__(self, domains: Sequence[str], accelerator: Accelerator) -> None:
        self.domains, self.accelerator = domains, accelerator
        self.grad_norm = torch.zeros((), device=accelerator.device)
        self._reset()

    def _reset(self) -> None:
        self._by_domain = torch.zeros(2, len(self.domains), device=self.accelerator.device)
        self._values: dict[str, list[torch.Tensor]] = defaultdict(list)
        self._norms: list[torch.Tensor] = []

    def add(self, name: str, value: torch.Tensor) -> None:
        self._values[name].append(value.detach().float())

    def add_row_losses(self, domains: torch.Tensor, losses: torch.Tensor) -> None:
        self._by_domain.index_add_(1, domains, torch.stack([losses, torch.ones_like(losses)]))

    def add_step(self, grad_norm: torch.Tensor) -> None:
        self._norms.append(grad_norm.float())

    def collect(self) -> dict[str, float]:
        """The means since the last call. Stops the run if no step since then was finite."""
        totals, counts = self.accelerator.reduce(self._by_domain, "sum").tolist()
        logs = {
            f"loss/{name}": total / count
            for name, total, count in zip(self.domains, totals, counts, strict=True)
            if count
        }
        logs |= {name: torch.stack(values).mean().item() for name, values in self._values.items()}
        steps = len(self._norms)
        skipped = int((~torch.stack(self._norms).isfinite()).sum()) if steps else 0
        self._reset()
        # A gradient scaler overflows on purpose while it looks for its scale.
        searching = self.accelerator.scaler is not None and self.accelerator.scaler.get_scale() >= 1
        if skipped and not searching:
            if skipped == steps:
                raise InputError(
                    f"The loss was not finite in any of the last {steps} steps, so none was applied and training "
                    "stops. Lower learning_rate, or turn fp16 off."
                )
            logger.warning("Skipped %d of %d steps whose loss or gradient was not finite.", skipped, steps)
        return logs | ({"skipped_steps": skipped} if skipped else {})
