"""What every method shares: input checks, seeds, parallel work, intervals and diagnostics."""
