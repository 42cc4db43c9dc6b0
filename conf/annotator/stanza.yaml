# Models that are already on disk. Needs the `stanza` extra.
kind: stanza
language: en
dir: null
package: default
processors: null
device: null
