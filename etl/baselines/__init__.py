"""Which timing file to divide by: the candidates, and the one ranking of them."""
