"""Has CrossHair search for an input that breaks a contract, or on which a probe differs before and after a patch.

It reads a request as JSON from standard input, and prints one answer as JSON. src/round/review/solver/crosshair.ts has
the shape of both. The working directory is the project's folder.
"""
import base64
import copy
import inspect
import json
import os
import sys
import threading
import traceback
import types
import typing

from versions import Version

# The project may have a module of that name.
del sys.modules["versions"]

DIRECTORY = sys.path.pop(0)
LIBRARIES = os.path.join(DIRECTORY, "lib")
CODE_FILE = os.path.join(DIRECTORY, "given_code.py")
# The project may have other versions of these, and gets its own.
SHARED_LIBRARIES = {"importlib_metadata", "mypy_extensions", "packaging", "typing_extensions", "typing_inspect", "zipp"}
MOST_CHARACTERS = 1000

# What the project prints must not mix with the answer.
ANSWERS = os.dup(1)
os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def answer(outcome, **details):
    """Ends the process from any thread or depth, past whatever handlers the project has."""
    os.write(ANSWERS, json.dumps({"outcome": outcome, **details}).encode())
    os._exit(0)


def describe(error):
    return f"{type(error).__name__}: {error}"[:MOST_CHARACTERS]


sys.path.insert(0, LIBRARIES)
try:
    import crosshair.core_and_libs  # noqa: F401 (It registers the symbolic types.)
    from crosshair import auditwall
    from crosshair.behavior_compare import flexible_equal
    from crosshair.core import LazyCreationRepr, explore_paths
    from crosshair.diff_behavior import describe_behavior
    from crosshair.options import DEFAULT_OPTIONS
    from crosshair.statespace import RootNode
    from crosshair.tracers import NoTracing
    from crosshair.util import IgnoreAttempt
except Exception as error:
    answer("unavailable", reason=f"CrossHair does not load on Python {sys.version.split()[0]}. {describe(error)}")
sys.path.append(sys.path.pop(0))
sys.path.insert(0, os.getcwd())
for module_name in [name for name in sys.modules if name.split(".")[0] in SHARED_LIBRARIES]:
    del sys.modules[module_name]


def load(code, name, where):
    """Runs the given code as a module, and returns its function of that name."""
    module = sys.modules["given_code"] = types.ModuleType("given_code")
    try:
        exec(compile(code, CODE_FILE, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        answer("faulty", reason=f"The code does not load {where}. {describe(error)}")
    function = getattr(module, name, None)
    is_lazy = inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function)
    if not inspect.isfunction(function) or is_lazy:
        answer("faulty", reason=f"The code must define a plain function named `{name}`.")
    return function


def signature_of(function):
    try:
        hints = typing.get_type_hints(function)
    except Exception as error:
        answer("faulty", reason=f"The parameters' types cannot be resolved. {describe(error)}")
    parameters = inspect.signature(function).parameters.values()
    if not parameters:
        answer("faulty", reason="The function has no parameters, so there is nothing to search for.")
    for parameter in parameters:
        if parameter.name not in hints or parameter.kind is not parameter.POSITIONAL_OR_KEYWORD:
            answer("faulty", reason=f"`{parameter.name}` must be an ordinary parameter with a type, such as `n: int`.")
    return inspect.Signature([parameter.replace(annotation=hints[parameter.name]) for parameter in parameters])


def as_source(bound):
    return ", ".join(name + "=" + repr(value) for name, value in bound.arguments.items())


def call_with(function, arguments):
    """Calls the function with real values, given as the source text that the replay will have."""
    try:
        values = eval(f"dict({arguments})", function.__globals__)
    except Exception:
        answer("faulty", reason=f"The input `{arguments}` cannot be written as code. Use parameters of built-in types.")
    return function(**values)


class Contract:
    """The goal of an input on which the function `contract` raises."""

    def __init__(self, code, patched):
        # No other version is needed, so this one is never left.
        patched.__enter__()
        self.function = load(code, "contract", "with the patch")

    def is_met(self, arguments):
        _, error = describe_behavior(self.function, arguments)
        if isinstance(error, IgnoreAttempt):
            raise error
        return error is not None

    def confirm(self, arguments):
        try:
            call_with(self.function, arguments)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if frame.filename == CODE_FILE][-1]
            if own is frames[-1] and isinstance(error, (NameError, ImportError)):
                answer("faulty", reason=f"Line {own.lineno} of the code is broken. {describe(error)}")
            answer("found", input=arguments, seen=f"`{own.line}` raises {describe(error)}".rstrip(": "))

    def flaw(self):
        return None


class Difference:
    """The goal of an input on which the function `probe` returns or raises something else than before the patch."""

    def __init__(self, code, patched, base):
        with base:
            self._before = (base, load(code, "probe", "without the patch"))
        with patched:
            self.function = load(code, "probe", "with the patch")
        self._after = (patched, self.function)
        self._has_returned = False
        self._last_error = None

    def is_met(self, arguments):
        copied = copy.deepcopy(arguments)
        after, error_after = self._behaviour(*self._after, arguments)
        before, error_before = self._behaviour(*self._before, copied)
        if error_after is None:
            self._has_returned = True
        else:
            self._last_error = type(error_after).__name__
        # Each version has its own classes of errors, so only their names can be compared.
        if type(error_before).__name__ != type(error_after).__name__:
            return True
        return not flexible_equal(before, after)

    def confirm(self, arguments):
        before = self._result(*self._before, arguments)
        after = self._result(*self._after, arguments)
        if before == after:
            return
        if " at 0x" in before or len(before) > MOST_CHARACTERS:
            answer("faulty", reason=f"`probe` must return a little plain data, but gave {before[:200]}")
        seen = f"Before the patch: {before}\nWith it: {after[:MOST_CHARACTERS]}"
        answer("found", input=arguments, seen=seen, before=before)

    def flaw(self):
        if self._last_error and not self._has_returned:
            return f"`probe` never returned. It raised {self._last_error}, as it does without the patch."
        return None

    @staticmethod
    def _behaviour(version, function, arguments):
        with NoTracing():
            version.__enter__()
        try:
            result, error = describe_behavior(function, arguments)
        finally:
            with NoTracing():
                version.__exit__()
        if isinstance(error, IgnoreAttempt):
            raise error
        return result, error

    @staticmethod
    def _result(version, function, arguments):
        """The replay words a result in the same way."""
        with version:
            try:
                return ascii(call_with(function, arguments))
            except Exception as error:
                return "raises " + type(error).__name__


def refuse_side_effects(event, arguments):
    """CrossHair's own refusal is an exception, which the project could catch or take for a broken rule."""
    try:
        auditwall.audithook(event, arguments)
    except auditwall.SideEffectDetected:
        with NoTracing():
            answer("impure", effect="writes a file" if event == "open" else f"calls {event}")


def search(goal, seconds, has_imported_patch):
    signature = signature_of(goal.function)
    counts = {"paths": 0, "unrepeatable": 0}
    candidates = []

    def count_unrepeatable():
        counts["unrepeatable"] += 1

    def on_path_complete(space, arguments, _arguments_after, is_met, _error, _stack):
        counts["paths"] += 1
        if not is_met:
            return False
        space.detach_path()
        candidates.append(space.extra(LazyCreationRepr).eval_friendly_format(arguments, as_source))
        return True

    def give_up(is_out_of_time):
        flaw = goal.flaw()
        if not flaw and not has_imported_patch():
            flaw = "The code imports none of the changed files from the checkout, so it says nothing about the patch."
        if flaw:
            answer("faulty", reason=flaw)
        answer("nothing", isOutOfTime=is_out_of_time, **counts)

    # CrossHair's own limit counts processor time, and only between paths. This one ends an endless loop too.
    threading.Timer(seconds, give_up, [True]).start()
    sys.addaudithook(refuse_side_effects)
    options = DEFAULT_OPTIONS.overlay(per_condition_timeout=seconds)
    tree = RootNode()
    while not tree.child.is_exhausted():
        explore_paths(goal.is_met, signature, options, tree, on_path_complete, count_unrepeatable)
        if not candidates:
            break
        # A candidate that holds with real values ends the process. After any other, the search goes on.
        arguments = candidates.pop()
        if len(arguments) <= MOST_CHARACTERS:
            goal.confirm(arguments)
        count_unrepeatable()
    give_up(not tree.child.is_exhausted())


def main():
    request = json.load(sys.stdin)
    root = os.path.realpath(request["root"])
    changed = {os.path.join(root, path) for path in request["changed"]}
    base_sources = {os.path.join(root, path): base64.b64decode(text) for path, text in request["baseFiles"].items()}
    # Tracebacks and CrossHair read the code from its file.
    with open(CODE_FILE, "w", encoding="utf-8") as file:
        file.write(request["code"])
    sys.dont_write_bytecode = True

    patched = Version(root, {})
    if request["goal"] == "contract":
        goal = Contract(request["code"], patched)
    else:
        goal = Difference(request["code"], patched, Version(root, base_sources))
    search(goal, request["seconds"], lambda: patched.has_imported_any(changed))


try:
    main()
except BaseException as error:
    answer("failed", reason=describe(error))
