"""Reports that set credible and bootstrap intervals side by side."""
