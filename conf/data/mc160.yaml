# MCTest's 160 stories.
corpora: [mc160]
train: train
dev: dev
test: test
