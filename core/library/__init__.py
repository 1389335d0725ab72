"""Borrowing the surroundings from a folder of real panoramas."""
