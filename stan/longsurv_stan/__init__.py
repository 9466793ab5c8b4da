"""The Stan programs. `shared.stan` holds what they have in common."""
