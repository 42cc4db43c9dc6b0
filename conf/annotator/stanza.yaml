# Models that are already on disk. Needs the `stanza` extra.
kind: stanza
language: en
dir: null
package: default
processors: null
device: null
resolver: null  # The pronoun rules, unless `processors` lists coref. Or as in spacy.yaml.
