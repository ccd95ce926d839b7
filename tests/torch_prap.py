"""P-RAP stated once more, in PyTorch, from the paper and docs/network.md."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = (
            nn.Conv2d(inputs, width, 3, stride, 1, bias=False),
            nn.BatchNorm2d(width),
        )
        self.conv2, self.bn2 = nn.Conv2d(width, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)
        shortcut = [nn.Conv2d(inputs, width, 1, stride, bias=False), nn.BatchNorm2d(width)]
        self.downsample = nn.Sequential(*shortcut * (stride > 1 or inputs != width))

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x))))) + self.downsample(x))


class Backbone(nn.Module):
    def __init__(self, channels: int, design: dict[str, Any]) -> None:
        super().__init__()
        widths, kernel, self.pools = design["widths"], design["stem_kernel"], design["stem_pooling"]
        self.conv1 = nn.Conv2d(channels, widths[0], kernel, 2, kernel // 2, bias=False)
        self.bn1 = nn.BatchNorm2d(widths[0])
        for n in range(1, 5):
            first = Block(widths[n - 1], widths[n], 1 if n == 1 and self.pools else 2)
            more = [Block(widths[n], widths[n], 1) for _ in range(design["blocks_per_level"] - 1)]
            self.add_module(f"layer{n}", nn.Sequential(first, *more))

    def forward(self, x: Tensor) -> list[Tensor]:
        x = F.relu(self.bn1(self.conv1(x)))
        x = F.max_pool2d(x, 3, 2, 1) if self.pools else x
        return [x := self.get_submodule(f"layer{n}")(x) for n in range(1, 5)]


class ConvBnRelu(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.conv, self.bn = nn.Conv2d(inputs, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.bn(self.conv(x)))


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.qkv, self.heads = nn.Conv2d(width, 3 * width, 1, bias=False), heads

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).flatten(2).unflatten(1, (3, self.heads, -1)).unbind(1)
        weights = (torch.einsum("bhci,bhcj->bhij", q, k) / q.shape[2] ** 0.5).softmax(-1)
        return torch.einsum("bhij,bhcj->bhci", weights, v).reshape(x.shape)


class PRap(nn.Module):
    def __init__(self, description: dict[str, Any]) -> None:
        super().__init__()
        design, picture = description["architecture"], description["normalization"]
        wide, width, heads = design["pyramid_width"], design["attention_width"], design["heads"]
        columns, rows = (-(-side // 8) for side in picture["size"])
        self.mirrors = design["mirrored_halves"]
        self.backbone = Backbone(3 if picture["colour"] else 1, design)
        self.pyramid = nn.ModuleList(
            nn.ModuleDict(
                {"lateral": nn.Conv2d(n, wide, 1, bias=False), "output": ConvBnRelu(wide, wide)}
            )
            for n in design["widths"][1:]
        )
        self.embedding = ConvBnRelu(wide, width)
        self.positions = nn.Parameter(torch.randn(1, rows, columns, width))
        self.blocks = nn.ModuleList(
            nn.ModuleList(
                nn.ModuleDict({"attention": Attention(width, heads), "bn": nn.BatchNorm2d(width)})
                for _ in range(3)
            )
            for _ in range(2)
        )
        self.final_attention = Attention(width, heads)
        outputs = 4 if description["format_version"] < 4 else 6
        self.linear = nn.Linear(width * -(-rows // 4) * -(-columns // 4), outputs)

    def panoptic(self, x: Tensor) -> Tensor:
        levels, outputs = self.backbone(x), []
        top_down = None
        for level, layers in reversed(list(zip(levels, self.pyramid, strict=True))):
            above = 0 if top_down is None else F.interpolate(top_down, level.shape[2:])
            top_down = layers["lateral"](level) + above
            outputs = [F.interpolate(output, level.shape[2:]) for output in outputs]
            outputs.append(layers["output"](top_down))
        return torch.stack(outputs).sum(0)

    def forward(self, x: Tensor) -> Tensor:
        if self.mirrors:
            left, right = x.chunk(2, -1)
            left, right = self.panoptic(torch.cat([left, right.flip(-1)])).chunk(2)
            x = torch.cat([left, right.flip(-1)], -1)
        else:
            x = self.panoptic(x)
        x = F.avg_pool2d(self.embedding(x), 2, ceil_mode=True) + self.positions.permute(0, 3, 1, 2)
        for block in self.blocks:
            y = x
            for index, layer in enumerate(block):
                y = layer["bn"](layer["attention"](y))
                y = F.relu(y + x if index == 2 else y)
            x = F.avg_pool2d(y, 2, ceil_mode=True)
        return self.linear((self.final_attention(x) + x).flatten(1))
