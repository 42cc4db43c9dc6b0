# MCTest's 500 stories.
corpora: [mc500]
train: train
dev: dev
test: test
