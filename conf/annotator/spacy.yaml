kind: spacy
model: en_core_web_lg  # A package name or a folder.
resolver: null  # The pronoun rules. Or `none`, or the name of an installed resolver.
