"""Users' files to clean, anonymized records and a ledger."""
