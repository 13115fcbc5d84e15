"""Users' files to clean, anonymized records and a ledger. A table `x` is read by `read_x` in `x.py`."""
