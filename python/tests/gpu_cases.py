"""Tensors on vulkan:0, which python_test.go makes lavapipe."""

import ingot
import numpy as np
import reference
import torch

GPU = "vulkan:0"


class OnAGPU(reference.TestCase):
    def test_it_is_listed(self) -> None:
        self.assertIn(GPU, ingot.devices())
        self.assertNotIn("vulkan", ingot.missing_backends())
        device = ingot.device("vulkan")
        self.assertEqual((device.type, device.index, device.info()["kind"]), ("vulkan", 0, "software"))

    def test_values_and_gradients_are_pytorchs(self) -> None:
        text = "a = x.to(d); (2 - a[[2, 0], 1:]).exp() @ m.ones(3, 2, device=d) + m.where(a[0, :2] > 0, 1, 0.5)"
        with ingot.count() as counted:
            got, ours = reference.run(ingot, f"d = {GPU!r}; {text}", gradients=True)
            got.sum().backward()
        want, theirs = reference.run(torch, f"d = 'cpu'; {text}", gradients=True)
        want.sum().backward()
        self.assert_same((got, ours["x"].grad), (want, theirs["x"].grad))
        self.assertEqual((got.device, ours["x"].grad.device, counted.host_fallbacks), (GPU, "cpu", 0))
        self.assertEqual(counted.downloaded_bytes, 48)  # The gradient of x.

    def test_nothing_moves_implicitly(self) -> None:
        t = ingot.tensor([1.0, 2.0], device=GPU)
        self.assertEqual(repr(t), "tensor([1 2], dtype=float32, device='vulkan:0')")
        self.assertRaisesRegex(ingot.DeviceError, "vulkan:0 and cpu", ingot.add, t, ingot.ones(2))
        self.assertRaisesRegex(RuntimeError, r"cpu\(\)", np.asarray, t)
        self.assertRaisesRegex(BufferError, r"cpu\(\)", t.__dlpack__)
        self.assertRaises(BufferError, np.from_dlpack, t, device="cpu", copy=False)
        self.assertEqual(np.from_dlpack(t, device="cpu").tolist(), [1, 2])
        self.assertEqual(ingot.from_dlpack(t.cpu().numpy(), device=GPU).device, GPU)

    def test_an_assigned_tensor_is_moved(self) -> None:
        t, host = ingot.zeros(3, device=GPU), ingot.zeros(3)
        t[0], t[[2, 1]] = ingot.tensor(1.0), ingot.tensor([3, 2])
        host[:] = t
        self.assertEqual(host.tolist(), [1, 2, 3])

    def test_the_host_converts_what_is_moved_to_it(self) -> None:
        t = ingot.ones(32, device=GPU)
        with ingot.strict():  # Only the CPU can quantize.
            self.assertEqual(t.to("cpu", ingot.q8_0).dtype, ingot.q8_0)

    def test_a_kernels_fault_is_raised_by_the_next_wait(self) -> None:
        with self.assertRaises(IndexError):
            ingot.ones(2, device=GPU)[[5]]
            ingot.synchronize(GPU)
