"""Names in a store: phrases by default, and those of a language model, for which a server on loopback stands in."""

import json
import logging
import random
import shutil
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

import microtopics as mt
from microtopics.config import load_config
from microtopics.description.language_model import NoAnswer, ask_for_name
from microtopics.description.settings import KEY_VARIABLE, NameSettings
from microtopics.description.spelling import names_of, spelt
from stores import holders, rows, write_posts

KEY = "sk-made-up-4711"
SUBJECTS = {
    "Lowford Bridge": "flood river rain sandbags boats shelter",
    "rail strike": "trains platform delays buses picket tickets",
    "sourdough bread": "oven recipe flour crust starter butter",
}


def completion(content):
    return 200, json.dumps({"choices": [{"message": {"content": content}}]})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], request))
        status, body = self.server.answer(json.loads(request["messages"][-1]["content"]))
        with suppress(OSError):  # the client may have given up
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.requests, running.address = [], f"http://127.0.0.1:{running.server_port}/v1"
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


def posts(mark, count):
    draw = random.Random(mark).sample
    return [
        {"id": f"{mark}{number}-{n}", "text": f"The {phrase}: {', '.join(draw(words.split(), 3))} ({mark}{number}-{n})"}
        for number, (phrase, words) in enumerate(SUBJECTS.items())
        for n in range(count)
    ]


@pytest.fixture(scope="module")
def named(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("named")
    store = mt.Store(spark, folder / "store", topics=3, encoder="none")
    store.run(write_posts(folder / "posts.jsonl", posts("1", 40)))
    return store


def names(store):
    return {row["topic"]: row["name"] for row in rows(store.lake.folder, "topics")}


def test_topics_are_named_by_their_phrases(named):
    assert set(names(named).values()) == set(SUBJECTS)


def test_a_topic_without_texts_keeps_its_name_unless_its_words_are_gone(spark, named):
    model, words, settings = named.lake.model(named.last_run()), named.table("words"), mt.Config().text
    nothing = spark.createDataFrame([], "topic int, text string")
    again = spelt(model, words, nothing, settings)
    assert again.model.metadata == model.metadata
    assert sorted(again.terms["word"].to_pylist()) == sorted(row.word for row in named.table("topic_terms").collect())
    emptied = [topic for topic, name in names(named).items() if name == "rail strike"]
    left = spelt(model, words.where("term != 'lowford'"), nothing, settings, emptied).model
    assert set(names_of(left).values()) & set(SUBJECTS) == {"sourdough bread"}


def test_erased_posts_take_their_phrase_along(spark, named, tmp_path):
    store = mt.Store(spark, shutil.copytree(named.lake.folder, tmp_path / "store"))
    store.forget([f"10-{n}" for n in range(40)])
    store.prune()
    assert holders(store.lake.folder, "Lowford") == []
    assert {"rail strike", "sourdough bread"} < set(names(store).values())


def test_a_language_model_names_only_what_is_new_or_changed(spark, named, server, tmp_path, caplog):
    def by_words(topic):
        subject = next(phrase for phrase in SUBJECTS if phrase in topic["posts"][0])
        return completion(f"News of {subject}\nAs in {topic['posts'][0]}")

    caplog.set_level(logging.DEBUG)
    folder = shutil.copytree(named.lake.folder, tmp_path / "store")
    server.answer = lambda topic: (500, KEY) if "rail" in topic["words"] else by_words(topic)
    mt.Store(spark, folder, names={"address": server.address, "model": "small"}).refresh()
    store = mt.Store(spark, folder)
    assert set(names(store).values()) == {"News of Lowford Bridge", "rail strike", "News of sourdough bread"}
    assert "named 2 of 3 topics: the server answered with status 500" in caplog.text
    assert [(*sent[:2], sent[2]["model"]) for sent in server.requests] == [
        ("/v1/chat/completions", f"Bearer {KEY}", "small")
    ] * 3

    server.answer = by_words
    store.refresh(write_posts(tmp_path / "more.jsonl", posts("2", 3)))
    store.train()
    assert len(server.requests) == 4
    assert set(names(store).values()) == {f"News of {subject}" for subject in SUBJECTS}

    quoted = rows(folder, "topics")[0]["summary"].rpartition("(")[2].rstrip(")")
    store.forget(quoted)
    store.prune()
    assert len(server.requests) == 5
    assert holders(folder, f"({quoted})") == holders(folder, KEY) == []
    assert KEY not in caplog.text


def ask(server, **settings):
    with httpx.Client() as client:
        return ask_for_name(client, NameSettings(address=server.address, **settings), ["rail"], ["No trains"])


@pytest.mark.parametrize(
    "content",
    [
        "Rail strike\nTrains stand still.",
        '<think>\nHm.\n</think>\n**Name:** "Rail strike"\n\n2. Summary: Trains stand still.',
        '```json\n{"summary": "Trains stand still.", "name": "Rail\\u001bstrike"}\n```',
    ],
)
def test_an_answer_is_read_in_the_forms_that_models_give(server, content):
    server.answer = lambda _: completion(content)
    assert ask(server) == ("Rail strike", "Trains stand still.")


@pytest.mark.parametrize(
    "answer",
    [(401, KEY), (307, ""), (200, "<html>"), (200, "[]"), (200, " " * 2_000_000)]
    + [completion(content) for content in (None, "", "{", "I am sorry. " * 20, f"Your key is {KEY}")],
    ids=lambda answer: f"{answer[0]} {answer[1][-30:]}",
)
def test_anything_else_is_a_failure_that_does_not_quote_the_key(server, answer):
    server.answer = lambda _: answer
    with pytest.raises(NoAnswer) as failure:
        ask(server)
    assert KEY not in str(failure.value)
    assert len(server.requests) == 1


def test_a_silent_server_is_given_up(server):
    server.answer = lambda _: threading.Event().wait(0.5) or completion("Late")
    with pytest.raises(NoAnswer, match="Timeout"):
        ask(server, timeout=0.05)


@pytest.mark.parametrize("address", [f"https://me:{KEY}@a.example/v1", f"https://a.example/v1?key={KEY}", KEY])
def test_a_key_in_the_address_is_refused_without_being_shown(address):
    with pytest.raises(mt.UserError, match=KEY_VARIABLE) as refusal:
        load_config(None, {"names.address": address})
    assert KEY not in str(refusal.value)
