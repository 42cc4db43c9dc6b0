# Your own files, in any format that `mc-latent predict` reads.
corpora: []
train: ???
dev: null
test: null
