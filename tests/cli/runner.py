"""Runs the command line, in this process or in one of its own."""

import json
import subprocess
import sys

from click.testing import CliRunner

from lorelog_app.cli.root import root


def lorelog_cli(*arguments, status=0):
    result = CliRunner().invoke(root, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def lorelog_json(*arguments, status=0):
    return json.loads(lorelog_cli(*arguments, "--json", status=status).stdout)


def start(*arguments, **options):
    command = [sys.executable, "-m", "lorelog_app", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
