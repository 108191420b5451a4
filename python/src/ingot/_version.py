"""The package's version. The build replaces this file with one that has the wheel's."""

__version__ = "0+unknown"
