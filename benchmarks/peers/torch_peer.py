"""PyTorch at its best on each workload: fused Adam, channels-last convolutions, optionally torch.compile.

On a GPU, the compiled step is also replayed as one CUDA graph.
"""

import os
from collections.abc import Callable
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from timing import POOL, Workload, arguments, report
from torch_other_models import BUILDERS, Training


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.main = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.skip = nn.Identity() if stride == 1 else nn.Conv2d(inputs, outputs, 1, stride, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.main(x) + self.skip(x))


class CharLstm(nn.Module):
    def __init__(self, w: Workload) -> None:
        super().__init__()
        self.embed = nn.Embedding(w["vocab"], w["embed"])
        self.lstm = nn.LSTM(w["embed"], w["hidden"], batch_first=True)
        self.head = nn.Linear(w["hidden"], w["vocab"])

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.lstm(self.embed(x))[0]).flatten(0, 1)


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm, self.qkv, self.out = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU("tanh"), nn.Linear(4 * width, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.norm(x)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        x = x + self.out(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Gpt(nn.Module):
    def __init__(self, w: Workload) -> None:
        super().__init__()
        self.embed = nn.Embedding(w["vocab"], w["width"])
        self.position = nn.Parameter(0.02 * torch.randn(w["steps"], w["width"]))
        self.body = nn.Sequential(
            *(Block(w["width"], w["heads"]) for _ in range(w["layers"])),
            nn.LayerNorm(w["width"]),
            nn.Linear(w["width"], w["vocab"]),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.body(self.embed(x) + self.position).flatten(0, 1)


def dense(sizes: list[int], act: type[nn.Module]) -> list[nn.Module]:
    return [m for pair in pairwise(sizes) for m in (nn.Linear(*pair), act())][:-1]


def build(w: Workload) -> tuple[nn.Module, list[tuple[Tensor, Tensor]]]:
    n = w["batch"]

    def images(*shape: int) -> list[tuple[Tensor, Tensor]]:
        return [
            (torch.randn(n, *shape).contiguous(memory_format=torch.channels_last), torch.randint(10, (n,)))
            for _ in range(POOL)
        ]

    match w["kind"]:
        case "mlp":
            sizes = w["sizes"]
            model = nn.Sequential(*dense(sizes, {"tanh": nn.Tanh, "relu": nn.ReLU}[w["act"]]))
            return model, [
                (
                    torch.randn(n, sizes[0]),
                    torch.randn(n, sizes[-1]) if w["loss"] == "mse" else torch.randint(sizes[-1], (n,)),
                )
                for _ in range(POOL)
            ]
        case "lenet":
            a, b = w["channels"]
            model = nn.Sequential(
                nn.Conv2d(1, a, 5, padding=2),
                nn.ReLU(),
                nn.MaxPool2d(2),
                nn.Conv2d(a, b, 5),
                nn.ReLU(),
                nn.MaxPool2d(2),
                nn.Flatten(),
                *dense([25 * b, *w["hidden"], 10], nn.ReLU),
            )
            return model.to(memory_format=torch.channels_last), images(1, 28, 28)
        case "resnet":
            c = w["widths"]
            model = nn.Sequential(
                nn.Conv2d(3, c[0], 3, padding=1, bias=False),
                nn.BatchNorm2d(c[0]),
                nn.ReLU(),
                *(Residual(i, o) for i, o in pairwise([c[0], *c])),
                nn.AdaptiveAvgPool2d(1),
                nn.Flatten(),
                nn.Linear(c[-1], 10),
            )
            return model.to(memory_format=torch.channels_last), images(3, 32, 32)
    model = CharLstm(w) if w["kind"] == "lstm" else Gpt(w)
    return model, [
        (torch.randint(w["vocab"], (n, w["steps"])), torch.randint(w["vocab"], (n * w["steps"],))) for _ in range(POOL)
    ]


def replayed(step: Callable[[int], Tensor]) -> Callable[[int], Tensor]:
    """The whole step as a CUDA graph, one for each batch, so that a replay copies nothing."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for i in range(3):
            step(i)
    torch.cuda.current_stream().wait_stream(side)
    graphs, losses = [torch.cuda.CUDAGraph() for _ in range(POOL)], []
    for i, graph in enumerate(graphs):
        with torch.cuda.graph(graph, stream=side):
            losses.append(step(i).detach())

    def replay(i: int) -> Tensor:
        graphs[i].replay()
        return losses[i]

    return replay


def build_training(w: Workload) -> Training:
    if w["kind"] in BUILDERS:
        return BUILDERS[w["kind"]](w)
    model, batches = build(w)
    criterion = F.mse_loss if w.get("loss") == "mse" else F.cross_entropy
    return [(model, lambda x, y: criterion(model(x), y))], batches


def measure(name: str, w: Workload, mode: str, seconds: float, device: str) -> None:
    torch.manual_seed(0)
    objectives, batches = build_training(w)
    batches = [(x.to(device), y.to(device)) for x, y in batches]
    captures = device == "cuda" and mode == "compile"
    optimizers = [torch.optim.Adam(m.to(device).parameters(), fused=True, capturable=captures) for m, _ in objectives]
    torch.compiler.reset()
    losses = [torch.compile(loss) if mode == "compile" else loss for _, loss in objectives]
    turns = list(zip(optimizers, losses, strict=True))

    def step(i: int) -> Tensor:
        for optimizer, run in turns:
            optimizer.zero_grad()
            loss = run(*batches[i])
            loss.backward()
            optimizer.step()
        return loss

    report(f"torch-{mode}", name, replayed(step) if captures else step, lambda loss: loss.item(), seconds)


def measure_inference(name: str, w: Workload, seconds: float, device: str) -> None:
    """Frozen TorchScript, which folds batch norm away and runs all of a call inside libtorch."""
    model, batches = build({**w, "batch": 1})
    inputs = [x.to(device) for x, _ in batches]
    with torch.no_grad():
        frozen = torch.jit.freeze(torch.jit.trace(model.to(device).eval(), inputs[0]))
        report("libtorch", name, lambda i: frozen.forward(inputs[i]), lambda output: output.mean().item(), seconds)


def main() -> None:
    args, workloads = arguments(["eager", "compile", "inference"])
    torch.set_flush_denormal(True)  # before the thread pool starts, so that its threads inherit it
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = args.precision == "tf32"
    for name, w in workloads.items():
        if args.mode == "inference":
            measure_inference(name, w, args.seconds, args.device)
        else:
            measure(name, w, args.mode, args.seconds, args.device)


if __name__ == "__main__":
    main()
