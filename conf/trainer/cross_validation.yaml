# Five folds by story on train+dev, five seeds. Test is not read.
folds: 5
seeds: [0, 1, 2, 3, 4]
