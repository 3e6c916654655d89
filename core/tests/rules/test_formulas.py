from dataclasses import replace

from stumpworks.toolkit import Formula, Term

AGE = Term("age", 0, 2.5, 18.0, 64.0, missing=40.0)


def test_text_gives_every_number_exactly():
    job = Term("job", 1, -1e-7, levels=("cook", "a, b"))
    assert str(Formula(0.1 + 0.2, (AGE, job))) == (
        "0.30000000000000004 + 2.5 * clip(age, 18, 64) - 1e-07 * [job in {cook, 'a, b'}]"
    )


def test_text_says_what_stands_in_for_missing_values():
    terms = replace(AGE, mentions_missing=True), Term("age", 0, 3.0, missing=1.0, levels=())
    assert str(Formula(-1.0, terms)) == (
        "-1 + 2.5 * clip(age, 18, 64, missing=40) + 3 * [age is missing]"
    )


def test_the_sum_is_clipped_before_the_inverse_link():
    assert str(Formula(1.0, (AGE,), "log", 0.0, 9.0)) == (
        "exp(clip(1 + 2.5 * clip(age, 18, 64), 0, 9))"
    )
    assert str(Formula(1.0, link="logit", label="bad")) == "P(bad) = logistic(1)"
