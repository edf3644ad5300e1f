"""Real HTTP servers on loopback, for the length of a test."""

import json
import socket
from contextlib import contextmanager
from threading import Thread
from types import SimpleNamespace

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

USER_RATING = {
    "valence": 2,
    "arousal": 8,
    "dominance": 7,
    "family": "angry",
    "mode": "boundary",
    "subtext": "anger",
    "intent": "insult",
    "suppressed": False,
    "directed_at_me": True,
}
ASSISTANT_RATING = {"valence": 4, "arousal": 6, "dominance": 7}


@contextmanager
def running(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def chat_server():
    """A scripted chat-completions server. Set `fault` to a function of the prompt that returns a status or a text."""
    app, state = FastAPI(), SimpleNamespace(requests=[], keys=[], fault=lambda prompt: None)

    @app.post("/v1/chat/completions")
    async def complete(request: Request):
        body = await request.json()
        prompt = json.loads(body["messages"][-1]["content"])
        state.requests.append(prompt)
        state.keys.append(request.headers.get("authorization"))
        fault = state.fault(prompt)
        if isinstance(fault, int):
            return JSONResponse({"error": {"message": str(prompt)}}, fault)
        answers = {"UserRating": USER_RATING, "AssistantRating": ASSISTANT_RATING}
        answer = answers.get(body["response_format"]["json_schema"]["name"]) or {
            "exchanges": [
                {"user": f"{prompt['scenario']} {n}", "assistant": "Go on."} for n in range(prompt["exchanges"])
            ]
        }
        return {"choices": [{"index": 0, "message": {"role": "assistant", "content": fault or json.dumps(answer)}}]}

    with running(app) as address:
        state.url = f"{address}/v1"
        yield state
