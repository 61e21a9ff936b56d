"""One `complete()` over the providers: retries, rate and cost."""
