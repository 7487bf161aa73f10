"""Loaded by every Python that the test command starts; attaches the reporters when a runner is imported.

Nothing names a plugin from outside, so a Python that misses this file still runs its tests.
These files keep to syntax that Python 2.7 accepts.
"""
import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))


def attach_subprocess(subprocess):
    """tox and nox give their commands a clean environment, which would drop the reporters."""
    original = subprocess.Popen.__init__

    def __init__(self, *args, **kwargs):
        reports = os.environ.get("FIXWRIGHT_REPORTS")
        if reports and kwargs.get("env") is not None:
            env = dict(kwargs["env"], FIXWRIGHT_REPORTS=reports)
            others = [path for path in env.get("PYTHONPATH", "").split(os.pathsep) if path not in ("", HERE)]
            env["PYTHONPATH"] = os.pathsep.join([HERE] + others)
            kwargs["env"] = env
        original(self, *args, **kwargs)

    subprocess.Popen.__init__ = __init__


class AfterImport(object):
    """Calls a function with a module once that module has been imported."""

    def __init__(self, callbacks):
        self.callbacks = callbacks

    def find_spec(self, name, path=None, target=None):
        callback = self.callbacks.pop(name, None)
        if callback is None:
            return None
        import importlib.util

        spec = importlib.util.find_spec(name)
        if spec is None or not hasattr(spec.loader, "exec_module"):
            return spec
        execute = spec.loader.exec_module

        def exec_module(module):
            execute(module)
            if module.__name__ == name:
                callback(module)

        spec.loader.exec_module = exec_module
        return spec

    if sys.version_info[0] == 2:

        def find_module(self, name, path=None):
            return self if name in self.callbacks else None

        def load_module(self, name):
            callback = self.callbacks.pop(name)
            __import__(name)
            callback(sys.modules[name])
            return sys.modules[name]


def run_shadowed_sitecustomize():
    for directory in sys.path:
        path = os.path.join(directory, "sitecustomize.py")
        if os.path.abspath(directory) != HERE and os.path.isfile(path):
            with open(path, "rb") as source:
                exec(compile(source.read(), path, "exec"), {"__name__": "sitecustomize", "__file__": path})
            return


def attach_all(attachments):
    """From pairs of a module's name and a function to call with that module."""
    pending = {}
    for name, attach in attachments:
        if name in sys.modules:
            attach(sys.modules[name])
        else:
            pending[name] = attach
    sys.meta_path.insert(0, AfterImport(pending))


if os.environ.get("FIXWRIGHT_REPORTS"):
    import fixwright_django
    import fixwright_pytest
    import fixwright_unittest

    attach_all(
        [
            ("_pytest.config", fixwright_pytest.attach),
            ("unittest.runner", fixwright_unittest.attach),
            ("unittest.loader", fixwright_unittest.attach_loader),
            ("argparse", fixwright_django.attach),
            ("subprocess", attach_subprocess),
        ]
    )
# A parallel run's workers do not report, but they do record coverage.
if hasattr(sys, "monitoring") and os.path.isdir(os.path.join(os.path.dirname(HERE), "coverage")):
    import fixwright_coverage

    attach_all(
        [
            ("_pytest.config", fixwright_coverage.attach_pytest),
            ("unittest.suite", fixwright_coverage.attach_unittest),
        ]
    )
run_shadowed_sitecustomize()
