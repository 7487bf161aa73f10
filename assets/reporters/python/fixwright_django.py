"""Narrows Django's own tests/runtests.py, which otherwise installs and migrates every test app before any test."""
import os
import sys

from fixwright_report import Selection


def attach(argparse):
    """Gives the script the apps of the selected files, as if its command line had named them."""
    parse_args = argparse.ArgumentParser.parse_args

    def parse_with_apps(self, *args, **kwargs):
        options = parse_args(self, *args, **kwargs)
        script = sys.modules["__main__"]
        runs_all = getattr(options, "modules", None) == [] and not (
            getattr(options, "start_at", None) or getattr(options, "start_after", None)
        )
        if runs_all and self is getattr(script, "parser", None) and hasattr(script, "RUNTESTS_DIR"):
            options.modules = selected_apps(script, options)
        return options

    if selected_files() is not None:
        argparse.ArgumentParser.parse_args = parse_with_apps


def selected_apps(script, options):
    """Empty for all of them."""
    top = os.path.realpath(script.RUNTESTS_DIR) + os.sep
    skipped = getattr(script, "SUBDIRS_TO_SKIP", ())
    skipped = skipped.get("", ()) if isinstance(skipped, dict) else skipped
    folders = set(path[len(top) :].split(os.sep)[0] for path in selected_files() or () if path.startswith(top))
    apps = set(name for name in folders if name not in skipped and os.path.isfile(top + name + "/__init__.py"))
    # The script refuses this app by name unless the database is spatial, which only its default is known not to be.
    settings = getattr(options, "settings", None) or os.environ.get("DJANGO_SETTINGS_MODULE", "test_sqlite")
    if "gis_tests" in apps and settings != "test_sqlite":
        return []
    return sorted(apps - set(["gis_tests"]))


def selected_files():
    selection = Selection.read()
    return selection and selection.files
