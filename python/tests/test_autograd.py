"""Gradients, against PyTorch's."""

import asyncio
import concurrent.futures
from collections.abc import Generator

import ingot
import reference
import torch


class Gradients(reference.TestCase):
    def test_through_operators_and_promotion(self) -> None:
        self.assert_gradients_as_pytorch("""
            x * x + v ¦ 2 / p - x / p ¦ p ** y ¦ 2 ** x ¦ x % p ¦ x @ w ¦ x * n ¦ x.double() * y ¦ -abs(x) ¦ 1 - x
            m.where(mask, x, 0.5) ¦ x.clamp(-p, p) ¦ m.cat([x, y.double()]) ¦ x.max(1).values ¦ x.var(0) ¦ x.sort()[0]
        """)

    def test_through_indexing_and_writes(self) -> None:
        self.assert_gradients_as_pytorch("""
            cube[1, ::2, None] ¦ x[ids] ¦ x[mask] ¦ cube[[0, 1], :, [3, 3]] ¦ x.T.reshape(2, 6) ¦ x * x.detach()
            a = x * 2; a[1] = v; a ¦ a = x * 2; a[mask] = 0; a * y ¦ a = m.zeros(3, 4); a[:, 1:] += y[:, :3]; a
            a = p + 1; a *= y.double(); a ¦ a = p + 1; a **= 2; a ¦ a = x + 0; a[[2, 0]] = y[:2]; a
        """)

    def test_through_layers(self) -> None:
        self.assert_gradients_as_pytorch("""
            F.linear(x, w.T, w[0]) ¦ F.gelu(x, approximate='tanh') ¦ F.leaky_relu(x) ¦ F.softplus(x, beta=2)
            x.softmax(-1) ¦ F.layer_norm(cube, (3, 4), x, y) ¦ F.rms_norm(x, [4], v) ¦ F.group_norm(image, 2)
            F.batch_norm(x, None, None, v, training=True) ¦ F.instance_norm(image) ¦ F.embedding(ids, x)
            F.conv2d(image, kernel, v, 2, 1) ¦ F.conv1d(image[0, None, :, 0], kernel[..., 0], padding='same')
            F.conv_transpose2d(image[..., :2, :2], kernel, stride=2) ¦ F.max_pool2d(image, 3, stride=2, ceil_mode=True)
            F.avg_pool2d(image, (2, 3)) ¦ F.adaptive_avg_pool2d(image, (1, 2)) ¦ F.pad(cube, (1, 2), 'reflect')
            F.interpolate(image, scale_factor=2, mode='bilinear') ¦ F.cross_entropy(x, ids, label_smoothing=0.1)
            F.cross_entropy(x, ids, ignore_index=0) ¦ F.nll_loss(x, ids, reduction='none') ¦ F.mse_loss(x, y)
            F.kl_div(x, p, reduction='batchmean') ¦ F.kl_div(x, y, reduction='none', log_target=True)
            F.scaled_dot_product_attention(cube, cube * y, cube + v, is_causal=True)
            F.scaled_dot_product_attention(x, y, p, mask[:, :3] | m.eye(3).bool(), scale=0.3)
        """)

    def test_a_training_loop_ends_at_the_same_weights(self) -> None:
        loop = """
for _ in range(20):
    F.cross_entropy((x * v).tanh() @ w, ids).backward()
    with m.no_grad():
        v -= 0.1 * v.grad
        w.grad /= 2
        w.data.add_(w.grad, alpha=-0.2)
    v.grad = None
    w.grad.zero_()
result = v, w; result"""
        self.assert_same(*(reference.run(m, loop, True)[0] for m in (ingot, torch)))

    def test_bookkeeping(self) -> None:
        self.assert_as_pytorch("""
            x.requires_grad_(); a = x * 2; (x.is_leaf, a.is_leaf, a.requires_grad, a.detach().requires_grad, x.grad)
            x.requires_grad = True; a = (x * x).sum(); a.backward(retain_graph=True); a.backward(); x.grad
            x.requires_grad_(); a = x * 2; a.retain_grad(); (a * a).sum().backward(); a.grad
            x.requires_grad_(); x.grad = y.clone(); x.sum().backward(); x.grad
            x.requires_grad_(); y.requires_grad_(); (m.autograd.grad(x * x, [x, y], p, allow_unused=True), x.grad)
            x.requires_grad_(); x.requires_grad_(False); (x * 2).requires_grad
            m.zeros(2, requires_grad=True).is_leaf ¦ m.ones_like(x, requires_grad=True).requires_grad
        """)

    def test_a_mode_nests_decorates_and_stays_in_its_thread(self) -> None:
        w = ingot.ones(2, requires_grad=True)

        def recorded() -> bool:
            return (w * 2).requires_grad

        self.assertFalse(ingot.no_grad()(recorded)())
        with concurrent.futures.ThreadPoolExecutor(1) as other:
            other.submit(recorded).result()  # Some versions of Python give a new thread its parent's modes.
            with ingot.no_grad():
                self.assertFalse(recorded() or w[0].requires_grad or ingot.is_grad_enabled())
                self.assertTrue(other.submit(recorded).result())
                with ingot.enable_grad():
                    self.assertTrue(recorded())
        self.assertTrue(recorded())

    def test_a_mode_lasts_through_the_generator_or_coroutine_that_it_decorates(self) -> None:
        seen = []

        @ingot.no_grad()
        def steps() -> Generator[object, object, None]:
            try:
                yield (yield ingot.is_grad_enabled()), ingot.is_grad_enabled()
            finally:
                seen.append(ingot.is_grad_enabled())

        @ingot.no_grad()
        async def later() -> bool:
            await asyncio.sleep(0)
            return ingot.is_grad_enabled()

        running = steps()
        self.assertEqual((next(running), ingot.is_grad_enabled(), running.send(5)), (False, True, (5, False)))
        running.close()
        self.assertEqual((len(list(steps())), seen, asyncio.run(later())), (2, [False, False], False))

    def test_a_mode_can_be_entered_again(self) -> None:
        mode = ingot.no_grad()
        for _ in range(2):
            with mode, mode:
                self.assertFalse(ingot.is_grad_enabled())
            self.assertTrue(ingot.is_grad_enabled())

    def test_misuse_is_an_error(self) -> None:
        w = ingot.ones(2, requires_grad=True)
        with self.assertRaisesRegex(RuntimeError, "leaf"):
            w += 1
        saved = w * 2
        loss = (saved * saved).sum()
        saved[0] = 5
        with self.assertRaisesRegex(RuntimeError, "in place"):
            loss.backward()
        with ingot.autograd.detect_anomaly(), self.assertRaisesRegex(RuntimeError, "Sqrt"):
            (w - 1).sqrt().sum().backward()
