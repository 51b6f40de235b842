"""Reads transcripts, skills and convention files. `writer` puts what is read into a deployment."""

from lorelog_app.importers.files import find_files, read_file, read_paths
from lorelog_app.importers.model import Document, Item, Problem, Transcript, Turn

__all__ = ["Document", "Item", "Problem", "Transcript", "Turn", "find_files", "read_file", "read_paths"]
