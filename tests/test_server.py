import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from servers import running

from senlight.server.affect import Score
from senlight.server.app import create_app

SCORE, BATCH = "/v1/affect/score", "/v1/affect/batch"
KEY = "sk-vibrato-ab12"
TARGET = {"role": "user", "message": "No. They gave my slot to someone else."}
EARLIER = {"role": "user", "message": "The train is late again.", "pad": [-0.2, 0.1, 0.0], "pressure": 6}


@pytest.fixture(scope="module")
def client(reader):
    with running(create_app(lambda: reader)) as address, httpx.Client(base_url=address, trust_env=False) as client:
        yield client


def post(client, body, path=SCORE):
    # Not `json=`, which refuses NaN and lone surrogates before the server can see them.
    return client.post(path, content=json.dumps(body), headers={"content-type": "application/json"})


def test_a_client_of_the_original_gets_what_python_does(client, reader):
    messages = [EARLIER, {"role": "assistant", "message": "Will you make it?", "pad": None}, TARGET]
    response = client.post(SCORE, json={"messages": messages, "other": 1}, headers={"X-API-KEY": KEY}).json()
    assert response == reader.read(messages).response()
    assert Score.model_validate(response).write_back.pad == list(response["pad"].values())
    assert client.post(SCORE, content=json.dumps({"messages": messages})).json() == response
    assert client.get("/health").json().keys() == {"status", "version", "model_load_ms"}
    assert {SCORE, BATCH} <= client.get("/openapi.json").json()["paths"].keys()


def test_batches_and_concurrent_clients_get_their_own_readings(client):
    requests = [{"messages": [{"role": "user", "message": "so " * n + "good"}]} for n in range(32)]
    with ThreadPoolExecutor(16) as pool:
        singly = list(pool.map(lambda request: post(client, request).json(), requests))
    assert post(client, {"requests": requests}, BATCH).json() == {"responses": singly}


@pytest.mark.parametrize(
    ("messages", "field"),
    [
        ([], "messages: needs at least one"),
        ([TARGET | {"role": "User"}], "messages.0.role"),
        ([{"message": "a"}], "messages.0.role"),
        ([{"role": "user", "content": "a"}], "messages.0: needs text under the key `message`"),
        ([EARLIER | {"message": " \n"}, TARGET], "messages.0.message"),
        ([EARLIER], "cannot have pad"),
        ([TARGET | {"role": "assistant"}], "role of the last message"),
        ([EARLIER | {"pad": [0, 0]}, TARGET], "messages.0.pad"),
        ([EARLIER | {"pad": [0, None, 0]}, TARGET], "messages.0.pad.1"),
        ([EARLIER | {"pad": [0, 0, float("nan")]}, TARGET], "messages.0.pad.2"),
        ([EARLIER | {"pressure": "high"}, TARGET], "messages.0.pressure"),
        ([EARLIER | {"vitality": [1]}, TARGET], "messages.0.vitality"),
    ],
)
def test_a_broken_rule_is_a_400_that_names_the_field(client, messages, field):
    response = post(client, {"messages": messages})
    assert response.status_code == 400
    assert field in response.json()["detail"]


@pytest.mark.parametrize("body", ["{secret", "{}", "[]", '{"messages": "secret"}', '{"messages": ["secret"]}', ""])
def test_a_body_of_the_wrong_shape_is_a_422_that_quotes_nothing(client, body):
    response = client.post(SCORE, content=body, headers={"content-type": "application/json"})
    assert response.status_code == 422
    assert response.json()["detail"][0]["loc"] and "secret" not in response.text


values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers(-(10**400), 10**400) | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
)
fields = dict.fromkeys(["message", "pressure", "vitality"], values)
fields["pad"] = values | st.lists(st.floats(), min_size=3, max_size=3)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(st.fixed_dictionaries({"role": st.just("user")}, optional=fields), max_size=2))
def test_no_request_gets_a_500(client, history):
    assert post(client, {"messages": [*history, TARGET]}).status_code in (200, 400)


def test_input_past_a_limit_is_refused(client):
    long = {"role": "user", "message": "a " * 30_000}
    assert post(client, {"messages": [TARGET] * 2001}).status_code == 413
    assert post(client, {"messages": [long, long]}).status_code == 413
    assert post(client, {"requests": [{"messages": [TARGET]}] * 257}, BATCH).status_code == 413
    assert client.post(SCORE, content=iter([b" " * 600_000] * 2)).status_code == 413
    assert client.post(SCORE, content="[" * 100_000, headers={"content-type": "application/json"}).status_code == 400


def test_without_a_key_only_local_names_are_answered(client):
    for host, status in (("localhost:1", 200), ("[::1]:1", 200), ("rebound.example", 403)):
        assert client.post(SCORE, json={"messages": [TARGET]}, headers={"Host": host}).status_code == status


def test_a_key_is_enforced_as_the_original_does(reader):
    with running(create_app(lambda: reader, KEY)) as address, httpx.Client(base_url=address, trust_env=False) as client:
        attempts = [{}, {"X-API-KEY": "sk-vibrato-00"}, {"X-API-KEY": KEY}, {"Authorization": f"Bearer {KEY}"}]
        statuses = [client.post(SCORE, json={"messages": [TARGET]}, headers=keys).status_code for keys in attempts]
        assert statuses == [422, 401, 200, 200]
        assert client.get("/health").status_code == 200


def test_another_address_needs_a_key(senlight, monkeypatch):
    monkeypatch.delenv("SENLIGHT_API_KEY", raising=False)
    monkeypatch.delenv("VIBRATO_API_KEY", raising=False)
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it must refuse before it listens"))
    assert "needs an API key" in senlight("serve", "--host", "0.0.0.0")


def test_the_command_serves_on_loopback_and_logs_no_text(reader):
    command = [sys.executable, "-m", "senlight_cli", "serve", "--port", "0", "--reader", reader.folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            assert address.startswith("http://127.0.0.1:")
            for role, status in (("user", 200), ("secret", 400)):
                body = {"messages": [{"role": role, "message": "secret"}]}
                assert httpx.post(f"{address}{SCORE}?secret", json=body, trust_env=False).status_code == status
        finally:
            server.terminate()
        assert "secret" not in server.stdout.read()
