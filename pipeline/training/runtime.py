"""The device and the precision that this machine runs best in."""

import os
from dataclasses import dataclass
from typing import Self

import torch

from pipeline.training.allocator import keep_freed_memory


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    precision: str

    @classmethod
    def start(cls, precision: str) -> Self:
        """Take a CUDA GPU if there is one, and set the process up to be fast and repeatable."""
        keep_freed_memory()
        if torch.cuda.is_available():
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            torch.backends.cudnn.deterministic = True
            torch.backends.cudnn.allow_tf32 = False
            device = torch.device("cuda")
            has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            device = torch.device("cpu")
            has_bfloat16 = torch.cpu._is_avx512_bf16_supported()
        if precision == "auto":
            precision = "bfloat16" if has_bfloat16 else "float32"
        return cls(device, precision)

    def autocast(self) -> torch.autocast:
        """For the encoder alone: losses and distances stay in float32."""
        # A CUDA graph can't replay a cached cast, and a cached one would sum gradients in bfloat16.
        return torch.autocast(
            self.device.type, torch.bfloat16, self.precision == "bfloat16", cache_enabled=False
        )

    def __str__(self) -> str:
        return f"{self.precision} on {self.device.type.upper()}"
