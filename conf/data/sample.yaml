# The bundled, model-written stories.
corpora: [sample]
train: train
dev: dev
test: test
