"""ingot as a guest in the interpreter: errors, threads, forks, signals, exits and counters."""

import concurrent.futures
import subprocess
import sys
import tempfile
import textwrap
import threading
import unittest
from pathlib import Path

import ingot


class Errors(unittest.TestCase):
    def test_each_failure_is_the_fitting_exception(self) -> None:
        scope = {"ingot": ingot, "x": ingot.ones(2, 3), "n": ingot.tensor([1, 0])}
        for text, kind, words in [
            ("x @ x", ValueError, "inner sizes 3 and 2"),
            ("x @ x", RuntimeError, "ops.Matmul"),
            ("x.T.view(6)", ValueError, "layout"),
            ("x @ x.T.double()", TypeError, "f32 and f64"),
            ("n.add_(0.5)", TypeError, "cannot be stored in ingot.int64"),
            ("n.div_(2)", TypeError, "cannot be stored in ingot.int64"),
            ("x + 'a'", TypeError, "unsupported operand"),
            ("x.sum(1.5)", TypeError, "dim must be an integer, not float"),
            ("x.std(False)", TypeError, "dim must be an integer or several, not bool"),
            ("x[n.to(ingot.uint8)]", IndexError, "uint8 index is a mask to PyTorch"),
            ("ingot.exp([1.0])", TypeError, "x must be an ingot.Tensor"),
            ("ingot.cat(x)", TypeError, "sequence of tensors"),
            ("ingot.zeros(2, dtype=float)", TypeError, "ingot.float32"),
            ("ingot.tensor(['a'])", TypeError, "must be a number, not str"),
            ("ingot.Tensor([1])", TypeError, "ingot.tensor"),
            ("x[2]", IndexError, "index 2 is out of range"),
            ("x[[0, 5]]", IndexError, "out of range"),
            ("x[0, 0, 0]", IndexError, "too many"),
            ("x[0.5]", IndexError, "not a float"),
            ("x[x[0] > 0]", IndexError, "mask of shape"),
            ("x[::-1]", ValueError, "flip"),
            ("n // n", ZeroDivisionError, "division by zero"),
            ("n + 2**64", ValueError, "more than 64 bits"),
            ("x.sum(2**63)", ValueError, "out of range"),
            ("ingot.tensor([300], ingot.uint8)", OverflowError, "uint8 cannot hold"),
            ("ingot.tensor([[1], [1, 2]])", ValueError, "one length"),
            ("ingot.tensor((a := [], a.append(a))[0])", ValueError, "holds itself"),
            ("bool(x)", ValueError, "not one number"),
            ("ingot.mse_loss(x, x, 'average')", ValueError, "choose among mean, none, sum"),
            ("ingot.kl_div(x, x, reduction='batch')", ValueError, "choose among batchmean, mean"),
            ("x.to('tpu')", ingot.DeviceError, "not a device"),
            ("x.to('cuda:99')", ingot.DeviceError, "cuda:99"),
            ("ingot.load_file('absent.safetensors')", FileNotFoundError, "absent.safetensors"),
            ("ingot.load_file(ingot.__file__)", ValueError, "format"),
        ]:
            with self.subTest(text), self.assertRaisesRegex(kind, words):
                eval(text, scope)

    def test_a_full_device_raises_memory_error_and_recovers(self) -> None:
        ingot.set_memory_limit(ingot.memory_stats()["in_use_bytes"] + (1 << 20))
        self.addCleanup(ingot.set_memory_limit, 0)
        self.assertRaises(MemoryError, ingot.ones, 1 << 20)
        self.assertEqual(ingot.ones(1000).sum().item(), 1000)


class Counters(unittest.TestCase):
    def test_a_count_sees_its_own_statement_and_those_within_it(self) -> None:
        x, copies = ingot.ones(30, 20), ingot.contiguous_copy_count()
        with ingot.count() as outer:
            x.exp()
            with ingot.count() as inner:
                x.T.contiguous()
            x.exp()
        x.T.contiguous()
        self.assertEqual((inner.operations, inner.contiguous_copies, inner.allocated_bytes), (1, 1, 2400))
        self.assertEqual((outer.operations, outer.contiguous_copies, outer.host_fallbacks), (3, 1, 0))
        self.assertEqual(ingot.contiguous_copy_count() - copies, 2)
        self.assertEqual(outer.as_dict(), {name: getattr(outer, name) for name in outer.as_dict()})
        self.assertNotIn("cpu", [backend for backend, _, _ in ingot.host_fallbacks()])

    def test_strict_refuses_a_layout_copy(self) -> None:
        x = ingot.ones(3, 2).T
        with ingot.strict():
            x.exp()
            self.assertRaisesRegex(ingot.StrictError, "needs a copy, in a strict scope;", x.reshape, 6)
        self.assertEqual(x.reshape(6).shape, (6,))


class Threads(unittest.TestCase):
    def test_another_thread_runs_during_an_operation(self) -> None:
        """With so long an interval, the other thread gets the GIL only if this one gives it up."""
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        x, go, ran = ingot.ones(400, 400), threading.Event(), threading.Event()
        other = threading.Thread(target=lambda: go.wait() and ran.set())  # type: ignore[func-returns-value]
        sys.setswitchinterval(1000)
        other.start()
        go.set()
        sum(range(1_000_000))
        ran_in_python = ran.is_set()
        ran_in_ingot = any((x @ x).ndim and ran.is_set() for _ in range(500))
        other.join()
        self.assertEqual((ran_in_python, ran_in_ingot), (False, True))

    def test_threads_add_to_one_gradient(self) -> None:
        w = ingot.ones(1000, requires_grad=True)
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda i: (w * i).sum().backward(), range(400)))
        self.assertTrue(w.grad is not None and (w.grad == sum(range(400))).all())

    def test_the_number_of_threads_can_be_set(self) -> None:
        self.addCleanup(ingot.set_num_threads, 0)
        ingot.set_num_threads(3)
        self.assertEqual(ingot.get_num_threads(), 3)


class Processes(unittest.TestCase):
    def output_of(self, program: str) -> str:
        with tempfile.TemporaryDirectory() as folder:
            script = Path(folder, "program.py")
            script.write_text(textwrap.dedent(program))
            command = [sys.executable, "-W", "ignore::DeprecationWarning", str(script)]
            done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def test_spawned_workers_exchange_tensors(self) -> None:
        output = self.output_of("""
            import multiprocessing, ingot
            if __name__ == "__main__":
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    print(pool.apply(ingot.sum, (ingot.arange(5),)).item())
        """)
        self.assertEqual(output, "10\n")

    def test_the_interpreter_ends_cleanly_with_memory_shared_and_work_running(self) -> None:
        self.output_of("""
            import threading, numpy as np, ingot
            np.kept = cycle = [np.from_dlpack(ingot.ones(9)), ingot.from_dlpack(np.ones(9)), ingot.ones(9).__dlpack__()]
            cycle.append(cycle)
            x = ingot.ones(200, 200)
            def work():
                while True:
                    np.from_dlpack(x @ x)
            threading.Thread(target=work, daemon=True).start()
            x @ x
        """)

    if sys.platform != "win32":

        def test_a_forked_child_gets_an_error_and_can_drop_what_it_inherited(self) -> None:
            output = self.output_of("""
                import gc, os, signal, sys, threading, numpy as np, ingot
                x, busy = ingot.ones(200, 200), True
                shared = [np.from_dlpack(x), ingot.from_numpy(np.ones(9)), x.__dlpack__()]
                def work():
                    while busy:
                        x @ x
                worker = threading.Thread(target=work)
                worker.start()
                for i in range(10):
                    if os.fork() == 0:
                        signal.alarm(60)
                        try:
                            x + 1
                        except ingot.ForkError as error:
                            print("spawn" in str(error), shared[0].sum())
                        del x, shared
                        gc.collect()
                        sys.exit()
                    assert os.wait()[1] == 0
                busy = False
                worker.join()
                print((x @ x)[0, 0].item())
            """)
            self.assertEqual(output, "True 40000.0\n" * 10 + "200.0\n")

        def test_a_child_that_was_forked_before_the_first_use_works(self) -> None:
            output = self.output_of("""
                import os, ingot
                if os.fork() == 0:
                    print((ingot.ones(200, 200) @ ingot.ones(200)).sum().item())
                else:
                    assert os.wait()[1] == 0
            """)
            self.assertEqual(output, "40000.0\n")

        def test_pythons_signals_are_still_its_own(self) -> None:
            output = self.output_of("""
                import os, signal, threading, ingot
                x = ingot.ones(200, 200)
                reader, writer = os.pipe()
                os.close(reader)
                try:
                    os.write(writer, b"a")
                except BrokenPipeError:
                    print("pipe")
                signal.signal(signal.SIGINT, signal.default_int_handler)
                try:
                    threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
                    while True:
                        x @ x
                except KeyboardInterrupt:
                    print("interrupt", x.sum().item())
            """)
            self.assertEqual(output, "pipe\ninterrupt 40000.0\n")
