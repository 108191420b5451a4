"""The manual's examples."""

import doctest
import re
import unittest
from pathlib import Path


class Manual(unittest.TestCase):
    def test_its_sessions_print_what_it_says(self) -> None:
        manual = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
        sessions = "\n".join(re.findall(r"```pycon\n(.*?)```", manual, re.DOTALL))
        failed, run = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(sessions, {}, "manual", None, 0))
        self.assertEqual((failed, run > 0), (0, True))
