"""The `lorelog` command. This module needs nothing beyond the bare install, so that it can say what is missing."""

import sys
from importlib.util import find_spec

NEEDS_SERVER_EXTRA = "The lorelog command needs the extra lorelog[server]. In a clone, run: pip install '.[server]'"


def main() -> None:
    if find_spec("click") is None:
        sys.exit(NEEDS_SERVER_EXTRA)
    from lorelog_app.cli.root import root

    root(prog_name="lorelog")
