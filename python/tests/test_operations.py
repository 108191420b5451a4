"""Operators, promotion, indexing and functions, against PyTorch."""

import copy
import inspect
import itertools
import operator
import pickle
import re
import tempfile
from pathlib import Path
from typing import Any

import ingot
import numpy as np
import reference
import safetensors.torch
import torch


class Operators(reference.TestCase):
    def test_arithmetic_on_either_side_of_a_tensor(self) -> None:
        for sign in ("+", "-", "*", "/", "//", "%", "**", "<", "<=", ">", ">=", "==", "!="):
            self.assert_as_pytorch(f"p {sign} v ¦ x {sign} 2 ¦ 2.5 {sign} x ¦ n {sign} k ¦ k {sign} 1.5 ¦ 3 {sign} k")
        for sign in ("&", "|", "^", "<<", ">>"):
            self.assert_as_pytorch(f"n {sign} k ¦ n {sign} 2 ¦ 5 {sign} k")
        self.assert_as_pytorch("""
            -x ¦ +x ¦ abs(n) ¦ ~mask ¦ ~n ¦ x @ w ¦ v @ w ¦ mask * mask.flip(0) ¦ mask + mask.flip(0) ¦ mask & True
            x * np.float64(2) ¦ n * np.int32(2) ¦ x + float('nan') ¦ x * float('inf') ¦ n + (2**62 + 1)
        """)

    def test_augmented_assignment_writes_through_views(self) -> None:
        for sign in ("+", "-", "*", "/", "//", "%", "**"):
            self.assert_as_pytorch(f"a = p[1]; a {sign}= v; p ¦ a = p.T; a {sign}= 2; p ¦ p {sign}= y.double(); p")
        for sign in ("+", "&", "|", "^", "<<", ">>"):
            self.assert_as_pytorch(f"a = n[:]; a {sign}= k; n")
        self.assert_as_pytorch("x += n; x ¦ mask |= x > 1; mask ¦ mask *= x > 1; mask ¦ x.add_(y, alpha=-0.5)")

    def test_alpha_scales_in_the_dtype_of_the_result(self) -> None:
        self.assert_as_pytorch("""
            x.add(k.to(m.uint8), alpha=200) ¦ n.sub_(k.to(m.int8), alpha=100) ¦ x.add_(y.half() * 100, alpha=1000)
            m.sub(x.double(), y, alpha=0.1) ¦ x.half().add(y[0, 0], alpha=2).to(m.bfloat16) ¦ n.add(3, alpha=2)
        """)

    def test_every_pair_of_dtypes_is_promoted(self) -> None:
        names = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"]
        for a, b in itertools.product(names, repeat=2):
            self.assert_as_pytorch(f"a, b = k.to(m.{a}), k.to(m.{b}); (a * b, a / b, a + b[0, 0], a == b)")
        for a in names:
            self.assert_as_pytorch(f"a = k.to(m.{a}); (a * True, a * 2, a * 2.0, a[0, 0] + 1, a.sqrt(), a.sum())")

    def test_numpy_arrays_are_operands_on_either_side(self) -> None:
        t = ingot.tensor([1.0, 2.0])
        a: Any = np.array([10, 20], np.float32)
        for result, want in [(t - a, [-9, -18]), (a - t, [9, 18]), (a[0] * t, [10, 20]), (a @ t, 50)]:
            self.assertIsInstance(result, ingot.Tensor)
            self.assertEqual(result.tolist(), want)

    def test_numpys_functions_take_tensors(self) -> None:
        t: Any = ingot.tensor([[1.0, 2.0]])
        self.assertEqual((np.sum(t), np.mean(t, axis=1).tolist(), np.square(t).tolist()), (3, [1.5], [[1, 4]]))
        self.assertEqual(np.concatenate([t, t]).tolist(), [[1, 2], [1, 2]])

    def test_other_objects_are_unequal_and_tensors_hash_by_identity(self) -> None:
        t = ingot.ones(2)
        self.assertIs(operator.eq(t, None), False)
        self.assertEqual(len({t, t, ingot.ones(2)}), 2)


class Indexing(reference.TestCase):
    KEYS = """
        1 ¦ -1, 2 ¦ 0, 1, 2 ¦ : ¦ ... ¦ () ¦ None ¦ ..., 1 ¦ :, None, 1: ¦ ::2, ..., -3:99:2 ¦ 5: ¦ :, 2:1 ¦ ::2**62
        [1, 0] ¦ :, [2, 0] ¦ [0, 1], :, [3, -1] ¦ 0, :, [1, 2] ¦ [[0], [1]], [0, 2] ¦ :, mask ¦ cube > 0 ¦ :, []
        ..., None, [3, 1] ¦ :, [True, False, True] ¦ True ¦ False ¦ np.int64(1) ¦ :, np.array([2, 1])
        ids[1], :, ids[0]
    """

    def test_reading(self) -> None:
        for key in reference.split(self.KEYS):
            self.assert_as_pytorch(f"cube[{key}]")

    def test_writing(self) -> None:
        for key in reference.split(self.KEYS):
            self.assert_as_pytorch(f"cube[{key}] = 7; cube ¦ cube[{key}] = cube[{key}] * 2; cube")
        self.assert_as_pytorch("""
            x[1:] = v; x ¦ x[0] = v[None, None]; x ¦ n[0] = v * 3; n ¦ n[0, 0] = 2.7; n ¦ x[:, 1] += 1; x
            n[0, 0] = 2**62 + 1; n ¦ d = x.double(); d[0] = 0.1; d[0, 0].item()
        """)

    def test_only_plain_indices_give_views(self) -> None:
        self.assert_as_pytorch("cube[1, ::2].zero_(); cube[[0]].zero_(); (cube, cube[1, ::2].stride())")

    def test_iteration(self) -> None:
        self.assert_as_pytorch("list(x) ¦ len(x) ¦ 2 in ids ¦ 1 in ids ¦ [5, 6, 7][ids[0]]")


class Functions(reference.TestCase):
    def test_every_operation_of_the_case_table_is_bound(self) -> None:
        manual = (Path(__file__).parents[2] / "docs/operations.md").read_text(encoding="utf-8")
        listed = set(re.findall(r"^\| `(\w+)` \|(?:[^|\n]*\|){6}$", manual, re.MULTILINE))
        bound = set(re.findall(r'"([A-Z]\w*)"', inspect.getsource(ingot.ops)))
        unbound = {name for name in listed - bound if name + "With" not in bound}
        self.assertEqual(unbound, {"Unary", "UnaryInPlace", "Binary", "BinaryInPlace"})

    def test_those_of_one_or_two_tensors_that_pytorch_has(self) -> None:
        compared = 0
        needing_other_arguments = "norm$|pool|empty|dropout|matmul|mm|dot|outer|bitwise|nll|entropy|clamp|interp|sumexp"
        for name, function in inspect.getmembers(ingot.ops, inspect.isfunction):
            required = [p.name for p in inspect.signature(function).parameters.values() if p.default is p.empty]
            # Where both have the name, torch's may be an undocumented one with other defaults, as kl_div is.
            prefix = "F" if hasattr(torch.nn.functional, name) else "m" if hasattr(torch, name) else None
            arguments = {("x",): "p", ("a", "b"): "p, y", ("x", "target"): "x, p"}.get(tuple(required))
            special = re.search(needing_other_arguments, name)
            if prefix and arguments and not special and hasattr(ingot, name):
                self.assert_as_pytorch(f"{prefix}.{name}({arguments})")
                compared += 1
        self.assertGreater(compared, 100)

    def test_factories(self) -> None:
        self.assert_as_pytorch("""
            m.tensor(3) ¦ m.tensor([[1, 2.5]]) ¦ m.tensor([True]) ¦ m.tensor([]) ¦ m.tensor([[], []])
            m.tensor(range(3))
            m.tensor([1.9, -1.9], dtype=m.int8) ¦ m.tensor([2, 0], dtype=m.bool) ¦ m.tensor([0.1], dtype=m.bfloat16)
            m.tensor([v[0], v[1]]) ¦ m.tensor(np.float64(2)) ¦ m.tensor([2**64 - 1], dtype=m.uint64).tolist()
            m.tensor([-2**63, 2**31]).tolist() ¦ m.zeros(2, 3) ¦ m.ones((2, 3), dtype=m.int16) ¦ m.zeros(()) ¦ m.eye(2)
            m.full((2,), 7) ¦ m.full((2,), 7.0) ¦ m.arange(4) ¦ m.arange(1, 2, 0.25) ¦ m.linspace(0, 1, 5) ¦ m.eye(2, 3)
            m.zeros_like(n) ¦ m.ones_like(n, dtype=m.half) ¦ m.full_like(x, 3) ¦ tuple(m.empty_like(x).shape)
        """)

    def test_the_arrays_in_a_list_keep_their_dtype(self) -> None:
        self.assert_as_pytorch("""
            m.tensor([np.float64(1e-300)]).tolist() ¦ m.tensor([v[0].double(), 1.5]) ¦ m.tensor([[v[0].half()], [1]])
            m.tensor([np.int32(1), np.int16(2)]) ¦ m.tensor([np.int32(1), 2]) ¦ m.tensor([[True], [2]])
        """)
        self.assertEqual(ingot.tensor([np.full(2, 0.1)] * 2).tolist(), [[0.1, 0.1]] * 2)

    def test_tensors_are_joined_from_an_iterator(self) -> None:
        self.assertEqual(eval("m.cat(m.full(1, i) for i in range(2))", {"m": ingot}).tolist(), [0, 1])

    def test_shapes(self) -> None:
        self.assert_as_pytorch("""
            x.T ¦ x.t() ¦ cube.mT ¦ x.view(2, -1) ¦ x.T.reshape((12,)) ¦ cube.permute(2, 0, 1) ¦ cube.flatten(1)
            x[None, :, None].squeeze() ¦ x[None].squeeze(1) ¦ x[None].squeeze(-3) ¦ v.expand(2, -1) ¦ v.expand_as(x)
            x.split(3, dim=1) ¦ x.split([1, 2]) ¦ x.chunk(2) ¦ x.unbind() ¦ m.cat([x, n], dim=1) ¦ m.stack((x, y))
            x.roll(1) ¦ x.roll((1, 2), (0, 1)) ¦ x.flip(0, 1) ¦ x.repeat(2, 1) ¦ x.tile((2,)) ¦ x.repeat_interleave(2)
            x.narrow(1, 1, 2) ¦ cube.movedim(0, 2) ¦ x.unflatten(1, (2, 2)) ¦ cube.diagonal(1, 1, 2) ¦ x.triu(1)
            x.T.is_contiguous() ¦ x.T.contiguous().stride() ¦ x[1:].storage_offset() ¦ x.size(-1) ¦ x.nbytes
            m.broadcast_tensors(x, v) ¦ x.contiguous() is x ¦ x.to(m.float32) is x ¦ x.to(n) ¦ x.to('cpu', m.half)
        """)

    def test_reductions_sorts_and_choices(self) -> None:
        self.assert_as_pytorch("""
            x.sum(1) ¦ cube.mean((0, 2), True) ¦ x.max() ¦ x.max(y) ¦ x.max(1) ¦ x.min(0, keepdim=True).indices
            x.var(1, correction=0) ¦ x.std(0, keepdim=True) ¦ x.norm() ¦ x.norm(1, 0) ¦ x.logsumexp(1) ¦ n.cumsum(1)
            x.sort(descending=True).values ¦ x.topk(2) ¦ x.topk(2, 0, largest=False) ¦ mask.any(0) ¦ x.argmax(1)
            m.where(mask, x, 0) ¦ m.where(mask, 1, 0.5) ¦ m.where(mask, n, x) ¦ n.clamp(0.5) ¦ x.clamp(max=y)
            x.clamp(-1, 1) ¦ x.masked_fill(mask, float('-inf')) ¦ m.div(n, k, rounding_mode='trunc') ¦ x.lerp(y, 0.3)
            m.allclose(x, x + 1e-9) ¦ m.allclose(x, y) ¦ m.equal(x, x.T) ¦ m.isclose(x / 0, y / 0) ¦ x.addcmul(y, p)
            x.gather(1, k) ¦ x.scatter(1, k[:, :1], 5) ¦ x.index_select(0, ids) ¦ x.index_add(0, ids, y) ¦ x.copy_(n[0])
            x.scatter_reduce(1, k, y, 'amax', include_self=False) ¦ (x / 0).nan_to_num(posinf=1) ¦ F.one_hot(ids)
            n.bitwise_not() ¦ x.mm(w) ¦ m.outer(v, v) ¦ m.einsum('ij,jk->ki', x, w) ¦ F.dropout(x, 0.9, False)
            m.take_along_dim(x, k[:1], 1) ¦ x.take_along_dim(ids) ¦ (x / 0).nan_to_num(posinf=0, neginf=0)
        """)

    def test_numbers_and_text(self) -> None:
        self.assert_as_pytorch("float(v[0]) ¦ int(n[0, :1]) ¦ bool(mask[0, 0]) ¦ f'{v[0]:.2f}' ¦ x[:0].T.tolist()")
        self.assert_as_pytorch("""
            [n[0, 0].to(d).item() for d in (m.bool, m.int8, m.uint16, m.int64, m.half, m.float32, m.float8_e5m2)]
            m.tensor([[2**64 - 1]], dtype=m.uint64).item() ¦ (p[0, 0].double() / 3).item() ¦ (p[0, 0] / 0).item()
        """)
        self.assertEqual(repr(ingot.tensor([-1, 0, 1]) / 0), "tensor([-inf  nan  inf], dtype=float32)")
        t = ingot.tensor([[1, 2.5], [-10, 4]], requires_grad=True)
        self.assertEqual(repr(t), "tensor([[  1 2.5]\n        [-10   4]], dtype=float32, requires_grad=True)")
        self.assertEqual(repr(ingot.zeros(0, 2)), "tensor(shape=(0, 2), dtype=float32)")

    def test_a_reply_of_any_length_arrives(self) -> None:
        self.assertEqual([int(t) for t in ingot.arange(300).unbind()], list(range(300)))

    def test_a_seed_repeats_its_draws(self) -> None:
        ingot.manual_seed(5)
        first, second = ingot.randn(1000), ingot.randn(1000)
        self.assertFalse(first.equal(second))
        self.assertAlmostEqual(first.std().item(), 1, delta=0.1)
        own = ingot.Generator(5)
        self.assertTrue(ingot.randn(1000, generator=own).equal(first))
        state = own.get_state()
        ingot.rand_like(first, generator=own)
        own.set_state(state)
        self.assertTrue(ingot.randn(1000, generator=own).equal(second))
        self.assertEqual(set(ingot.randint(3, (100,)).tolist()), {0, 1, 2})
        self.assertEqual(set(ingot.randint(-1, 1, size=(100,)).tolist()), {-1, 0})

    def test_pickles_and_copies_own_their_elements(self) -> None:
        t = ingot.arange(6.0).view(2, 3).bfloat16().T
        for twin in (pickle.loads(pickle.dumps(t)), copy.deepcopy(t)):
            self.assertIs(twin.dtype, ingot.bfloat16)
            self.assertTrue(twin.equal(t))
            self.assertFalse(twin.zero_().equal(t))

    def test_safetensors_files_pass_both_ways(self) -> None:
        want: dict[str, Any] = {"a": torch.arange(6.0).view(2, 3).bfloat16(), "é": torch.tensor(True)}
        with tempfile.TemporaryDirectory() as folder:
            theirs, ours = Path(folder, "theirs.safetensors"), Path(folder, "ours.safetensors")
            safetensors.torch.save_file(want, theirs)
            got = ingot.load_file(theirs)
            self.assert_same(list(got.values()), list(want.values()))
            ingot.save_file(got, ours, {"note": "x"})
            torch.testing.assert_close(safetensors.torch.load_file(ours), want)
