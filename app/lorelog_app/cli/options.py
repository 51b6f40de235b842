"""Options that several commands share."""

import dataclasses
import functools
import typing
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

import lorelog.aio
from lorelog.errors import NotFoundError
from lorelog.transport.targets import is_address
from lorelog_common import settings

DEFAULT_FOLDER = "./lorelog-data"

Command = Callable[..., Any]
_FILE = click.Path(exists=True, dir_okay=False)
_CONNECTION: Mapping[str, tuple[str, Any]] = {
    "memory": ("The memory service's address, if it runs apart.", None),
    "token": ("An access token.", None),
    "tenant": ("The tenant, where the token does not name one.", None),
    "tls_ca": ("Use TLS, trusting this certificate authority.", _FILE),
    "tls_client_cert": ("A client certificate, for mutual TLS.", _FILE),
    "tls_client_key": ("The client certificate's key.", _FILE),
}


@dataclasses.dataclass(frozen=True)
class Target:
    """A folder or an address, and how to get in."""

    at: str
    memory: str | None = None
    token: str | None = dataclasses.field(default=None, repr=False)
    tenant: str | None = None
    tls: bool = False
    tls_ca: str | None = None
    tls_client_cert: str | None = None
    tls_client_key: str | None = None

    @property
    def folder(self) -> Path | None:
        return None if is_address(self.at) else Path(self.at).expanduser()

    def connect(self, *, create: bool = False) -> lorelog.Client:
        """Only a command that adds data passes `create`: a mistyped folder must not read as an empty one."""
        return lorelog.connect(self.at, **self._arguments(create))

    def connect_async(self, *, create: bool = False, **options: Any) -> lorelog.aio.Client:
        return lorelog.aio.connect(self.at, **self._arguments(create), **options)

    def _arguments(self, create: bool) -> dict[str, Any]:
        if not create and self.folder and not self.folder.is_dir():
            raise NotFoundError(
                f"there is no folder {self.at}. Name a folder or HOST:PORT (--at), or run `lorelog import` first"
            )
        given: dict[str, Any] = {"memory": self.memory, "token": self.token, "tenant": self.tenant}
        if self.tls or self.tls_ca or self.tls_client_cert or self.tls_client_key:
            given["tls"] = lorelog.Tls(ca=self.tls_ca, cert=self.tls_client_cert, key=self.tls_client_key)
        return {name: value for name, value in given.items() if value is not None}


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def connection_options(prefix: str = "") -> Callable[[Command], Command]:
    """Every field of `Target` but `at`, each as an option whose name starts with `prefix`."""

    def decorate(command: Command) -> Command:
        for name, (help, kind) in reversed(list(_CONNECTION.items())):
            command = _option(prefix + name, help, type=kind)(command)
        return _option(f"{prefix}tls", "Use TLS, trusting the system's authorities.", is_flag=True)(command)

    return decorate


def take_target(at: str, arguments: dict[str, Any], prefix: str = "") -> Target:
    """Removes the values of `connection_options(prefix)` from a command's arguments."""
    return Target(at, **{name: arguments.pop(prefix + name) for name in (*_CONNECTION, "tls")})


def _option(name: str, help: str, **more: Any) -> Callable[[Command], Command]:
    return click.option(settings.flag(name), envvar=settings.variable(name), show_envvar=True, help=help, **more)


def target_options(command: Command) -> Command:
    """Adds --at and the connection's options. The command receives `target: Target`."""

    @functools.wraps(command)
    def with_target(*positional: Any, at: str, **arguments: Any) -> Any:
        target = take_target(at, arguments)
        return command(*positional, target=target, **arguments)

    return click.option(
        "--at",
        envvar="LORELOG_TARGET",
        default=DEFAULT_FOLDER,
        show_default=True,
        show_envvar=True,
        metavar="TARGET",
        help="A folder, or HOST:PORT.",
    )(connection_options()(with_target))


def client_options(command: Command) -> Command:
    """`target_options` and --json. The command receives `target: Target` and `as_json: bool`."""
    return target_options(json_option(command))


def settings_options(*groups: type) -> Callable[[Command], Command]:
    """An option for each field of these settings. The command receives `flags`, ready for `settings.load`."""
    fields = {
        field.name: (field, typing.get_type_hints(group)[field.name])
        for group in groups
        for field in dataclasses.fields(group)
    }

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_flags(*positional: Any, **arguments: Any) -> Any:
            given = {name: arguments.pop(name) for name in fields}
            flags = {name: value for name, value in given.items() if value is not None}
            return command(*positional, flags=flags, **arguments)

        decorated: Command = with_flags
        for field, kind in reversed(fields.values()):
            decorated = _setting_option(field, kind)(decorated)
        return decorated

    return decorate


def _setting_option(field: "dataclasses.Field[Any]", kind: Any) -> Callable[[Command], Command]:
    """Values stay text and variables stay unread: `settings.load` does both, for embedded use too."""
    flag, default = settings.flag(field.name), field.default
    shown = "" if default in (None, "", ()) or field.metadata["secret"] else f"; default: {default}"
    help = f"{field.metadata['help']}  [env var: {settings.variable(field.name)}{shown}]"
    kinds = typing.get_args(kind) or (kind,)
    if bool in kinds:
        return click.option(f"{flag}/--no-{flag[2:]}", field.name, default=None, help=help)
    if typing.get_origin(kind) is typing.Literal:
        metavar = f"[{'|'.join(map(str, kinds))}]"
    else:
        metavar = "NUMBER" if int in kinds or float in kinds else "TEXT"
    return click.option(flag, field.name, metavar=metavar, help=help)
