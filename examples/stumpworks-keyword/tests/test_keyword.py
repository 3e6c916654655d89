from stumpworks import RuleTreeClassifier
from stumpworks.testing import parametrize_with_checks

TEXTS = ["Refund my order", "No refund yet", "Lovely shoes", "My order came early"]
MOODS = ["angry", "angry", "glad", "glad"]


@parametrize_with_checks("keyword")
def test_conformance(check):
    check()


def test_the_rule_names_the_word_and_matches_whole_words_in_any_case():
    tree = RuleTreeClassifier(base_stumps="keyword").fit(TEXTS, MOODS)
    assert tree.get_rules()["not_textual_rule"] == 'text contains "refund"'
    assert tree.predict(["REFUND!", "refunded", None]).tolist() == ["angry", "glad", "glad"]


def test_text_competes_with_a_table():
    tree = RuleTreeClassifier(base_stumps=["axis", "keyword"])
    tree.fit([[1], [2], [1], [2]], MOODS, X_txt=TEXTS)
    assert tree.get_n_leaves() == 2
    assert tree.predict([[1]], X_txt=["a refund"]).tolist() == ["angry"]


def test_texts_without_words_give_one_leaf():
    assert RuleTreeClassifier(base_stumps="keyword").fit(["", "?!"], [0, 1]).get_n_leaves() == 1
