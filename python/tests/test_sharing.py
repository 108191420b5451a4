"""Memory shared with NumPy and PyTorch."""

import gc
import json
import sys
import threading
import unittest
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ingot
import numpy as np
import torch
from ingot._library import Handle, call
from torch.utils import dlpack


class Legacy:
    """An array of a library that knows only DLPack before 1.0."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __dlpack__(self, stream: None = None) -> Any:
        return self.array.__dlpack__()

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0


class Described:
    """An object with nothing but an array interface."""

    def __init__(self, **interface: Any) -> None:
        self.__array_interface__ = {"version": 3, **interface}


EXPORTS: dict[str, Callable[[Any], Any]] = {
    "NumPy's interface": np.asarray,
    "DLPack to NumPy": np.from_dlpack,
    "DLPack to PyTorch": dlpack.from_dlpack,
    "old DLPack to PyTorch": lambda t: dlpack.from_dlpack(Legacy(t)),
}

# Each takes a NumPy array, whose life shows that of the memory.
IMPORTS: dict[str, Callable[[Any], ingot.Tensor]] = {
    "NumPy's interface": ingot.from_numpy,
    "DLPack from NumPy": ingot.from_dlpack,
    "DLPack from PyTorch": lambda a: ingot.from_dlpack(torch.from_numpy(a)),
    "old DLPack from PyTorch": lambda a: ingot.from_dlpack(Legacy(torch.from_numpy(a))),
    "a capsule": lambda a: ingot.from_dlpack(a.__dlpack__()),
}

VIEWS: list[Callable[[Any], Any]] = [lambda a: a, lambda a: a.T, lambda a: a[1:, 1::2], lambda a: a[1, 2, ...]]


def census() -> dict[str, int]:
    gc.collect()
    counts: dict[str, int] = json.loads(call("library.Census"))
    return counts | {"owners": len(Handle.owners), "python_blocks": sys.getallocatedblocks()}


class Writes(unittest.TestCase):
    def assert_shared(self, t: ingot.Tensor, array: Any) -> None:
        before = t.tolist()
        self.assertEqual((array.tolist(), tuple(array.shape)), (before, t.shape))
        t += 100
        self.assertEqual(array.tolist(), (np.array(before) + 100).tolist())
        array[...] = -1
        self.assertTrue((t == -1).all())

    def test_a_write_to_an_export_is_seen_on_both_sides(self) -> None:
        for name, export in EXPORTS.items():
            for view in VIEWS:
                for columns in (4, 5000):  # The smallest tensors are on Go's heap, and the largest are mapped.
                    with self.subTest(name, view=VIEWS.index(view), columns=columns):
                        t = view(ingot.arange(2.0 * columns).view(2, columns))
                        self.assert_shared(t, export(t))

    def test_a_write_to_an_import_is_seen_on_both_sides(self) -> None:
        for name, share in IMPORTS.items():
            for view in VIEWS:
                with self.subTest(name, view=VIEWS.index(view)):
                    array = view(np.arange(12.0).reshape(3, 4))
                    t = share(array)
                    self.assertEqual(tuple(8 * stride for stride in t.stride()), array.strides)
                    self.assert_shared(t, array)

    def test_every_dtype_passes_both_ways(self) -> None:
        names = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
        names += ["bool", "float16", "float32", "float64"]
        for name in [*names, "bfloat16", "float8_e4m3fn", "float8_e5m2"]:
            with self.subTest(name):
                theirs = torch.tensor([0.0, 1.0, 3.0]).to(getattr(torch, name))
                ours = ingot.from_dlpack(theirs)
                back = dlpack.from_dlpack(ours)
                self.assertEqual((ours.dtype.name, ours.tolist()), (name, theirs.tolist()))
                self.assertEqual((back.dtype, back.data_ptr()), (theirs.dtype, theirs.data_ptr()))
                if name in names:
                    self.assertEqual(ours.numpy().dtype, np.dtype(name))
                    self.assertIs(ingot.from_numpy(theirs.numpy()).dtype, ours.dtype)

    def test_empty_arrays_keep_their_shape(self) -> None:
        for export in EXPORTS.values():
            self.assertEqual(tuple(export(ingot.zeros(2, 0, 3)).shape), (2, 0, 3))
        for share in IMPORTS.values():
            self.assertEqual(share(np.zeros((2, 0, 3))).shape, (2, 0, 3))

    def test_two_imports_of_one_array_may_overlap_in_a_write(self) -> None:
        array = np.arange(10000.0).reshape(100, 100)
        want = array + array.T
        ingot.from_numpy(array).add_(ingot.from_numpy(array.T))
        np.testing.assert_array_equal(array, want)

    def test_a_copy_is_made_when_asked_for(self) -> None:
        t, array = ingot.zeros(3), np.zeros(3)
        np.from_dlpack(t, copy=True)[:] = 1
        for copied in (ingot.from_dlpack(array, copy=True), ingot.asarray(array, copy=True), ingot.tensor(array)):
            copied += 1
        self.assertFalse(t.any() or array.any())

    def test_what_cannot_be_shared_is_copied_or_refused(self) -> None:
        grid = np.arange(12.0).reshape(3, 4)
        records = np.array([(1, 2.5), (3, 4.5)], "u1,f8")
        for obstacle, array in [
            ("negative stride", grid[::-1, 3::-2]),
            ("not aligned", records["f1"]),
            ("big-endian", grid.astype(">i4")[::1, 1:]),
        ]:
            with self.subTest(obstacle):
                self.assertEqual(ingot.asarray(array).tolist(), array.tolist())
                self.assertRaisesRegex(BufferError, obstacle, ingot.from_numpy, array)
        self.assertEqual(ingot.from_dlpack(grid[::-1]).tolist(), grid[::-1].tolist())
        self.assertRaisesRegex(BufferError, "negative stride", ingot.from_dlpack, grid[::-1], copy=False)
        self.assertRaisesRegex(BufferError, "needs a copy", ingot.asarray, grid, ingot.float32, copy=False)

    def test_a_producer_is_told_not_to_copy(self) -> None:
        array = np.zeros(3)

        class Copier:
            def __dlpack__(self, *, max_version: Any = None, copy: bool | None = None) -> Any:
                return array.__dlpack__(max_version=max_version, copy=copy is not False)

        ingot.from_dlpack(Copier(), copy=False).fill_(1)
        self.assertTrue(array.all())

    def test_an_interface_may_name_a_buffer(self) -> None:
        data = bytearray(range(6))
        ingot.asarray(Described(shape=(2, 2), typestr="|u1", data=data, offset=2))[1] = 9
        self.assertEqual(list(data), [0, 1, 2, 3, 9, 9])
        self.assertTrue(ingot.asarray(Described(shape=(2,), typestr="|u1", data=b"ab")).is_read_only)
        with self.assertRaisesRegex(ValueError, "within its 6 bytes"):
            ingot.asarray(Described(shape=(2,), typestr="<f4", data=data))

    def test_refusals_say_why(self) -> None:
        leaf, capsule = ingot.ones(2, requires_grad=True), np.ones(2).__dlpack__()
        ingot.from_dlpack(capsule)
        self.assertRaisesRegex(BufferError, "consumed", ingot.from_dlpack, capsule)
        self.assertRaisesRegex(BufferError, "detach", dlpack.from_dlpack, leaf)
        self.assertRaisesRegex(RuntimeError, "detach", np.asarray, leaf)
        self.assertEqual(leaf.numpy(force=True).tolist(), [1, 1])
        self.assertRaisesRegex(TypeError, "bfloat16", np.asarray, ingot.ones(2).bfloat16())
        self.assertRaisesRegex(BufferError, "no dtype", ingot.from_dlpack, np.ones(2, complex))
        self.assertRaisesRegex(TypeError, "no dtype", ingot.asarray, np.array(["a"]))
        self.assertRaisesRegex(TypeError, "mask", ingot.asarray, np.ma.array([1.0], mask=[True]))
        self.assertRaisesRegex(
            BufferError, "no memory", ingot.asarray, Described(shape=(2,), typestr="|u1", data=(0, 0))
        )
        self.assertRaisesRegex(TypeError, "__dlpack__", ingot.from_dlpack, [1])
        self.assertRaisesRegex(BufferError, "DLPack device", ingot.ones(1).__dlpack__, dl_device=(2, 0))


class ReadOnly(unittest.TestCase):
    def test_no_write_reaches_a_read_only_array(self) -> None:
        array = np.ones((2, 2), np.float32)
        array.flags.writeable = False
        writes: list[Callable[[ingot.Tensor], object]] = [
            lambda t: t.add_(1),
            lambda t: t.T[0].detach().zero_(),
            lambda t: t.__setitem__([0], 5),
            lambda t: t.__ipow__(2),
            lambda t: t.uniform_(),
            lambda t: ingot.matmul_into(t, t, t),
            lambda t: ingot.batch_norm(ingot.eye(2), t[0], t[1], training=True),
            lambda t: ingot.from_dlpack(t).zero_(),
        ]
        for share in (ingot.from_numpy, ingot.from_dlpack):
            for write in writes:
                self.assertRaisesRegex(ValueError, "read-only", write, share(array))
            self.assertEqual((share(array) + 1).add_(1).tolist(), [[3, 3], [3, 3]])
        self.assertTrue((array == 1).all())

    def test_exports_carry_the_flag(self) -> None:
        fixed = ingot.from_numpy(np.frombuffer(bytes(16)))
        for export in (np.asarray, np.from_dlpack):
            self.assertFalse(export(fixed[1:]).flags.writeable)
            self.assertFalse(export(ingot.ones(1).expand(3)).flags.writeable)
            self.assertTrue(export(fixed.clone()).flags.writeable)
        self.assertRaisesRegex(BufferError, "read-only", fixed.__dlpack__)


class Lifetimes(unittest.TestCase):
    def test_an_export_outlives_its_tensor_and_is_then_freed(self) -> None:
        for name, export in EXPORTS.items():
            for n in (4, 100_000):
                with self.subTest(name, n=n):
                    before = census()["tensor_bytes"]
                    array = export(ingot.full(n, 7.0))
                    self.assertGreaterEqual(census()["tensor_bytes"] - before, 4 * n if n > 8 else 0)
                    others = [ingot.zeros(n) for _ in range(8)]  # They would take the memory if it were free.
                    self.assertTrue((array == 7).all())
                    del array, others
                    self.assertEqual(ingot.memory_stats()["in_use_bytes"], before)

    def test_a_tensor_outlives_its_export(self) -> None:
        for export in EXPORTS.values():
            t = ingot.full(100_000, 7.0)
            export(t)
            ingot.zeros(100_000)
            self.assertTrue((t == 7).all())

    def test_an_import_holds_its_array_until_the_last_view_goes(self) -> None:
        for name, share in IMPORTS.items():
            with self.subTest(name):
                array = np.full(100_000, 7.0)
                alive, view = weakref.ref(array), share(array)[5:]
                del array
                census()
                self.assertIsNotNone(alive())
                self.assertTrue((view == 7).all())
                del view
                self.assertIsNone(alive())

    def test_an_array_outlives_its_import(self) -> None:
        for share in IMPORTS.values():
            array = np.full(100_000, 7.0)
            references = sys.getrefcount(array)
            share(array)
            self.assertEqual((sys.getrefcount(array), array.sum()), (references, 700_000))

    def test_a_graph_holds_the_arrays_that_it_saved(self) -> None:
        array, w = np.full(1000, 3, np.float32), ingot.ones(1000, requires_grad=True)
        alive, loss = weakref.ref(array), (w * ingot.from_dlpack(array)).sum()
        del array
        self.assertIsNotNone(alive())
        loss.backward()
        self.assertIsNone(alive())
        self.assertTrue(w.grad is not None and (w.grad == 3).all())

    def test_a_chain_through_all_three_is_freed_by_its_last_link_on_any_thread(self) -> None:
        array = np.ones(10)
        alive, chain = weakref.ref(array), [dlpack.from_dlpack(ingot.from_dlpack(array))]
        del array
        self.assertIsNotNone(alive())
        thread = threading.Thread(target=chain.clear)
        thread.start()
        thread.join()
        self.assertIsNone(alive())

    def test_a_capsule_that_nobody_takes_is_freed_even_while_an_exception_is_raised(self) -> None:
        before = census()["tensor_bytes"]
        for version in (None, (1, 0)):
            with self.assertRaises(ZeroDivisionError):
                print(ingot.ones(1000).__dlpack__(max_version=version), 1 / 0)
        self.assertEqual(ingot.memory_stats()["in_use_bytes"], before)

    def test_100_000_round_trips_leak_nothing(self) -> None:
        routes: list[tuple[Any, Any]] = [
            (np.asarray, ingot.from_numpy),
            (np.from_dlpack, ingot.from_dlpack),
            (dlpack.from_dlpack, ingot.from_dlpack),
            (lambda t: dlpack.from_dlpack(t.__dlpack__()), lambda a: ingot.from_dlpack(a.__dlpack__())),
        ]
        source = ingot.ones(256)

        def travel(trips: int) -> dict[str, int]:
            for i in range(trips):
                there, back = routes[i % len(routes)]
                self.assertEqual(back(there(source.clone())).shape, (256,))
            return census()

        before = travel(5_000)
        resident = resident_bytes()
        after = travel(100_000)
        for exact in ("handles", "owners", "tensor_bytes"):
            self.assertEqual(after[exact], before[exact], exact)
        # The smallest object left by each trip on even one route would be over each of these bounds.
        self.assertLess(after["python_blocks"] - before["python_blocks"], 2_500)
        self.assertLess(after["heap_bytes"] - before["heap_bytes"], 200_000)
        # A tensor left on one route would be 25 MB. This also sees what C allocates for PyTorch's side.
        self.assertLess(resident_bytes() - resident, 8_000_000)


def resident_bytes() -> int:
    """Returns 0 where the system does not say."""
    status = Path("/proc/self/status")
    return 1024 * int(status.read_text().partition("VmRSS:")[2].split()[0]) if status.exists() else 0
