kind: spacy
model: en_core_web_lg  # A package name or a folder.
