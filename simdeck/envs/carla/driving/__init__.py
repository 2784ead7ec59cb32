"""Roads, routes and the rule-based road users."""
