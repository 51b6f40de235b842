import runpy
import sys
from pathlib import Path

import openai
import pytest

from support.deployments import on_sqlite
from support.provider import Say, serving

EXAMPLE = Path(__file__).parents[2] / "examples" / "agent.py"


def test_the_example_finishes_an_interrupted_order_without_charging_twice(tmp_path, monkeypatch, capsys):
    with serving() as provider, on_sqlite(tmp_path) as deployment:

        def run_example(*message):
            monkeypatch.setattr(sys, "argv", ["agent.py", "--model", "mock", "--at", deployment.target, *message])
            runpy.run_path(str(EXAMPLE), run_name="__main__")

        monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        provider.script += [
            Say(calls=[("stock", {"item": "teapot"}), ("gift_wrap", {})]),
            Say(calls=[("order", {"item": "teapot", "count": 2})]),
            Say(refuse=True),
            Say("Two teapots are on their way."),
        ]
        with pytest.raises(openai.BadRequestError):
            run_example("Order two teapots.")
        run_example()
        run_example()

    assert capsys.readouterr().out.splitlines() == ["(charged for 2 x teapot)", "Two teapots are on their way."]
    last = str(provider.requests[-1])
    assert "no such tool" in last and "stock/teapot has been changed" in last
