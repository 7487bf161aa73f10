"""A pytest plugin that reports each test. Under xdist it runs in the controller only. PYTEST_DONT_REWRITE"""
import os

from fixwright_report import Report, Selection, list_subtests

# Passed, failed, nothing collected. The rest are interruptions and errors of pytest itself.
FINISHED_STATUSES = (0, 1, 5)
NOTHING_COLLECTED = 5


def attach(config_module):
    config_module.default_plugins = tuple(config_module.default_plugins) + (__name__,)


def pytest_cmdline_main(config):
    if any(getattr(config.option, name, False) for name in ("help", "version", "collectonly", "markers")):
        return
    selection = Selection.read()
    report = Report.claim("pytest")
    if report is not None:
        lift_failure_limit(config)
        config.option.stepwise = False
        config.option.continue_on_collection_errors = True
        config.pluginmanager.register(Recorder(report, config), "fixwright-recorder")
        if selection is not None:
            select(config, selection)


# What pytest.hookimpl(tryfirst=True) sets; pytest cannot be imported this early.
pytest_cmdline_main.pytest_impl = {"tryfirst": True}


def lift_failure_limit(config):
    invocation = getattr(config, "invocation_params", None)
    if config.option.maxfail and invocation is not None:
        # xdist's workers parse the original arguments again.
        args = list(invocation.args)
        args.insert(args.index("--") if "--" in args else len(args), "--maxfail=0")
        object.__setattr__(invocation, "args", tuple(args))
    config.option.maxfail = 0


def select(config, selection):
    # xdist's workers would not know of the selection.
    if hasattr(config.option, "numprocesses"):
        vars(config.option).update(numprocesses=0, dist="no", distload=False, tx=[])
    config.pluginmanager.register(Selector(selection), "fixwright-selector")


class Selector(object):
    def __init__(self, selection):
        self.selection = selection

    def pytest_collection_modifyitems(self, items):
        if self.selection.titles is not None:
            items[:] = [item for item in items if any(map(self.selection.has_title, titles_of(item)))]

    def pytest_sessionfinish(self, session):
        # In `pytest a && pytest b`, nothing of `a` may be selected.
        if session.exitstatus == NOTHING_COLLECTED:
            session.exitstatus = 0

    def is_selected(self, collector):
        path = str(getattr(collector, "path", None) or collector.fspath)
        return os.path.isdir(path) or self.selection.has_file(path)

    def pytest_make_collect_report(self, collector):
        """Other files are not even imported, which is most of a short run's time."""
        if hasattr(collector, "perform_collect") or type(collector).__name__ == "Package":
            return None
        if self.is_selected(collector):
            return None
        from _pytest.runner import CollectReport

        return CollectReport(collector.nodeid, "passed", None, [])

    pytest_make_collect_report.pytest_impl = {"tryfirst": True}


def titles_of(item):
    """A test's name within its file. A doctest is selected by the last part of that."""
    title = item.nodeid.replace("::()", "").partition("::")[2]
    return title, title.split(".")[-1]


def is_test_function(nodeid, location):
    """False for doctests and linters' items, which live in the product's own files."""
    return nodeid.split("[")[0].split("::")[-1] == str(location[2]).split("[")[0].split(".")[-1]


def message_of(report):
    return getattr(report, "longreprtext", None) or str(report.longrepr)


def subtest_title(report):
    return report.head_line[len(report.location[2]) :]


class Recorder(object):
    def __init__(self, report, config):
        self.report = report
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        self.running = {}
        self.unfinished = set()
        self.finished = False

    def identify(self, nodeid):
        return {"name": nodeid.replace("::()", ""), "file": os.path.join(self.root, nodeid.split("::")[0])}

    def pytest_collectreport(self, report):
        if report.failed:
            nodeid = "" if report.nodeid == "." else report.nodeid
            fields = self.identify(nodeid or "collection")
            self.report.add("fault", scope=nodeid, message=message_of(report), **fields)

    def pytest_collection_finish(self, session):
        self.unfinished = set(item.nodeid for item in session.items)

    def pytest_runtest_logstart(self, nodeid, location):
        self.report.add("begin", **self.identify(nodeid))

    def pytest_runtest_logreport(self, report):
        result = self.running.setdefault(report.nodeid, {"status": "skipped", "subtests": [], "durationMs": 0})
        if not hasattr(report, "context"):
            result["durationMs"] += round(getattr(report, "duration", 0) * 1000, 1)
        if hasattr(report, "context"):  # A subtest has a context.
            message = message_of(report) if report.failed else None
            result["subtests"].append((lambda: subtest_title(report), report.outcome, message))
        # pytest also fails a test for its subtests' sake, with a plain sentence.
        elif report.failed and not isinstance(report.longrepr, str):
            result["subtests"].append((None, "failed", message_of(report)))
        if result["status"] != "failed":
            if report.failed:
                result.update(status="failed", message=message_of(report))
            elif report.when == "call" and not hasattr(report, "context"):
                result["status"] = "passed" if report.passed else "skipped"
                if report.skipped and hasattr(report, "wasxfail"):
                    result["failedAsExpected"] = True
        # xdist reports a crashed worker's test in a phase of its own, with no teardown.
        if report.when not in ("setup", "call"):
            fields = dict(self.running.pop(report.nodeid), **self.identify(report.nodeid))
            fields["subtests"] = list_subtests(fields["subtests"]) if fields["status"] == "failed" else None
            self.unfinished.discard(report.nodeid)
            self.report.add("test", inline=not is_test_function(report.nodeid, report.location), **fields)

    def pytest_sessionfinish(self, exitstatus):
        # pytest.exit() can stop the run with any status.
        self.finished = exitstatus in FINISHED_STATUSES and not self.unfinished

    def pytest_unconfigure(self):
        self.report.close(self.finished)
