"""The operators' console: static files, which the gateway serves, and the one route that only they need."""

from pathlib import Path

_STATIC = Path(__file__).parent / "static"

FILES = {
    **dict.fromkeys(("/", "/console"), _STATIC / "index.html"),
    **{f"/console/{file.name}": file for file in _STATIC.iterdir() if file.suffix in (".js", ".css", ".svg")},
}
