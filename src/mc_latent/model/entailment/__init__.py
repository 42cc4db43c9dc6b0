"""The second stage of `grounded`: judges of the sentences that the alignment chose."""
