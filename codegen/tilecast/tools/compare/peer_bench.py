"""The bench of `tilecast compare`, on which peers run beside our launches. It lives in the worker."""

from __future__ import annotations

import contextlib
import importlib.metadata
import warnings
from collections.abc import Callable, Hashable, Sequence
from types import ModuleType

import tilecast
from tilecast.tools.compare.peers import (
    CUDA_ATTENTION,
    LIBRARIES,
    PEERS,
    Admission,
    Outcome,
    Peer,
    UnsupportedError,
    is_installed,
)
from tilecast.tools.compare.peers.pytorch import prefer_blas_lt, usual_host_cost
from tilecast.tools.measure.attention_operands import AttentionOperands
from tilecast.tools.measure.bench import Bench
from tilecast.tools.measure.graphs import Contender, chained
from tilecast.tools.measure.launch import Launch
from tilecast.tools.measure.machine import Machine
from tilecast.tools.measure.moe_operands import MoeOperands
from tilecast.tools.shapes.attention import Attention
from tilecast.tools.shapes.selector import Candidate, Explanation


class PeerBench(Bench):
    def __init__(self, machine: Machine, path: str, name: str | None, *, back_to_back: bool = False) -> None:
        super().__init__(machine, path, name, back_to_back=back_to_back)
        self._facts = {"peer": "PyTorch on the CPU"} if self._is_emulated else prefer_blas_lt()

    def facts(self) -> dict[str, object]:
        """What a reader of the results must know of the device and the peers."""
        target, compute_units, _ = self.device()
        facts = {"backend": self._handle.backend, "target": target, "compute_units": compute_units}
        libraries = LIBRARIES | (CUDA_ATTENTION if self._handle.backend == "cuda" else {})
        versions = {name: _version(peer) for name, peer in libraries.items() if is_installed(name)}
        return {**facts, **versions, **self._facts}

    def attention_refusal(self, shape: Attention) -> str | None:
        """Why the library cannot run it on this device."""
        try:
            self._selector.explain_attention(shape)
        except tilecast.Error as error:
            return error.message
        return None

    def explain(self, demand: Launch) -> Explanation:
        assert self._operands
        if isinstance(self._operands, AttentionOperands):
            shape = self._operands.workload.problem
            return self._selector.explain_attention(shape, demand.instance, demand.split_k)
        if not isinstance(self._operands, MoeOperands):
            return self._selector.explain_call(self._operands.call_for(demand))
        # A result has one instance and a layer two plans, which may differ from those of its bare GEMMs.
        first, second = (
            self._selector.explain_call(each.call_for(demand)) for each in self._operands.products
        )
        instance = demand.instance or f"{self._selector.target}_moe"
        choice = Candidate(
            instance, demand.split_k, "", 0, first.choice.estimated_us + second.choice.estimated_us
        )
        return Explanation(choice, "", [choice], {}, first.basis)

    def admit_peer(self, name: str, repeats: int) -> Admission:
        module = importlib.import_module(f"tilecast.tools.compare.peers.{PEERS[name].module}")
        # A warning is all that tells of PyTorch's falling back to another library.
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                fault = self._graphs.add(name, self._contender(module), repeats)
            except UnsupportedError as error:
                return Admission(Outcome.UNSUPPORTED, str(error))
            except Exception as error:  # each library refuses a shape with errors of its own kind
                self._machine.wait()  # raises if it was a kernel's fault, and then the worker is replaced
                fault = str(error).strip().partition("\n")[0] or type(error).__name__
        if fault:
            return Admission(Outcome.FAILED, fault)
        return Admission(Outcome.ADMITTED, str(caught[0].message) if caught else "")

    def _contender(self, peer: ModuleType) -> Contender:
        """For a layer, the peer's two bare grouped GEMMs, with the same rows for each expert."""
        assert self._operands
        operation = "attention" if isinstance(self._operands, AttentionOperands) else "gemm"
        offer: Callable[..., Contender] | None = getattr(peer, operation, None)
        if offer is None:
            raise UnsupportedError(f"it has no {operation.replace('gemm', 'GEMM')}")
        if not isinstance(self._operands, MoeOperands):
            return offer(self._operands)
        extras = tuple(word for word in self._operands.workload.extras if word != "bias")
        return chained(
            [offer(each.of(each.workload._replace(extras=extras))) for each in self._operands.products]
        )

    def findings(self, keys: Sequence[Hashable]) -> list[tuple[float, float | None]]:
        """The error of each one's result, and the host's microseconds for its first call."""
        return [(self._graphs[key].error, self._graphs[key].first_call_us) for key in keys]

    def time_host(self, order: Sequence[Hashable]) -> list[float]:
        with usual_host_cost():
            return self._graphs.time_host(order)


def _version(peer: Peer) -> str | None:
    for distribution in peer.distributions:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            return importlib.metadata.version(distribution)
    return None
