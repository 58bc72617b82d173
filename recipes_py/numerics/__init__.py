"""Arrays in, arrays out.

Only NumPy's linear algebra is used on the tuning path: SciPy ships a second BLAS, and two thread
pools that take turns spend their time waiting for each other.
"""
