"""The programmed half of the `routes` policy: from what its networks see and read, to commands.

Places are complex numbers, x + iy in metres, so that a turn is a product.
"""
