"""`train` beside the same model in stock PyG: time per epoch, accuracy and peak memory.

Two layers, width 64, four heads, no input dropout, 200 epochs, validation every epoch, set-up
included. Each side runs in a process of its own with the same threads, from the same PyG `Data`.
PyG is tried with an edge list and with a CSR adjacency, and the faster form counts. Memory is the
peak above the loaded data, less the pages of library code, and is read from Linux's /proc.
On a GPU both run in one process, after a run that loads their kernels, and memory is the GPU's.
"""

import argparse
import gc
import multiprocessing
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean, mean

import numpy as np
import psutil
import torch
import torch.nn.functional as F
from torch_geometric.data import Data
from torch_geometric.nn import GATConv, GCNConv, SAGEConv
from torch_geometric.utils import to_torch_csr_tensor

from autogda import Pipeline, train
from autogda.graph.container import TEST, TRAIN, VAL
from autogda.graph.matrices import to_dense
from benchmarks.datasets import load
from benchmarks.fits import Results

GRAPHS = ["cora", "pubmed", "flickr", "amazon_photo", "minesweeper", "generated_100k"]
MODELS = ["gcn", "sage", "gat"]
EPOCHS, WIDTH, HEADS = 200, 64, 4
MOST_BYTES = 12 * 2**30


@lru_cache(1)
def pyg_data(name: str) -> Data:
    graph = load(name)
    masks = {"train_mask": TRAIN, "val_mask": VAL, "test_mask": TEST}
    return Data(
        x=torch.from_numpy(to_dense(graph.x)),
        edge_index=torch.tensor(np.stack(graph.adjacency.tocoo().coords)).long(),
        y=torch.tensor(graph.y.iloc[:, 0].to_numpy(np.int64)),
        **{key: torch.tensor(graph.split == role) for key, role in masks.items()},
    )


def run_ours(data: Data, model: str, device: str, seed: int, precision: str = "auto") -> dict:
    pipeline = Pipeline.named(model, hidden=WIDTH, layers=2, epochs=EPOCHS, patience=None)
    pipeline = pipeline.replace(heads=HEADS if model == "gat" else 1, precision=precision)
    start = time.perf_counter()
    result = train(data, pipeline, seed=seed, metric="accuracy", device=device)
    return {"seconds": time.perf_counter() - start, "accuracy": result.evaluate()["accuracy"]}


def run_pyg(data: Data, model: str, device: str, seed: int, csr: bool, allowed: float) -> dict:
    """A run that outlasts `allowed` seconds stops, and the rest is counted at its fastest epoch."""
    torch.manual_seed(seed)
    start = time.perf_counter()
    data = data.clone().to(device) if device != "cpu" else data
    inputs, classes = data.num_features, int(data.y.max()) + 1
    edges = to_torch_csr_tensor(data.edge_index, size=data.num_nodes) if csr else data.edge_index
    if model == "gat":
        layers = [GATConv(inputs, WIDTH // HEADS, HEADS), GATConv(WIDTH, classes)]
    else:
        make = partial(GCNConv, cached=True) if model == "gcn" else SAGEConv
        layers = [make(inputs, WIDTH), make(WIDTH, classes)]
    network = torch.nn.ModuleList(layers).to(device)
    activation = F.elu if model == "gat" else F.relu
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01, weight_decay=5e-4)

    def forward(training: bool) -> torch.Tensor:
        hidden = activation(network[0](data.x, edges))
        return network[1](F.dropout(hidden, 0.5, training), edges)

    best, times = (-1.0, 0.0), []
    while len(times) < EPOCHS and (len(times) < 2 or time.perf_counter() - start < allowed):
        began = time.perf_counter()
        optimizer.zero_grad()
        F.cross_entropy(forward(True)[data.train_mask], data.y[data.train_mask]).backward()
        optimizer.step()
        with torch.no_grad():
            right = (forward(False).argmax(1) == data.y).float()
        scores = (right[data.val_mask].mean().item(), right[data.test_mask].mean().item())
        best = max(best, scores, key=lambda pair: pair[0])
        times.append(time.perf_counter() - began)
    seconds = time.perf_counter() - start + (EPOCHS - len(times)) * min(times)
    return {"seconds": seconds, "accuracy": best[1] if len(times) == EPOCHS else None}


def _measured(side: partial, name: str, threads: int) -> dict:
    warnings.simplefilter("ignore")
    torch.set_num_threads(threads)
    torch.optim.Adam([torch.zeros(1)])  # its first use imports for a second
    data = pyg_data(name)
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak of loading
    before = psutil.Process().memory_info()
    limit = before.vms + MOST_BYTES  # an edge list of wide features can exceed any memory
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    try:
        result = side(data)
    except RuntimeError as error:
        if "memory" not in str(error):
            raise
        return {"seconds": np.inf}
    peak = 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    code = psutil.Process().memory_info().shared - before.shared
    return result | {"megabytes": (peak - before.rss - code) / 1e6}


def isolated(side: partial, name: str, threads: int) -> dict:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(_measured, side, name, threads).result()


def on_gpu(side: partial, name: str, threads: int) -> dict:
    torch.set_num_threads(threads)
    side(data := pyg_data(name))
    gc.collect()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    return side(data) | {"megabytes": (torch.cuda.max_memory_allocated() - before) / 1e6}


def speed(name: str, model: str, given: argparse.Namespace) -> dict:
    common = {"model": model, "device": given.device, "seed": 0}
    run = isolated if given.device == "cpu" else on_gpu
    ours = run(partial(run_ours, **common), name, given.threads)
    sides = [
        partial(run_pyg, **common, csr=csr, allowed=given.pyg_seconds) for csr in (False, True)
    ]
    forms = [run(side, name, given.threads) for side in sides]
    theirs = min(forms, key=lambda result: result["seconds"])
    return {
        "ours_ms": 1000 * ours["seconds"] / EPOCHS,
        "pyg_ms": 1000 * theirs["seconds"] / EPOCHS,
        "pyg_form": "csr" if theirs is forms[1] else "edge list",
        "speedup": theirs["seconds"] / ours["seconds"],
        "ours_mb": ours["megabytes"],
        "pyg_mb": theirs["megabytes"],
    }


def accuracy(name: str, model: str, given: argparse.Namespace) -> dict:
    torch.set_num_threads(given.threads)
    data, seeds = pyg_data(name), range(given.seeds)
    sides = {
        "ours": run_ours,
        "ours_float32": partial(run_ours, precision="float32"),
        "pyg": partial(run_pyg, csr=model != "gat", allowed=np.inf),
    }
    figures = {}
    for side, run in sides.items():
        scores = [100 * run(data, model, given.device, seed)["accuracy"] for seed in seeds]
        figures |= {side: mean(scores), f"{side}_sd": float(np.std(scores, ddof=1))}
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "accuracy"])
    parser.add_argument("--graphs", nargs="+", default=GRAPHS)
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--pyg-seconds", type=float, default=3.0)
    parser.add_argument("--results", help="by default runs/engine-<measure>.jsonl")
    given = parser.parse_args()
    results = Results(given.results or f"runs/engine-{given.measure}.jsonl")
    measure = speed if given.measure == "speed" else accuracy
    for name, model in product(given.graphs, given.models):
        case = {"graph": name, "model": model, "threads": given.threads, "device": given.device}
        results.measure(case, partial(measure, name, model, given))
    table = results.table()
    print(table.round(1).to_string(index=False))
    if given.measure == "speed":
        print(
            f"Geometric mean {geometric_mean(table.speedup):.1f}x, least {table.speedup.min():.1f}x"
        )


if __name__ == "__main__":
    main()
