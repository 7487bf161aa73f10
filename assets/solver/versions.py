"""Keeps the project's modules from before the patch and with it in one process, so that one search can call both."""
import os
import sys
from importlib.machinery import SourceFileLoader


class Version:
    """While a version is entered, `import` gives its own copies of the project's modules."""

    def __init__(self, root, sources):
        """`sources` has the content of each file that differs from the checkout's, by its real path."""
        self._root = root
        self._sources = sources
        self._modules = {}
        self._names_outside = set()

    def __enter__(self):
        self._names_outside = set(sys.modules)
        sys.modules.update(self._modules)
        SourceFileLoader.get_code = lambda loader, name: self._get_code(loader, name)

    def __exit__(self, *_):
        del SourceFileLoader.get_code
        for name in set(sys.modules) - self._names_outside:
            if name in self._modules or self._is_of_project(sys.modules[name]):
                self._modules[name] = sys.modules.pop(name)

    def has_imported_any(self, paths):
        modules = [*self._modules.values(), *sys.modules.values()]
        return any(place in paths for module in modules for place in _places_of(module))

    def _get_code(self, loader, name):
        source = self._sources.get(os.path.realpath(loader.path))
        if source is None:
            return super(SourceFileLoader, loader).get_code(name)
        return loader.source_to_code(source, loader.path)

    def _is_of_project(self, module):
        # A compiled extension cannot be loaded twice, so both versions share it.
        return any(
            place.startswith(self._root + os.sep) and "site-packages" not in place and not place.endswith(".so")
            for place in _places_of(module)
        )


def _places_of(module):
    """A module's file, or the folders of a namespace package."""
    # Some modules compute their attributes on demand, or raise for those that they lack.
    attributes = getattr(module, "__dict__", {})
    if isinstance(attributes.get("__file__"), str):
        return [os.path.realpath(attributes["__file__"])]
    # Iterating a namespace package's path would look its parent up in `sys.modules`, which may lack it by now.
    return [os.path.realpath(folder) for folder in getattr(attributes.get("__path__"), "_path", [])]
