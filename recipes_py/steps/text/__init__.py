"""Steps that turn texts into tokens, change those, and make numbers of them."""
