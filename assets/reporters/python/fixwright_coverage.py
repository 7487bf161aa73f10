"""Records the functions that each test file enters, for src/verify/ranking/record-coverage.ts. PYTEST_DONT_REWRITE

It needs sys.monitoring, of Python 3.12. A function reports once and is then switched off until the next test file,
so the tests run at nearly their own speed. Each process writes a file of its own, as workers of a parallel run must.
"""
import os
import sys

# Bound now, because tests replace such functions.
from os import close, getpid, write
from os import open as open_descriptor
from os.path import realpath

DIRECTORY = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "coverage")
# The ids that Python reserves for no kind of tool.
FREE_TOOL_IDS = (4, 3)
# Set for functions, and not for the bodies of modules and classes.
CO_OPTIMIZED = 1

recorder = None


def switch_to(path):
    """Says which test file runs from now on: None for none. Coverage only orders tests, so it never fails one."""
    global recorder
    try:
        if recorder is None and path is not None:
            recorder = Recorder()
        if recorder is not None:
            recorder.switch_to(path)
    except Exception:
        pass


def attach_pytest(config_module):
    config_module.default_plugins = tuple(config_module.default_plugins) + (__name__,)


def pytest_runtest_protocol(item):
    switch_to(str(getattr(item, "path", None) or item.fspath))


# What pytest.hookimpl(tryfirst=True) sets; pytest cannot be imported this early.
pytest_runtest_protocol.pytest_impl = {"tryfirst": True}


def pytest_sessionfinish():
    switch_to(None)


def attach_unittest(suite_module):
    """A suite calls the first method before each test and its class's fixtures, and the second as a module ends."""
    suite_class = suite_module.TestSuite
    set_up_class, tear_down_module = suite_class._handleClassSetUp, suite_class._handleModuleTearDown

    def _handleClassSetUp(self, test, result):
        switch_to(getattr(sys.modules.get(type(test).__module__), "__file__", None))
        return set_up_class(self, test, result)

    def _handleModuleTearDown(self, result):
        tear_down_module(self, result)
        switch_to(None)

    suite_class._handleClassSetUp, suite_class._handleModuleTearDown = _handleClassSetUp, _handleModuleTearDown


class Recorder(object):
    def __init__(self):
        from json import dumps

        self.dumps = dumps
        self.root = realpath(os.path.join(DIRECTORY, "root")) + os.sep
        self.start = os.getcwd()
        self.paths = {}
        self.pid = None
        self.current = None
        self.entered = []
        monitoring = sys.monitoring
        note, disable = self.entered.append, monitoring.DISABLE
        tool = next(tool for tool in FREE_TOOL_IDS if monitoring.get_tool(tool) is None)
        monitoring.use_tool_id(tool, "fixwright")
        monitoring.register_callback(tool, monitoring.events.PY_START, lambda code, _: note(code) or disable)
        monitoring.set_events(tool, monitoring.events.PY_START)

    def switch_to(self, path):
        if path == self.current:
            return
        finished, self.current = self.current, path
        if finished is not None:
            self.save(self.path_of(finished), list(self.entered))
        del self.entered[:]
        if path is not None:
            sys.monitoring.restart_events()

    def path_of(self, filename):
        """From the repository's top. None for generated code and installed packages."""
        if filename not in self.paths:
            path = realpath(os.path.join(self.start, filename))
            is_own = path.startswith(self.root) and "-packages/" not in path and not filename.startswith("<")
            self.paths[filename] = path[len(self.root) :] if is_own else None
        return self.paths[filename]

    def save(self, test_file, codes):
        """One line. It names the functions that no earlier line has, and gives all of them by their numbers."""
        if test_file is None:
            return
        if self.pid != getpid():
            self.pid, self.numbers, self.name = getpid(), {}, "%d-%s.jsonl" % (getpid(), os.urandom(4).hex())
        added, entered = [], set()
        for code in codes:
            function = (self.path_of(code.co_filename), code.co_qualname.split(".<locals>")[0])
            if function[0] in (None, test_file) or "<" in function[1] or not code.co_flags & CO_OPTIMIZED:
                continue
            if function not in self.numbers:
                self.numbers[function] = len(self.numbers)
                added.append(function)
            entered.add(self.numbers[function])
        line = self.dumps({"file": test_file, "added": added, "entered": list(entered)}, separators=(",", ":"))
        descriptor = open_descriptor(os.path.join(DIRECTORY, self.name), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
        try:
            write(descriptor, (line + "\n").encode("ascii"))
        finally:
            close(descriptor)
