"""One recurrence in tensor operations: any semiring, any device, derivatives of any order."""
