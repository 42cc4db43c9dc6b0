"""Checks and shorthands for the trees that tests look at."""


def assert_well_formed(document):
    """Sentences tile the tokens, each is one tree, and offsets point at each token's text."""
    tokens, covered, end = document.tokens, 0, 0
    for sentence in document.sentences:
        words = range(sentence.first, sentence.stop)
        assert sentence.first == covered
        assert (sentence.start, sentence.end) == (tokens[words[0]].start, tokens[words[-1]].end)
        assert [tokens[word].relation for word in words if tokens[word].head < 0] == ["root"]
        for word in words:
            seen = set()
            while word >= 0:
                assert word in words and word not in seen
                seen.add(word)
                word = tokens[word].head
        covered = sentence.stop
    assert covered == len(tokens)
    for token in tokens:
        assert token.start >= end
        assert document.text[token.start : token.end] == token.text
        assert token.spelling.split() == [token.spelling]
        end = token.end


def arcs(document):
    """Such as {"obj(bought, hat)"}."""
    tokens = document.tokens
    return {
        f"{token.relation}({tokens[token.head].text if token.head >= 0 else ''}, {token.text})"
        for token in tokens
    }
