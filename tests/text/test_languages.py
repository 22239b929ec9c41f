import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microtopics.text.analyzer import Analyzer, analyzer_for
from microtopics.text.queries import terms_of_words
from microtopics.text.settings import TextSettings

analyzer = analyzer_for(TextSettings())

TERMS = {
    "駅前のラーメンとうどんを食べました": "駅前 ラーメン うどん",
    "九州の猫が好きなので…": "九州 猫 好き",
    "ガンダムとサッカーチーム": "ガンダム サッカー チーム",
    "@desk_jpさん ｺｰﾋｰとiPhoneを #新商品のお知らせ": "@desk_jp コーヒー iphon #新商品のお知らせ",
    "経済対策": "経済 対策",
    "我の世界很美丽 酷炫(ﾉ)": "世界 美丽 酷炫",
    "지진이 지진은 지진의 지진으로 지진도": "지진 지진 지진 지진 지진",
    "고양이 고양이가 경기도에서 비를 느꼈다 ㅋㅋㅋ": "고양이 고양이 경기도 비 느끼다",
    "BTS가 코로나19로 #지진속보": "bts 코로나 #지진속보",
    "น้ำท่วมถนนมากกกๆ555 #น้ำท่วม ทำให้รัฐบาล…": "น้ำ ท่วม ถนน #น้ำท่วม รัฐบาล",
    "Выборы выборов": "выбор выбор",
    "Είναι εκλογές, εκλογών": "εκλογ εκλογ",
    "Las vacunas y la vacuna de la ciudad": "vacun vacun ciud",
    "Die Wahlen und die Wahl sind #Wahlen": "wahl wahl #wahlen",
    "Jeg har været på skolen og det er en skole": "skol skol",
    "Awesome dog and fire at the end": "awesom dog fire end",
    "Cinco de Mayo with cupcakes": "mayo cupcak",
    "Funny pictures (x-post r/funny)": "funni pictur post funni",
}


@pytest.mark.parametrize(("text", "terms"), TERMS.items(), ids=range(len(TERMS)))
def test_terms(text, terms):
    assert analyzer.terms(text) == terms.split()


def test_spellings_are_the_written_words_of_the_same_terms():
    seen = analyzer.spellings(["Las vacunas de la OTAN", "猫が"]).to_pylist()
    assert {row["term"]: row["word"] for row in seen} == {"vacun": "vacunas", "otan": "OTAN", "猫": "猫"}


def test_a_querys_words_get_the_terms_that_they_have_in_the_posts():
    posts = ["Las vacunas de la ciudad"] * 2 + ["vacunas", "猫が", "Die Plane und der Wagen"] + ["plane"] * 10
    words = pa.table(analyzer.spellings(posts))
    found = terms_of_words("vacunas plane 猫 雨", analyzer, lambda some: words.filter(pc.field("word").isin(some)))
    assert found == [["vacun", "vacuna", "#vacuna", "#vacunas"], ["plane", "#plane"], ["猫", "#猫"]]


def test_settings_apply_in_every_language():
    own = Analyzer(TextSettings(stem=False, stop_words=("지진", "猫")))
    assert own.terms("Las vacunas de la выборы 지진이 猫が") == ["vacunas", "выборы"]


def test_threads_get_the_same_terms():
    texts = [f"{text} {number}" for number in range(20) for text in TERMS]
    shared = Analyzer(TextSettings())
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda one: one.analyze(texts).terms, [shared, Analyzer(TextSettings())] * 3)
    assert list(found) == [analyzer.analyze(texts).terms] * 6


def test_a_dictionary_is_loaded_only_for_its_script_and_writes_nothing(tmp_path):
    script = """
import sys
from microtopics.text.analyzer import Analyzer, TextSettings
for text in ("café 地铁停运", "ฝนตก", "지진이"):
    assert Analyzer(TextSettings()).terms(text)
    print(len({"icu4py", "mecab_ko"} & set(sys.modules)))
"""
    env = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "PYTHONPATH": ":".join(sys.path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=env, cwd=tmp_path).split() == [b"0", b"1", b"2"]
    assert list(tmp_path.iterdir()) == []


@given(st.lists(st.text("のをっーラン猫経这지진이가ㅋᆫน้ำๆ็ສကក ًبы#@a1'…", max_size=12) | st.sampled_from(list(TERMS))))
def test_any_mixture_gives_clean_terms_alone_and_in_a_batch(texts):
    together = analyzer.analyze(texts).terms.to_pylist()
    assert together == [analyzer.terms(text) for text in texts]
    assert all(term.split() == [term] for terms in together for term in terms)
