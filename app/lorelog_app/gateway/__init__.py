"""HTTP for browsers. It keeps nothing, and calls the two services with each caller's own rights."""
