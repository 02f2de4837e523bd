"""The models of other_models.json, as in ../other_models.hpp."""

from collections.abc import Callable
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from timing import POOL, Workload

Objective = tuple[nn.Module, Callable[[Tensor, Tensor], Tensor]]  # what one optimizer minimizes, given a batch
Training = tuple[list[Objective], list[tuple[Tensor, Tensor]]]


def random_images(batch: int, channels: int, side: int) -> Tensor:
    return torch.rand(batch, side, side, channels).movedim(3, 1)


def channels_last(*layers: nn.Module) -> nn.Module:
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


def autoencoder(w: Workload) -> Training:
    widths = w["widths"]
    down = [m for pair in pairwise(widths) for m in (nn.Conv2d(*pair, 4, 2, 1), nn.ReLU(inplace=True))]
    up = [m for pair in pairwise(widths[::-1]) for m in (nn.ConvTranspose2d(*pair, 4, 2, 1), nn.ReLU(inplace=True))]
    model = channels_last(*down, *up[:-1], nn.Sigmoid())
    images = [random_images(w["batch"], widths[0], w["side"]) for _ in range(POOL)]
    return [(model, lambda x, y: F.mse_loss(model(x), y))], [(x, x) for x in images]


def separable(w: Workload) -> Training:
    widths = w["widths"]
    convolutions = [nn.Conv2d(3, widths[0], 3, padding=1, bias=False)]
    for i, (inputs, outputs) in enumerate(pairwise(widths)):
        stride = 2 if i > 0 and inputs != outputs else 1
        convolutions.append(nn.Conv2d(inputs, inputs, 3, stride, 1, groups=inputs, bias=False))
        convolutions.append(nn.Conv2d(inputs, outputs, 1, bias=False))
    layers = [m for c in convolutions for m in (c, nn.BatchNorm2d(c.out_channels), nn.ReLU6())]
    model = channels_last(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], 10))
    batches = [(random_images(w["batch"], 3, w["side"]), torch.randint(10, (w["batch"],))) for _ in range(POOL)]
    return [(model, lambda x, y: F.cross_entropy(model(x), y))], batches


def gan(w: Workload) -> Training:
    batch, channels, width, small = w["batch"], w["channels"], w["width"], w["side"] // 4
    critic = channels_last(
        nn.Conv2d(channels, width, 4, 2, 1),
        nn.LeakyReLU(0.2),
        nn.Conv2d(width, 2 * width, 4, 2, 1),
        nn.LeakyReLU(0.2),
        nn.Flatten(),
        nn.Linear(2 * width * small * small, 1),
    )
    generator = channels_last(
        nn.Linear(w["latent"], 2 * width * small * small),
        nn.ReLU(),
        nn.Unflatten(1, (2 * width, small, small)),
        nn.ConvTranspose2d(2 * width, width, 4, 2, 1),
        nn.ReLU(inplace=True),
        nn.ConvTranspose2d(width, channels, 4, 2, 1),
        nn.Tanh(),
    )

    def critic_loss(real: Tensor, noise: Tensor) -> Tensor:
        fake = generator(noise).detach()
        between = torch.lerp(real, fake, torch.rand(batch, 1, 1, 1, device=real.device)).requires_grad_()
        (slope,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
        return critic(fake).mean() - critic(real).mean() + 10 * (slope.flatten(1).norm(2, 1) - 1).square().mean()

    batches = [(random_images(batch, channels, w["side"]), torch.randn(batch, w["latent"])) for _ in range(POOL)]
    return [(critic, critic_loss), (generator, lambda _, noise: -critic(generator(noise)).mean())], batches


def cell(w: Workload) -> Training:
    batch, steps, hidden = w["batch"], w["steps"], w["hidden"]
    gates, head = nn.Linear(w["inputs"] + hidden, 4 * hidden), nn.Linear(hidden, 10)
    normalized = nn.LayerNorm(4 * hidden)

    def loss(x: Tensor, y: Tensor) -> Tensor:
        h = c = x.new_zeros(batch, hidden)
        outputs = []
        for x_t in x.unbind(1):
            parts = normalized(gates(torch.cat([x_t, h], 1))).chunk(4, 1)
            c = parts[1].sigmoid() * c + parts[0].sigmoid() * parts[2].tanh()
            h = parts[3].sigmoid() * c.tanh()
            outputs.append(h)
        return F.cross_entropy(head(torch.stack(outputs, 1)).flatten(0, 1), y)

    batches = [(torch.randn(batch, steps, w["inputs"]), torch.randint(10, (batch * steps,))) for _ in range(POOL)]
    return [(nn.ModuleList([gates, normalized, head]), loss)], batches


def policy(w: Workload) -> Training:
    states, hidden, actions = w["states"], w["hidden"], w["actions"]
    model = nn.Sequential(
        nn.Linear(states, hidden), nn.Tanh(), nn.Linear(hidden, hidden), nn.Tanh(), nn.Linear(hidden, actions)
    )

    def loss(state: Tensor, moves: Tensor) -> Tensor:
        chosen, rewards = [], []
        for _ in range(w["steps"]):
            log_odds = model(state).log_softmax(1)
            action = torch.multinomial(log_odds.detach().exp(), 1)
            chosen.append(log_odds.gather(1, action))
            state = 0.9 * state + moves.index_select(0, action.flatten())
            rewards.append(-state.square().mean())
        returns = torch.stack(rewards).flip(0).cumsum(0).flip(0)
        return -(torch.cat(chosen).flatten() * (returns - returns.mean()) / (returns.std() + 1e-8)).mean()

    return [(model, loss)], [(torch.randn(1, states), torch.randn(actions, states)) for _ in range(POOL)]


BUILDERS = {build.__name__: build for build in (autoencoder, separable, gan, cell, policy)}
