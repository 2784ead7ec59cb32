"""How the other road users start, follow, change lane and give way."""
