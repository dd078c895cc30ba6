"""Three models in PyTorch, each with a batch. models/models.jsh has the same ones, with the same keys."""

import torch
from torch import nn


class Cnn(nn.Module):
    def __init__(self):
        super().__init__()
        stage = lambda a, b: nn.Sequential(nn.Conv2d(a, b, 3, 1, 1), nn.BatchNorm2d(b), nn.ReLU(), nn.MaxPool2d(2))
        self.stages = nn.Sequential(stage(3, 32), stage(32, 64), stage(64, 128))
        self.head = nn.Sequential(nn.Flatten(), nn.Linear(2048, 10))

    def forward(self, x):
        return self.head(self.stages(x))


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(256, 64)
        self.lstm = nn.LSTM(64, 128, 2, batch_first=True)
        self.head = nn.Linear(128, 256)

    def forward(self, x):
        return self.head(self.lstm(self.tokens(x))[0]).flatten(0, 1)


class Block(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.norm1 = nn.LayerNorm(size)
        self.attention = nn.MultiheadAttention(size, 4, batch_first=True)
        self.norm2 = nn.LayerNorm(size)
        self.mlp = nn.Sequential(nn.Linear(size, 4 * size), nn.GELU(), nn.Linear(4 * size, size))

    def forward(self, x, mask):
        h = self.norm1(x)
        x = x + self.attention(h, h, h, attn_mask=mask, is_causal=True, need_weights=False)[0]
        return x + self.mlp(self.norm2(x))


class Gpt(nn.Module):
    def __init__(self, size=256):
        super().__init__()
        self.tokens = nn.Embedding(256, size)
        self.positions = nn.Embedding(128, size)
        self.blocks = nn.ModuleList(Block(size) for _ in range(2))
        self.norm = nn.RMSNorm(size)
        self.head = nn.Linear(size, 256, bias=False)
        self.mask = torch.ones(128, 128, dtype=torch.bool).triu(1)

    def forward(self, x):
        h = self.tokens(x) + self.positions.weight
        for block in self.blocks:
            h = block(h, self.mask)
        return self.head(self.norm(h)).flatten(0, 1)


MODELS = {
    "Cnn": lambda batch=64: (Cnn(), torch.randn(batch, 3, 32, 32), torch.randint(0, 10, [batch])),
    "Recurrent": lambda batch=32: (Recurrent(), torch.randint(0, 256, [batch, 50]), torch.randint(0, 256, [batch * 50])),
    "Gpt": lambda batch=16: (Gpt(), torch.randint(0, 256, [batch, 128]), torch.randint(0, 256, [batch * 128])),
}


def step(net, optimizer, x, labels):
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(net(x), labels)
    loss.backward()
    optimizer.step()
    return loss
