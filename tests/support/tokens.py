"""Tokens for a test's own server."""

import time

import jwt

SECRET = "a secret that only tests use: 7f3b9c1e5d8a2046"


def token(key=SECRET, algorithm="HS256", headers=None, ttl=86_400, **claims):
    """Some are made when the tests are collected, so they must outlast the slowest run."""
    return jwt.encode({"exp": time.time() + ttl, **claims}, key, algorithm, headers)


def bearer(value):
    return {"authorization": f"Bearer {value}"} if value else {}
