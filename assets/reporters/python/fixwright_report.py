"""Writes the event lines that src/verify/suites/reports/events.ts reads."""
import os
import time

# Bound now, because tests replace such functions.
from os import getpid, times, write

MESSAGE_CHARACTERS = 4000
NAME_CHARACTERS = 300


class Selection(object):
    """The tests that are to run, from the files that activate.sh describes."""

    @classmethod
    def read(cls):
        """None for all tests, and inside another runner's tests."""
        reports = os.environ.get("FIXWRIGHT_REPORTS")
        if Report.active or not reports:
            return None
        selection = cls(os.path.dirname(reports))
        return None if selection.files is None and selection.excluded is None else selection

    def __init__(self, directory):
        def read(name, convert):
            path = os.path.join(directory, name)
            if not os.path.isfile(path):
                return None
            with open(path, "rb") as lines:
                return set(convert(line.rstrip(b"\n")) for line in lines)

        def real_path(line):
            return os.path.realpath(getattr(os, "fsdecode", str)(line))

        self.files = read("selection", real_path)
        self.excluded = read("excluded", real_path)
        self.titles = read("tests", lambda line: line.split(b"\t")[0].decode("utf-8"))

    def has_file(self, path):
        path = os.path.realpath(path)
        return (self.files is None or path in self.files) and path not in (self.excluded or ())

    def has_title(self, title):
        return self.titles is None or title in self.titles


def clip(message):
    """A traceback ends with its cause."""
    if message and len(message) > MESSAGE_CHARACTERS:
        return "...\n" + message[-MESSAGE_CHARACTERS:]
    return message


def list_subtests(subtests):
    """From (describe, status, message). Describing calls the parameters' repr, so it waits until a test has failed."""
    if all(describe is None for describe, _, _ in subtests):
        return None
    return [
        {"name": subtest_name(describe), "status": status, "message": clip(message or "")}
        for describe, status, message in subtests
    ]


def subtest_name(describe):
    """Empty for a failure outside the subtests."""
    if describe is None:
        return ""
    try:
        return describe().strip()[:NAME_CHARACTERS] or "(<subtest>)"
    except Exception:
        return "(<subtest>)"


class Report(object):
    active = False

    @classmethod
    def claim(cls, runner):
        """None inside another runner's tests."""
        if cls.active or not os.environ.get("FIXWRIGHT_REPORTS"):
            return None
        return cls(runner)

    def __init__(self, runner):
        from json import dumps

        Report.active = True
        self.dumps = dumps
        self.pid = getpid()
        self.directory = os.environ.pop("FIXWRIGHT_REPORTS")
        path = os.path.join(self.directory, "%d-%d.events" % (time.time() * 1000, self.pid))
        self.descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
        self.lap_start = times()[4]
        self.add("start", runner=runner)

    def lap(self):
        """The milliseconds since the last call, or since the start. Tests freeze the other clocks."""
        start, self.lap_start = self.lap_start, times()[4]
        return round((self.lap_start - start) * 1000)

    def add(self, event, **fields):
        # A child that a test forked may run on into the runner's code.
        if getpid() != self.pid:
            return
        fields["message"] = clip(fields.get("message"))
        line = dict((key, value) for key, value in fields.items() if value is not None)
        write(self.descriptor, (self.dumps(dict(line, event=event)) + "\n").encode("ascii"))

    def close(self, finished):
        if finished:
            self.add("end")
        os.close(self.descriptor)
        os.environ["FIXWRIGHT_REPORTS"] = self.directory
        Report.active = False
