"""Reports each test of unittest's text runner, which Django's runner also uses."""
import re
import sys

from fixwright_report import Report, Selection, list_subtests


def attach_loader(loader_module):
    """Narrows discovery, and modules named on the command line, to the selected files."""
    selection = Selection.read()
    if selection is None:
        return
    loader_class = loader_module.TestLoader
    match_path, load_module = loader_class._match_path, loader_class.loadTestsFromModule

    def is_selected(path):
        # The runner's own tests may load others.
        return Report.active or selection.has_file(path)

    def _match_path(self, path, full_path, pattern):
        return match_path(self, path, full_path, pattern) and is_selected(full_path)

    def loadTestsFromModule(self, module, *args, **kwargs):
        # A module with load_tests may gather other files' tests.
        if hasattr(module, "load_tests") or is_selected(getattr(module, "__file__", None) or ""):
            return load_module(self, module, *args, **kwargs)
        return self.suiteClass()

    def getTestCaseNames(self, case):
        names = test_names(self, case)
        return [name for name in names if Report.active or selection.has_title(case.__name__ + "." + name)]

    test_names = loader_class.getTestCaseNames
    if selection.titles is not None:
        loader_class.getTestCaseNames = getTestCaseNames
    loader_class._match_path, loader_class.loadTestsFromModule = _match_path, loadTestsFromModule


def attach(runner_module):
    runner_class = runner_module.TextTestRunner
    original_run = runner_class.run

    def run(self, suite):
        report = Report.claim("unittest")
        if report is None:
            return original_run(self, suite)
        recorder = Recorder(report)
        make_result = self._makeResult
        self._makeResult = lambda: recorder.watch(make_result())
        self.failfast = False
        if hasattr(suite, "failfast"):  # Django's parallel suite.
            suite.failfast = False
            report.add("workers")
        finished = False
        try:
            result = original_run(self, suite)
            finished = not result.shouldStop
            return result
        finally:
            del self._makeResult
            report.close(finished)

    runner_class.run = run


def identify(test):
    module = type(test).__module__
    if module == "doctest":
        return {"name": test.id(), "file": test._dt_test.filename, "inline": True}
    return {"name": test.id(), "file": getattr(sys.modules.get(module), "__file__", None)}


def description_of(test):
    try:
        description = test.shortDescription()
    except Exception:  # Projects override it.
        return None
    return description if isinstance(description, str) else None


def unloadable_scope(test):
    """The module or class that a stand-in for an import error or a failed fixture speaks for."""
    if type(test).__name__ in ("_FailedTest", "ModuleImportFailure"):
        return test._testMethodName
    fixture = re.match(r"(?:setUp|tearDown)(?:Class|Module) \((.+)\)$", test.id())
    return fixture.group(1) if fixture else None


def describe(error):
    import traceback

    try:
        return "".join(traceback.format_exception(*error))
    except Exception:  # Django's workers may send errors without a real traceback.
        return repr(error[1])


class Recorder(object):
    def __init__(self, report):
        self.report = report
        self.running = {}

    def watch(self, result):
        for method, listener in {
            "startTest": self.start,
            "stopTest": self.stop,
            "addSuccess": lambda test: self.settle(test, "passed"),
            "addError": self.fail,
            "addFailure": self.fail,
            "addSubTest": self.add_subtest,
            "addSkip": self.skip,
            "addUnexpectedSuccess": lambda test: self.settle(test, "failed", "Unexpected success"),
        }.items():
            if hasattr(result, method):
                setattr(result, method, self.chain(listener, getattr(result, method)))
        return result

    @staticmethod
    def chain(listener, original):
        def method(*args, **kwargs):
            listener(*args, **kwargs)
            return original(*args, **kwargs)

        return method

    def start(self, test):
        if unloadable_scope(test) is None:
            self.running[test.id()] = {"status": "skipped", "subtests": []}
            self.report.add("begin", **identify(test))

    def settle(self, test, status, message=None):
        result = self.running.get(test.id())
        if result is not None and result["status"] != "failed":
            result.update(status=status, message=message)

    def note(self, test, subtest, status, message=None):
        """The subtest is None for a failure outside the subtests."""
        if test.id() in self.running:
            name = subtest and (lambda: subtest.id()[len(test.id()) :])
            self.running[test.id()]["subtests"].append((name, status, message))
        if status == "failed":
            self.settle(test, status, message)

    def add_subtest(self, test, subtest, error):
        self.note(test, subtest, "failed" if error else "passed", error and describe(error))

    def skip(self, test, reason=None):
        if type(test).__name__ == "_SubTest":
            self.note(test.test_case, test, "skipped")

    def fail(self, test, error):
        if test.id() in self.running:
            self.note(test, None, "failed", describe(error))
        else:
            scope = unloadable_scope(test) or test.id()
            self.report.add("fault", name=scope, scope=scope, message=describe(error))

    def stop(self, test):
        result = self.running.pop(test.id(), None)
        if result is not None:
            result["subtests"] = list_subtests(result["subtests"]) if result["status"] == "failed" else None
            result["durationMs"] = self.report.lap()
            self.report.add("test", description=description_of(test), **dict(result, **identify(test)))
