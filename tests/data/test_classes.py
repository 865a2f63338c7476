import pytest

from patchforest.core.errors import InputError
from patchforest.data.labels.classes import Classes

KNOWN = ["bean_rust", "healthy", "HER2+", "class1", "type A", "stage II", "cat", "1-2", "0.50"]


def meant(*labels):
    found = Classes(KNOWN).admit([(label, f"line {i}") for i, label in enumerate(labels)])
    return [found[label] for label in labels]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("Bean Rust", "bean_rust"),
        ("bean-rust", "bean_rust"),
        ("BEANRUST", "bean_rust"),
        ("her2+", "HER2+"),
        ("Class 1", "class1"),
        ("0.5", "0.50"),
    ],
)
def test_another_spelling_is_the_same_class(typed, expected):
    assert meant(typed) == [expected]


@pytest.mark.parametrize("typed", ["HER2-", "class2", "type B", "stage III", "car", "12", "wealth"])
def test_a_different_word_is_a_new_class(typed):
    assert meant(typed) == [typed]


@pytest.mark.parametrize("typed", ["helthy", "heallthy", "wealthy", "haelthy", "Bean rsut"])
def test_a_slip_of_one_letter_is_refused_until_it_is_confirmed(typed):
    with pytest.raises(InputError, match=f"line 0.*'{typed}'.*'(healthy|bean_rust)'.*'{typed}!'"):
        meant(typed)
    assert meant(typed, typed, f"{typed}!") == [typed] * 3


def test_of_two_new_words_the_rarer_is_the_slip_and_either_can_confirm():
    with pytest.raises(InputError, match="'mildwe' is one letter from the class 'mildew'"):
        meant("mildwe", "mildew", "mildew")
    assert meant("mouse", "house!", "house!") == ["mouse", "house", "house"]


@pytest.mark.parametrize(("typed", "message"), [("02-Jan", "date"), ("???", "lost its letters")])
def test_what_a_spreadsheet_mangled_is_refused(typed, message):
    with pytest.raises(InputError, match=message):
        meant(typed)
