"""An exported program finds its library wherever that lies."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from kinds import import_torch

import tilecast
from tilecast.binding import loaded
from tilecast.binding.library import Library

torch = import_torch()


@pytest.fixture
def forget(monkeypatch: pytest.MonkeyPatch) -> Iterator[object]:
    """Leaves no library loaded, as in a new process."""

    def forget() -> None:
        monkeypatch.setattr(loaded, "LOADED", {})
        loaded.find.cache_clear()

    forget()
    yield forget
    loaded.find.cache_clear()


def copy_of(path: Path, folder: Path, tail: bytes = b"") -> Library:
    """With a `tail`, it passes for another build."""
    folder.mkdir()
    (folder / "kernels.so").write_bytes(path.read_bytes() + tail)
    return tilecast.load(folder / "kernels.so")


def test_a_saved_program_runs_with_its_library_at_another_path(inference, device, tmp_path, forget) -> None:
    library = copy_of(inference.path, tmp_path / "here")

    class Model(torch.nn.Module):
        def forward(self, x):
            codes, scales = library.quantize(x, torch.int8)
            y = library.gemm(codes, codes, scale_a=scales, scale_b=scales).view(1, 64, 1, 64)
            return library.attention(y, y, y)

    x = torch.randn(64, 64, device=device).bfloat16() / 8
    expected = Model()(x)
    torch.export.save(torch.export.export(Model(), (x,)), tmp_path / "model.pt2")
    shutil.rmtree(tmp_path / "here")
    forget()

    program = torch.export.load(tmp_path / "model.pt2").module()
    with pytest.raises(RuntimeError, match=r"none of that name is loaded; call tilecast\.load"):
        program(x)
    copy_of(inference.path, tmp_path / "there")
    assert torch.equal(program(x), expected)


def test_among_libraries_of_one_name_the_path_decides_and_then_the_bytes(path, tmp_path, forget) -> None:
    key = copy_of(path, tmp_path / "first").key
    forget()
    rebuilt = copy_of(path, tmp_path / "rebuilt", b"1")
    assert loaded.find(key) is rebuilt
    copy_of(path, tmp_path / "another", b"2")
    with pytest.raises(RuntimeError, match=r"several others have that name: .*rebuilt.*another"):
        loaded.find(key)
    moved = copy_of(path, tmp_path / "moved")
    assert loaded.find(key) is moved
    shutil.rmtree(tmp_path / "first")
    in_place = copy_of(path, tmp_path / "first", b"3")
    assert loaded.find(key) is in_place
    # As version 0.1 wrote it.
    assert loaded.find(f"{moved.name}:{moved.path}") is moved
