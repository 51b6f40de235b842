"""A shop assistant that can be killed at any moment and carries on where it stopped.

It works with any OpenAI-compatible endpoint, through the `openai` package:

    export OPENAI_BASE_URL=http://localhost:11434/v1 OPENAI_API_KEY=none
    python examples/agent.py --model qwen3 "Order two teapots, if you have them."
    python examples/agent.py --model qwen3          # no message: finishes whatever was interrupted
"""

import argparse
import inspect

import openai

import lorelog

SYSTEM = "You are a shop assistant. Check the stock before you order, and be brief."
STOCK = {"teapot": 3, "kettle": 0}


def stock(item):
    """Tells how many of an item are in stock."""
    return {"item": item, "left": STOCK.get(item, 0)}


def order(item, count):
    """Orders an item and charges the customer."""
    if STOCK.get(item, 0) < count:
        raise ValueError(f"there are not {count} of {item!r} in stock")
    STOCK[item] -= count
    print(f"(charged for {count} x {item})")
    return {"ordered": item, "count": count}


def described(function):
    types = {"item": {"type": "string"}, "count": {"type": "integer"}}
    properties = {name: types[name] for name in inspect.signature(function).parameters}
    parameters = {"type": "object", "properties": properties, "required": [*properties]}
    return {
        "type": "function",
        "function": {"name": function.__name__, "description": function.__doc__, "parameters": parameters},
    }


TOOLS = [described(stock), described(order)]


def perform(run, call):
    """Runs a call as a step, so that it takes effect at most once."""
    if call.name not in ("stock", "order") or not isinstance(call.arguments, dict):
        raise ValueError("there is no such tool, or the arguments are not a JSON object")
    step = {"args": call.arguments, "key": call.key}
    resource = f"stock/{call.arguments.get('item')}"
    if call.name == "stock":  # a read: safe to repeat, and stale after five minutes or an order
        return run.step("stock", stock, **step, idempotent=True, fresh_for=300, resource=resource)
    return run.step("order", order, **step, writes=resource)


def answer_calls(run):
    for call in run.pending_calls():
        try:
            result = perform(run, call)
        except lorelog.StepInDoubtError:
            # A real shop would ask its payment provider about call.key here, and then call run.resolve.
            run.tool_result(call, "It is not known whether this went through. Do not repeat it.", is_error=True)
        except (ValueError, TypeError) as error:
            run.tool_result(call, str(error), is_error=True)
        else:
            run.tool_result(call, result)


def work(session, llm, model):
    with session.run() as run:
        while run.resume().unfinished:
            answer_calls(run)
            context = run.context(budget=8000, format="openai", system=SYSTEM, tools=TOOLS, recall=500)
            reply = llm.chat.completions.create(model=model, **context.request)
            run.append(reply)
            if text := reply.choices[0].message.content:
                print(text)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("message", nargs="?")
    parser.add_argument("--model", required=True)
    parser.add_argument("--at", default="./lorelog-data", help="a folder, or a server's host:port")
    parser.add_argument("--session", default="shop")
    parser.add_argument("--user", default="ana")
    options = parser.parse_args()

    with lorelog.connect(options.at) as client:
        session = client.session(options.session, user=options.user, lifetime=None)
        if options.message:
            session.append({"role": "user", "content": options.message})
        work(session, openai.OpenAI(), options.model)


if __name__ == "__main__":
    main()
