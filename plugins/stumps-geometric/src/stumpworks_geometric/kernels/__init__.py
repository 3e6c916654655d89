"""The compiled loops. They only propose features: the exact search of core judges them."""
