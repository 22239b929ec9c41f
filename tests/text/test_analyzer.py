import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.stem import PorterStemmer
from nltk.tokenize import TweetTokenizer

from microtopics.text.analyzer import Analyzer, analyzer_for
from microtopics.text.links import canonical_url
from microtopics.text.settings import TextSettings
from microtopics.text.stop_words import always_stopped

analyzer = analyzer_for(TextSettings())


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("The rivers are FLOODING!!! 42 times", ["river", "flood", "time"]),
        ("goooood", ["good"]),
        ("PPP ppp Ppp PPPs PPP's (PPP) PPP贷款", [*["ppp"] * 7, "贷款"]),
        ("AAA aaa WWW KKK IEEE ieee AAAS DCCC", ["aaa", "aaa", "www", "kkk", "ieee", "ieee", "aaas", "dccc"]),
        ("NCAAA NCAAA-backed ASSSA", ["ncaaa", "ncaaa", "back", "asssa"]),
        ("III iii VIII xxxiii WWIII", ["iii", "iii", "viii", "xxxiii", "wwiii"]),
        ("sooo SOOO goooal GOOOAL", ["soo", "soo", "gooal", "gooal"]),
        ("YESSS FREEE HMMM AAAAA hmmm", ["yess", "free", "hmm", "aa", "hmm"]),
        ("fish &amp; chips &amp;amp; peas &lt;3", ["fish", "chip", "pea"]),
        ("#Floods2024 @Some_One $ACME $5 #1", ["#floods2024", "@some_one", "$acme"]),
        ("@ana.bsky.social, @bo@social.example.", ["@ana.bsky.social", "@bo@social.example"]),
        ("ｆｕｌｌ 𝐛𝐨𝐥𝐝 Acme™", ["full", "bold", "acm"]),
        ("AI in the UK: fire research bill", ["ai", "uk", "fire", "research", "bill"]),
        ("the mayor’s plan doesn't work", ["mayor", "plan", "work"]),
        ("RT @desk: storm hits the coa…", ["@desk", "storm", "hit"]),
        ("RT @desk: storm hits the coa ...", ["@desk", "storm", "hit"]),
        ("wave👋🏽 heart❤️beat 1️⃣ ℹ️", ["wave", "heart", "beat"]),
        ("write to someone@mail.example", ["write"]),
        ("Hay un sismo muy fuerte en la costa", ["sism", "fuert", "cost"]),
        ("die in war", ["die", "war"]),
        ("EU AI act", ["eu", "ai", "act"]),
        ("#北京 暴雨#地铁停运了[泪]", ["#北京暴雨", "地铁", "停运"]),
        ("#北京 #上海 天气", ["#北京", "#上海", "天气"]),
        ("回复@某人:注意安全//@另一人:地铁停运", ["注意安全"]),
        ("转发微博//@某人:地铁停运", ["地铁", "停运"]),
        ("Wow // @desk reports flood", ["wow", "@desk", "report", "flood"]),
        ("转发微博", []),
        ("", []),
    ],
)
def test_terms(text, terms):
    assert analyzer.terms(text) == terms


@pytest.mark.parametrize(
    ("text", "urls"),
    [
        (
            "see (https://A.example/x_(y)), https://b.example/z",
            ["https://a.example/x_(y)", "https://b.example/z"],
        ),
        ("https://a.example/?id=1&amp;utm_medium=x&copy=2#top", ["https://a.example/?id=1&copy=2"]),
        ("详见http://t.example/Ab1的内容", ["http://t.example/Ab1"]),
        ("www.a.example/", ["http://www.a.example"]),
        ("RT @a: http://t http://t.c http://t.co/ http://t.co/Ab1 http://t.co/Ab1cdefg ...", []),
        ("cut https://t.example/Ab…", []),
    ],
)
def test_links(text, urls):
    assert analyzer.analyze([text]).urls.to_pylist() == [urls]


def test_short_words_in_capitals_are_spelt_as_written():
    words = analyzer.spellings(["FBI's NGOs, PPP/H1N1 BREAKING Flood #NASA SOOO iOS"])["word"].to_pylist()
    assert sorted(words) == sorted(["FBI", "NGOs", "PPP", "H1N1", "breaking", "flood", "#nasa", "soo", "ios"])


def test_only_web_links_are_links():
    assert canonical_url("javascript:alert(1)") is None


def test_own_stop_words_and_kept_words():
    own = Analyzer(TextSettings(stop_words=("Acme", "#ad"), keep_words=("who",)))
    assert own.terms("WHO warns acme #ad") == ["who", "warn"]


def test_the_fast_analyzer_agrees_with_nltk():
    text = "Flooding closes three schools, @Mayor_Ng warned! #StaySafe :) sooooo wet... http://a.example/x 1,200 homes"
    tokens = TweetTokenizer(preserve_case=False, reduce_len=True).tokenize(text.replace("sooooo", "soo"))
    words = [token for token in tokens if token[0] in "#@" or (token.isalpha() and token not in always_stopped())]
    expected = [word if word[0] in "#@" else PorterStemmer().stem(word) for word in words]
    assert analyzer.terms(text) == Analyzer(TextSettings(analyzer="nltk")).terms(text) == expected


fragments = st.sampled_from(
    ["#", "@", "$", "&amp;", "http://a.example/b", " ", "…", "//@a:", "中文", "de la", "👋🏽", "'"]
)
texts = st.lists(st.one_of(st.text(max_size=8), fragments), max_size=12).map("".join)


@given(st.lists(st.one_of(st.none(), texts), max_size=6))
def test_a_text_reads_the_same_alone_and_in_a_batch(batch):
    together = analyzer.analyze(batch)
    for position, text in enumerate(batch):
        assert [part[0] for part in analyzer.analyze([text])] == [part[position] for part in together]


@given(texts)
def test_terms_are_clean(text):
    for term in analyzer.terms(text):
        assert term != "amp"
        assert term.split() == [term]
        assert not {"So", "Sk", "Cf"} & {unicodedata.category(character) for character in term}
