# MC160 and MC500 together.
corpora: [mc160, mc500]
train: train
dev: dev
test: test
