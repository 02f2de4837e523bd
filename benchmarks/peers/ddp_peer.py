"""One rank of PyTorch's DistributedDataParallel on Gloo, at its best. It reads RANK, WORLD_SIZE and STORE."""

import os

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from timing import Workload, arguments, report
from torch_peer import build


def agree(count: int) -> int:
    shared = torch.tensor(count)
    dist.broadcast(shared, 0)
    return int(shared)


def measure(name: str, w: Workload, mode: str, seconds: float) -> None:
    torch.manual_seed(dist.get_rank())
    model, batches = build(w)
    parallel = DistributedDataParallel(model, broadcast_buffers=False, gradient_as_bucket_view=True, static_graph=True)
    torch.compiler.reset()
    run = torch.compile(parallel) if mode == "compile" else parallel
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    criterion = F.mse_loss if w.get("loss") == "mse" else F.cross_entropy

    def step(i: int) -> Tensor:
        x, y = batches[i]
        optimizer.zero_grad()
        loss = criterion(run(x), y)
        loss.backward()
        optimizer.step()
        return loss

    report(f"ddp-{mode}", name, step, lambda loss: loss.item(), seconds, agree)


def main() -> None:
    args, workloads = arguments(["eager", "compile"])
    torch.set_flush_denormal(True)
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    dist.init_process_group("gloo", init_method=f"file://{os.environ['STORE']}", rank=rank, world_size=size)
    for name, w in workloads.items():
        measure(name, w, args.mode, args.seconds)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
