"""What may be stored, recalled and sent: the policy, masking, and the ledger of forgets."""
