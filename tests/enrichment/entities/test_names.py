import pytest

from microtopics.text.matcher import Matcher
from microtopics.text.names import Name, NameFinder, Tally, learn_names, trimmed


def place(spelling):
    return Name("location", spelling)


def person(spelling):
    return Name("person", spelling)


def finder(tags, **own):
    return NameFinder(learn_names(tags), own, consistency=0.5)


@pytest.mark.parametrize(
    ("words", "name"),
    [("Lind's", "Lind"), ("Lind '", "Lind"), ("the U.S", "U.S."), ("“Oslo,", "Oslo"), ("“", ""), ("42", "")],
)
def test_a_name_loses_what_stands_around_it(words, name):
    assert trimmed(words) == name


def test_the_matcher_takes_the_longest_whole_name():
    matcher = Matcher(["York", "New York", "New York Time", "US", "北京"])
    found = matcher.find("New York Times on USDA, York's US·我在北京了")
    assert [spelling for spelling, _ in found] == ["New York", "York", "US", "北京"]


def test_only_names_that_are_tagged_consistently_are_found_elsewhere():
    tags = {"Oslo in March": [place("Oslo")], "March on": [place("March")], "March 3": []}
    assert finder(tags).entities("#Oslo's port opens in March", {}) == [place("Oslo")]
    assert finder(tags).entities("March on", tags) == [place("March")]


def test_a_name_is_judged_apart_beside_a_capitalised_word():
    tags = {"ask Mayor Lind": [person("Lind")], "Lind won": [person("Lind")], "on Lind Street": []}
    assert finder(tags).entities("thanks to Judge Lind", {}) == [person("Lind")]
    assert finder(tags).entities("along Lind Road", {}) == []


def test_patterns_find_pairs_that_the_tagger_never_saw():
    tags = {"Ada Lind": [person("Ada Lind")], "Oak County": [place("Oak County")], "Happy Monday": []}
    found = finder(tags).entities("Happy Friday to Ada Berg of Elm County", {})
    assert found == [place("Elm County"), person("Ada Berg")]


def test_spellings_that_differ_in_case_spaces_or_dots_are_one_entity():
    tags = {p: [place(p.strip("!"))] for p in ("New York", "New York!", "NEW YORK", "Newyork")}
    assert finder(tags).entities("NEW YORK and #Newyork", {}) == [place("New York")]


def test_a_surname_joins_its_one_full_name_in_the_same_text():
    names = finder({name: [person(name)] for name in ("Lind", "Ada Lind", "Ola Lind")})
    assert names.entities("Ada Lind won. #Lind's day", {}) == [person("Ada Lind")]
    assert names.entities("Lind won", {}) == [person("Lind")]
    assert len(names.entities("Ada Lind met Ola Lind. Lind won", {})) == 3


def test_a_refresh_adds_to_the_tallies_and_renames_nothing():
    known = learn_names({"OSLO": [place("OSLO")]})
    tags = {"to Oslo": [place("Oslo")], "in Oslo": [place("Oslo")], "OSLO!": []}
    assert set(learn_names(tags, known)) == {
        Tally("OSLO", "location", "OSLO", 1, 2),
        Tally("Oslo", "location", "OSLO", 2, 2),
    }


def test_the_users_names_overrule_the_model():
    tags = {"at Lake Lind": [person("Lind")]}
    names = finder(tags, location=["Lake Lind"])
    for text in ("at Lake Lind", "LAKE LIND", "#LakeLind"):
        assert names.entities(text, tags) == [place("Lake Lind")]
