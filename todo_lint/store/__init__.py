"""Every write to git: transactions, the journal and the remote."""
