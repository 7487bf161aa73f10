"""Runs a whole suite and writes which lines each test file executes, as one JSON line a file.

    python executed_lines.py OUTPUT -m pytest
    python executed_lines.py OUTPUT tests/runtests.py --parallel 1

It shares no code with the product's recorder, since it is what the product is measured against.
Lines that run before the first test belong to the file "".
"""
import json
import os
import runpy
import sys
import time
import unittest

ROOT = os.getcwd() + os.sep
TOOL = 4
monitoring = sys.monitoring
output = open(sys.argv[1], "w")
clock, dumps, pid = time.process_time, json.dumps, os.getpid()
current = {"file": "", "since": clock(), "lines": {}}


def on_line(code, line):
    if code.co_filename.startswith(ROOT):
        current["lines"].setdefault(code.co_filename[len(ROOT) :], set()).add(line)
    return monitoring.DISABLE


def enter(path):
    file = path[len(ROOT) :]
    if file == current["file"] or os.getpid() != pid:
        return
    lines = {name: sorted(numbers) for name, numbers in list(current["lines"].items())}
    output.write(dumps({"file": current["file"], "seconds": clock() - current["since"], "lines": lines}) + "\n")
    output.flush()
    current.update(file=file, since=clock(), lines={})
    monitoring.restart_events()


class Plugin:
    def pytest_runtest_logstart(self, nodeid):
        enter(ROOT + nodeid.split("::")[0])


def watch_unittest():
    set_up_class = unittest.TestSuite._handleClassSetUp
    outermost = []

    def _handleClassSetUp(self, test, result):
        # Tests of test runners run suites of their own, with another result.
        outermost[:] = outermost or [result]
        path = getattr(sys.modules.get(type(test).__module__), "__file__", None) or ""
        if result is outermost[0] and path.startswith(ROOT):
            enter(path)
        set_up_class(self, test, result)

    unittest.TestSuite._handleClassSetUp = _handleClassSetUp


if __name__ == "__main__":
    monitoring.use_tool_id(TOOL, "executed lines")
    monitoring.register_callback(TOOL, monitoring.events.LINE, on_line)
    monitoring.set_events(TOOL, monitoring.events.LINE)
    try:
        if sys.argv[2:4] == ["-m", "pytest"]:
            sys.path[0] = os.getcwd()
            import pytest

            sys.exit(pytest.main(sys.argv[4:], plugins=[Plugin()]))
        watch_unittest()
        sys.argv = sys.argv[2:]
        sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
        runpy.run_path(os.path.abspath(sys.argv[0]), run_name="__main__")
    finally:
        enter(ROOT + "(end)")
