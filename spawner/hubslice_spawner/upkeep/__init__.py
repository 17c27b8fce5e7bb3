"""Work that goes on in the background: keeping the ledger, warning and stopping."""
